"""Finds the linked URLs that a link check objects to."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from sitespider.policy.admission import Policy, Role
from sitespider.reports.builtin.fragments import MISSING_FRAGMENTS, with_ids
from sitespider.reports.queries.redirects import chain_from, redirects_to
from sitespider.store.crawl import Crawl

# What --fail-on accepts. Each is also the name of a report.
KINDS = ("broken", "fragments", "unverified", "redirects")


@dataclass(frozen=True, kw_only=True)
class Problem:
    """One linked URL that has something wrong with it, however many pages link to it."""

    kind: str
    # The id of the linked URL's row.
    target: int
    url: str
    status: int | None
    detail: str
    is_ignored: bool
    fragment: str | None = None
    # For a fragment, the column of that name in `index_fragments`.
    link_ids: str = ""

    @property
    def link_condition(self) -> str:
        """The SQL condition that the link `l` has this problem."""
        return with_ids(self.link_ids) if self.link_ids else f"l.target = {self.target}"


def find_problems(
    crawl: Crawl, policy: Policy, is_ignored: Callable[[str], bool], *, with_redirects: bool
) -> Iterator[Problem]:
    """Yield the broken and unverified links, the missing fragments and, if asked, the redirects."""
    MISSING_FRAGMENTS.refresh(crawl)
    yield from _failed_links(crawl, policy, is_ignored)
    yield from _missing_fragments(crawl, is_ignored)
    if with_redirects:
        yield from _redirects(crawl, policy, is_ignored)


def _failed_links(
    crawl: Crawl, policy: Policy, is_ignored: Callable[[str], bool]
) -> Iterator[Problem]:
    """Yield each linked URL that is broken or unverified, or that redirects to such a URL."""
    rows = crawl.db.fetch(
        "id, url, result, status, reason, note, hops",
        "url_rows WHERE result IN ('broken', 'unverified')",
    )
    seen = {row[0] for row in rows}
    for row_id, url, result, status, reason, note, hops in rows:
        if status == 404 and policy.options.folder and policy.site.contains(url):
            cause = "no such file"
        else:
            cause = _describe_failure(status, reason, note)
        if hops == 0:
            yield Problem(
                kind=result,
                target=row_id,
                url=url,
                status=status,
                detail=cause,
                is_ignored=is_ignored(url),
            )
        for source_id, source_url in redirects_to(crawl, row_id).items():
            if source_id not in seen and _is_linked(crawl, source_id):
                seen.add(source_id)
                yield Problem(
                    kind=result,
                    target=source_id,
                    url=source_url,
                    status=status,
                    detail=f"{cause} at {url}",
                    is_ignored=is_ignored(source_url) or is_ignored(url),
                )


def _describe_failure(status: int | None, reason: str, note: str | None) -> str:
    if note:
        return f"{reason}: {note}"
    if status and reason in ("http-error", "blocked", "rate-limited"):
        return f"HTTP {status}"
    return reason


def _is_linked(crawl: Crawl, row_id: int) -> bool:
    """Return whether the URL was found directly, and not only as the target of a redirect."""
    return bool(crawl.db.value("SELECT hops = 0 FROM url_rows WHERE id = ?", row_id))


def _missing_fragments(crawl: Crawl, is_ignored: Callable[[str], bool]) -> Iterator[Problem]:
    rows = crawl.db.fetch("row_id, url, fragment, link_ids", "index_fragments")
    for row_id, page_url, fragment, link_ids in rows:
        url = f"{page_url}#{fragment}"
        yield Problem(
            kind="fragments",
            target=row_id,
            url=url,
            status=None,
            detail="no such id",
            is_ignored=is_ignored(url),
            fragment=fragment,
            link_ids=link_ids,
        )


def _redirects(
    crawl: Crawl, policy: Policy, is_ignored: Callable[[str], bool]
) -> Iterator[Problem]:
    # In a folder, an internal redirect only maps a URL to the file that answers it.
    condition = "internal = 0" if policy.options.folder else f"role < {Role.START}"
    source = f"url_rows WHERE result = 'redirect' AND hops = 0 AND {condition}"
    for row_id, url, status in crawl.db.fetch("id, url, status", source):
        last = chain_from(crawl, row_id)[-1]
        if last.result not in ("broken", "unverified"):
            yield Problem(
                kind="redirects",
                target=row_id,
                url=url,
                status=status,
                detail=f"to {last.url}",
                is_ignored=is_ignored(url),
            )
