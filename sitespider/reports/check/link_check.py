"""Lists a link check's problems by page and line, and decides whether the check fails."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from sitespider.items import Link
from sitespider.policy.folder import DEFAULT_BASE, file_for
from sitespider.reports.check.problems import Problem, find_problems
from sitespider.reports.core.listing import Entry, Listing
from sitespider.reports.core.sql import id_list
from sitespider.reports.queries.inbound_links import (
    JOIN_SOURCE_PAGES,
    PAGE_HAS_LINK,
    count_pages_with,
)
from sitespider.reports.queries.link_lines import locate_links
from sitespider.reports.queries.outbound_links import links_on
from sitespider.store.crawl import Crawl
from sitespider.store.policy import load_policy

# The values of the column `problem`, by kind. Scripts depend on them.
_PROBLEM_VALUES = {
    "broken": "broken",
    "fragments": "missing fragment",
    "unverified": "unverified",
    "redirects": "redirect",
}
_COLUMNS = ("page", "file", "line", "problem", "url", "status", "detail", "text", "pages", "fails")
_MAIN_COLUMNS = ("where", "problem", "link", "detail")
# In a collapsed listing, a link that is on more pages than this is shown once.
_MAX_REPEATS = 10


class _CountedProblem(NamedTuple):
    problem: Problem
    # How many pages have the link.
    pages: int
    # If the problem is collapsed, the row id of the one page on which it is shown.
    only_page: int | None


# By the linked URL's row id, and the fragment if the problem is with one.
_ByTarget = dict[tuple[int, str | None], list[_CountedProblem]]


class LinkCheck:
    """The result of a link check: whether it failed, and each problem by page and line.

    `cloaked` has the entries from `--cloaking`, which are not in the stored crawl.
    """

    def __init__(
        self,
        crawl: Crawl,
        fail_on: Collection[str],
        is_ignored: Callable[[str], bool],
        cloaked: Sequence[Entry] = (),
    ) -> None:
        self._crawl = crawl
        self._policy = load_policy(crawl, crawl.info())
        self._fail_on = fail_on
        self._cloaked = cloaked
        self._problems = list(
            find_problems(crawl, self._policy, is_ignored, with_redirects="redirects" in fail_on)
        )
        self.has_failed = any(map(self._fails, self._problems)) or any(e["fails"] for e in cloaked)

    def counts(self) -> Counter[str]:
        """Count the distinct links by kind of problem, or as `cloaked` or `ignored`."""
        cloaked = {entry["url"]: entry["fails"] for entry in self._cloaked}
        counts = Counter("cloaked" if fails else "ignored" for fails in cloaked.values())
        return counts + Counter("ignored" if p.is_ignored else p.kind for p in self._problems)

    def listing(self, *, collapse: bool) -> Listing:
        """List each place that has a problem. `collapse` shows a site-wide link only once."""
        entries = chain(self._cloaked, self._entries(collapse))
        return Listing(_COLUMNS, entries, _MAIN_COLUMNS, if_empty="")

    def _fails(self, problem: Problem) -> bool:
        return problem.kind in self._fail_on and not problem.is_ignored

    def _entries(self, collapse: bool) -> Iterator[Entry]:
        """Yield the entries page by page, so that each page is parsed once and then dropped."""
        db = self._crawl.db
        by_target: _ByTarget = defaultdict(list)
        link_ids, only_pages = [], []
        for problem in sorted(self._problems, key=lambda each: each.url):
            condition = problem.link_condition
            pages = count_pages_with(self._crawl, condition)
            only_page = None
            if not pages:  # The URL is from a sitemap or a list.
                yield self._entry(_CountedProblem(problem, 0, None))
            elif collapse and pages > _MAX_REPEATS:
                only_page = db.value(
                    f"SELECT min(s.id) FROM link_rows l {JOIN_SOURCE_PAGES}"
                    f" WHERE {condition} AND {PAGE_HAS_LINK}"
                )
                only_pages.append(only_page)
            else:
                links = db.fetch("l.id", f"link_rows l WHERE {condition}")
                link_ids += [link_id for (link_id,) in links]
            counted = _CountedProblem(problem, pages, only_page)
            by_target[problem.target, problem.fragment].append(counted)
        for row_id, page in db.rows(
            f"SELECT s.id, s.url FROM link_rows l {JOIN_SOURCE_PAGES}"
            f" WHERE l.id IN ({id_list(link_ids)}) AND {PAGE_HAS_LINK}"
            f" UNION SELECT id, url FROM url_rows WHERE id IN ({id_list(only_pages)}) ORDER BY 2"
        ):
            yield from self._page_entries(row_id, page, by_target)

    def _page_entries(self, row_id: int, page: str, by_target: _ByTarget) -> Iterator[Entry]:
        by_link: defaultdict[Link, list[_CountedProblem]] = defaultdict(list)
        for target, link in links_on(self._crawl, row_id):
            keys = (target, None), (target, link.fragment)
            for each in chain.from_iterable(by_target.get(key, ()) for key in keys):
                if each.only_page in (None, row_id):
                    by_link[link].append(each)
        # Keyed so that a problem is listed once for each line.
        entries = {
            (line, each): self._entry(each, page, line, link.text)
            for line, link in locate_links(self._crawl, self._policy, row_id, page, by_link)
            for each in by_link[link]
        }
        return iter(entries.values())

    def _entry(
        self,
        counted: _CountedProblem,
        page: str | None = None,
        line: int | None = None,
        text: str = "",
    ) -> Entry:
        problem, pages, only_page = counted
        file = self._file_of(page) if page else None
        where = file or page or self._seed_source()
        if line:
            where += f":{line}" if file else f" line {line}"
        value, detail = _PROBLEM_VALUES[problem.kind], problem.detail
        if problem.is_ignored:
            value += " (ignored)"
        if only_page is not None:
            detail += f"; also on {pages - 1:,} more pages"
        return {
            "page": page,
            "file": file,
            "line": line,
            "where": where,
            "problem": value,
            "url": problem.url,
            "link": re.sub(f"^{DEFAULT_BASE}", "/", problem.url),
            "status": problem.status,
            "detail": detail,
            "text": text,
            "pages": pages,
            "fails": self._fails(problem),
        }

    def _seed_source(self) -> str:
        """Say where a URL came from if no page links to it."""
        if self._policy.options.folder:
            return "the folder"
        return "the sitemap" if self._policy.follows_links else "the list"

    def _file_of(self, page: str) -> str | None:
        folder = self._policy.options.folder
        if not (folder and (path := file_for(Path(folder), self._policy.site.start, page))):
            return None
        return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)
