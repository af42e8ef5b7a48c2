"""Finds the linked URLs that a link check objects to."""

from collections.abc import Iterator
from dataclasses import dataclass

from sitespider.policy.admission import Policy, Role
from sitespider.policy.schemes import scheme_error
from sitespider.reports.builtin.fragments import UNRESOLVED_FRAGMENTS, with_ids
from sitespider.reports.queries.redirects import IS_REAL_REDIRECT, chain_from, redirects_to
from sitespider.store.crawl import Crawl

# The values of the column `problem`, on which scripts depend. The keys are what --fail-on accepts,
# and each is also the name of a report.
KINDS = {
    "broken": "broken",
    "fragments": "missing fragment",
    "unverified": "unverified",
    "redirects": "redirect",
}


@dataclass(frozen=True, kw_only=True)
class Problem:
    """One linked URL that has something wrong with it, however many pages link to it."""

    kind: str
    # The id of the linked URL's row.
    target: int
    url: str
    status: int | None = None
    detail: str
    # What the link was probably meant to be.
    suggestion: str | None = None
    # Where the URL's redirects lead, if it is that URL which fails.
    failing_url: str | None = None
    # If only some links to the URL have the problem, their ids with commas between.
    link_ids: str = ""
    # For a missing fragment: it, and the row id of the page that lacks it.
    fragment: str | None = None
    page: int | None = None

    @property
    def link_condition(self) -> str:
        """The SQL condition that the link `l` has this problem."""
        return with_ids(self.link_ids) if self.link_ids else f"l.target = {self.target}"


def failed_links(crawl: Crawl, policy: Policy) -> Iterator[Problem]:
    """Yield each linked URL that is broken or unverified, or that redirects to such a URL."""
    rows = crawl.db.fetch(
        "id, url, result, status, reason, note, hops",
        "url_rows WHERE result IN ('broken', 'unverified')",
    )
    seen = {row[0] for row in rows}
    for row_id, url, result, status, reason, note, hops in rows:
        cause, suggestion = _describe_failure(status, reason, note), None
        if status == 404 and policy.options.folder and policy.site.contains(url):
            cause = "no such file"
        elif reason == "invalid-url" and (error := scheme_error(url)):
            cause, suggestion = error
        if hops == 0:
            yield Problem(
                kind=result,
                target=row_id,
                url=url,
                status=status,
                detail=cause,
                suggestion=suggestion,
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
                    failing_url=url,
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


def missing_fragments(crawl: Crawl) -> Iterator[Problem]:
    UNRESOLVED_FRAGMENTS.refresh(crawl)
    rows = crawl.db.fetch(
        "row_id, url, fragment, link_ids, page, cause", "index_fragments WHERE cause != 'scripts'"
    )
    for row_id, url, fragment, link_ids, page, cause in rows:
        yield Problem(
            kind="fragments",
            target=row_id,
            url=f"{url}#{fragment}",
            detail="no such id" if cause == "missing" else "the page's redirect drops the fragment",
            link_ids=link_ids,
            fragment=fragment,
            page=page,
        )


def redirects(crawl: Crawl) -> Iterator[Problem]:
    """Yield each linked URL that redirects to one that has not failed."""
    condition = f"r.result = 'redirect' AND r.hops = 0 AND r.role < {Role.START}"
    source = f"url_rows r WHERE {condition} AND {IS_REAL_REDIRECT}"
    for row_id, url, status in crawl.db.fetch("r.id, r.url, r.status", source):
        last = chain_from(crawl, row_id)[-1]
        if last.result not in ("broken", "unverified"):
            detail = f"to {last.url}"
            yield Problem(kind="redirects", target=row_id, url=url, status=status, detail=detail)
