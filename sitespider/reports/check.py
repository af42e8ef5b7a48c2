"""A link check: what is wrong on each page, and whether that should fail a build."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from sitespider.items import Link
from sitespider.policy.admission import Role
from sitespider.policy.folder import DEFAULT_BASE, file_for
from sitespider.policy.urls import looks_like_asset
from sitespider.reports.audit import IS_PAGE
from sitespider.reports.builtin.broken import LOST_FRAGMENTS, count_pages_with
from sitespider.reports.builtin.links import id_list, links_on
from sitespider.reports.core.derived_tables import HOLDERS, HOLDING
from sitespider.reports.core.listing import Entry, Listing
from sitespider.reports.queries.redirects import chain_from, leading_to
from sitespider.reports.queries.stored_pages import by_line
from sitespider.store.crawl import Crawl
from sitespider.store.policy import load_policy

KINDS = ("broken", "fragments", "unverified", "redirects")
_PROBLEMS = {
    "broken": "broken",
    "fragments": "missing fragment",
    "unverified": "unverified",
    "redirects": "redirect",
}
_COLUMNS = ("page", "file", "line", "problem", "url", "status", "detail", "text", "pages", "fails")
# For people, a link that is on more pages than this is shown once.
_REPEATS = 10
# A page may have this many links that act. Any more may be pages that were taken for actions.
_ACTIONS_A_PAGE = 30


@dataclass(frozen=True)
class Finding:
    """One linked URL that is wrong, however many pages carry it."""

    kind: str
    target: int
    url: str
    status: int | None
    detail: str
    is_ignored: bool
    fragment: str | None = None


class _Carried(NamedTuple):
    finding: Finding
    pages: int
    # The one page on which it is shown, if it is on too many to list.
    first: int | None


class Check:
    """`cloaked` are entries that come from outside the stored crawl."""

    def __init__(
        self,
        crawl: Crawl,
        fail_on: Collection[str],
        is_ignored: Callable[[str], bool],
        cloaked: Sequence[Entry] = (),
    ) -> None:
        LOST_FRAGMENTS.refresh(crawl)
        self._crawl = crawl
        self._policy = load_policy(crawl, crawl.info())
        self._fail_on = fail_on
        self._is_ignored = is_ignored
        self._cloaked = cloaked
        self._findings = [*self._faults(), *self._fragments(), *self._redirects()]
        self.has_failed = any(map(self._fails, self._findings)) or any(e["fails"] for e in cloaked)

    def counts(self) -> Counter[str]:
        """Of distinct links, by kind."""
        cloaked = {entry["url"]: entry["fails"] for entry in self._cloaked}
        counts = Counter("cloaked" if fails else "ignored" for fails in cloaked.values())
        return counts + Counter("ignored" if f.is_ignored else f.kind for f in self._findings)

    def coverage(self) -> tuple[int, int]:
        """How many of the site's pages were read, and how many the site kept from us.

        A URL with a query that robots.txt forbids is taken for a view of a page, and not counted.
        """
        db = self._crawl.db
        read = db.value(f"SELECT count(*) FROM url_rows r WHERE {IS_PAGE}")
        closed = db.rows(
            f"SELECT url, reason FROM url_rows WHERE internal = 1 AND role >= {Role.SUSPECT}"
            " AND signs = 0 AND (result = 'unverified' OR reason = 'robots')"
        )
        actions = self._crawl.counts().of("skipped", reason="action", internal=True)
        return read, actions // _ACTIONS_A_PAGE + sum(
            not (self._is_ignored(url) or looks_like_asset(url) or (why == "robots" and "?" in url))
            for url, why in closed
        )

    def listing(self, *, for_people: bool) -> Listing:
        entries = chain(self._cloaked, self._entries(for_people))
        return Listing(_COLUMNS, entries, ("where", "problem", "link", "detail"), if_empty="")

    def _fails(self, finding: Finding) -> bool:
        return finding.kind in self._fail_on and not finding.is_ignored

    def _finding(
        self, kind: str, target: int, urls: Sequence[str], status: int | None, detail: str
    ) -> Finding:
        """The first of `urls` is the one linked. A pattern may match it or where it leads."""
        is_ignored = any(map(self._is_ignored, urls))
        fragment = urls[0].partition("#")[2] if kind == "fragments" else None
        return Finding(kind, target, urls[0], status, detail, is_ignored, fragment)

    def _faults(self) -> Iterator[Finding]:
        rows = self._crawl.db.fetch(
            "id, url, result, status, reason, note, hops",
            "url_rows WHERE result IN ('broken', 'unverified')",
        )
        seen = {row[0] for row in rows}
        for row_id, url, result, status, reason, note, hops in rows:
            has_status = reason in ("http-error", "blocked", "rate-limited") and not note
            cause = (
                f"HTTP {status}"
                if has_status and status
                else f"{reason}: {note}"
                if note
                else reason
            )
            if status == 404 and self._policy.options.folder and self._policy.site.contains(url):
                cause = "no such file"
            if hops == 0:
                yield self._finding(result, row_id, [url], status, cause)
            for source, linked in leading_to(self._crawl, row_id).items():
                if source not in seen and self._is_linked(source):
                    seen.add(source)
                    yield self._finding(result, source, [linked, url], status, f"{cause} at {url}")

    def _is_linked(self, row_id: int) -> bool:
        return bool(self._crawl.db.value("SELECT hops = 0 FROM url_rows WHERE id = ?", row_id))

    def _fragments(self) -> Iterator[Finding]:
        for row_id, url, fragment in self._crawl.db.fetch(
            "row_id, url, fragment", "index_fragments"
        ):
            yield self._finding("fragments", row_id, [f"{url}#{fragment}"], None, "no such id")

    def _redirects(self) -> Iterator[Finding]:
        if "redirects" not in self._fail_on:
            return
        # A folder's own redirects only say which file answers.
        where = "internal = 0" if self._policy.options.folder else f"role < {Role.START}"
        source = f"url_rows WHERE result = 'redirect' AND hops = 0 AND {where}"
        for row_id, url, status in self._crawl.db.fetch("id, url, status", source):
            last = chain_from(self._crawl, row_id)[-1]
            if last.result not in ("broken", "unverified"):
                yield self._finding("redirects", row_id, [url], status, f"to {last.url}")

    def _entries(self, for_people: bool) -> Iterator[Entry]:
        """Page by page, so that each is parsed once and none is held."""
        db = self._crawl.db
        carried: defaultdict[int, list[_Carried]] = defaultdict(list)
        link_ids, first_pages = [], []
        for finding in sorted(self._findings, key=lambda each: each.url):
            which = "l.target = ? AND l.fragment = coalesce(?, l.fragment)"
            key = finding.target, finding.fragment
            pages, first = count_pages_with(self._crawl, which, *key), None
            if not pages:  # It is in a sitemap or a list.
                yield self._entry(None, None, _Carried(finding, 0, None), "")
            elif for_people and pages > _REPEATS:
                first = db.value(
                    f"SELECT min(s.id) FROM link_rows l {HOLDERS} WHERE {which} AND {HOLDING}", *key
                )
                first_pages.append(first)
            else:
                link_ids += [n for (n,) in db.fetch("l.id", f"link_rows l WHERE {which}", *key)]
            carried[finding.target].append(_Carried(finding, pages, first))
        for row_id, page in db.rows(
            f"SELECT s.id, s.url FROM link_rows l {HOLDERS}"
            f" WHERE l.id IN ({id_list(link_ids)}) AND {HOLDING}"
            f" UNION SELECT id, url FROM url_rows WHERE id IN ({id_list(first_pages)}) ORDER BY 2"
        ):
            yield from self._on_page(row_id, page, carried)

    def _on_page(
        self, row_id: int, page: str, carried: Mapping[int, list[_Carried]]
    ) -> Iterator[Entry]:
        wrong: defaultdict[Link, list[_Carried]] = defaultdict(list)
        for target, link in links_on(self._crawl, row_id):
            for each in carried.get(target, ()):
                if each.finding.fragment in (None, link.fragment) and each.first in (None, row_id):
                    wrong[link].append(each)
        entries = {
            (line, each): self._entry(page, line, each, link.text)
            for line, link in by_line(self._crawl, self._policy, row_id, page, wrong)
            for each in wrong[link]
        }
        return iter(entries.values())

    def _entry(self, page: str | None, line: int | None, carried: _Carried, text: str) -> Entry:
        finding, pages, first = carried
        file = self._file_of(page) if page else None
        place = file or page or self._source_of_seeds()
        detail = finding.detail + f"; also on {pages - 1:,} more pages" * (first is not None)
        return {
            "page": page, "file": file, "line": line,
            "where": (f"{place}:{line}" if file else f"{place} line {line}") if line else place,
            "problem": _PROBLEMS[finding.kind] + " (ignored)" * finding.is_ignored,
            "url": finding.url, "link": re.sub(f"^{DEFAULT_BASE}", "/", finding.url),
            "status": finding.status, "detail": detail, "text": text,
            "pages": pages, "fails": self._fails(finding),
        }  # fmt: skip

    def _source_of_seeds(self) -> str:
        if self._policy.options.folder:
            return "the folder"
        return "the sitemap" if self._policy.follows_links else "the list"

    def _file_of(self, page: str) -> str | None:
        folder = self._policy.options.folder
        if not (folder and (path := file_for(Path(folder), self._policy.site.start, page))):
            return None
        return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)
