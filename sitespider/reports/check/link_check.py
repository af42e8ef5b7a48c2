"""Decides whether a link check fails, and lists its problems by page, line and column."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from sitespider.folder.sites import FolderSites, without_default_origin
from sitespider.items import FETCHED, Link
from sitespider.policy.urls import origin_of
from sitespider.reports.check import problems, unpublished
from sitespider.reports.check.baseline import SITE_WIDE, Baseline, Finding
from sitespider.reports.check.hints import folder_hints
from sitespider.reports.check.problems import KINDS, Problem
from sitespider.reports.check.suggestions import with_suggestions
from sitespider.reports.core.listing import Entry, Listing
from sitespider.reports.core.sql import id_list
from sitespider.reports.queries.inbound_links import (
    INBOUND,
    JOIN_SOURCE_PAGES,
    PAGE_HAS_LINK,
    count_pages_with,
    pages_with,
)
from sitespider.reports.queries.link_lines import Position, locate_links
from sitespider.reports.queries.outbound_links import links_on
from sitespider.store.crawl import Crawl
from sitespider.store.graph import GraphStore
from sitespider.store.policy import load_policy

_COLUMNS = (
    "page", "file", "line", "problem", "url", "status", "detail", "text", "pages", "fails",
    "column", "suggestion",
)  # fmt: skip
_MAIN_COLUMNS = ("where", "problem", "link", "text", "detail")
_LABEL_LENGTH = 40


@dataclass(frozen=True)
class Criteria:
    """What fails a check."""

    fail_on: Collection[str]
    is_ignored: Callable[[str], bool] = lambda url: False
    accepted_statuses: Collection[int] = ()
    baseline: Baseline = field(default_factory=Baseline)


class _Judged(NamedTuple):
    problem: Problem
    is_ignored: bool
    # How many pages have the link.
    pages: int
    # The first of them on which the baseline does not know it, or "" for a URL that has none.
    new_on: str | None


class LinkCheck:
    """The result of a link check: whether it failed, and each problem's places.

    `cloaked` has the entries from `--cloaking`, which are not in the stored crawl.
    """

    def __init__(
        self, crawl: Crawl, criteria: Criteria, cloaked: Sequence[Entry] | None = None
    ) -> None:
        self._crawl = crawl
        self.policy = load_policy(crawl, crawl.info())
        self._folders = FolderSites(self.policy.options, self.policy.site.start)
        self._criteria = criteria
        self._has_tried_cloaking = cloaked is not None
        self._cloaked = [self._judge_cloaked(entry) for entry in cloaked or ()]
        found = list(self._find_problems())
        kept = [each for each in found if each.status not in criteria.accepted_statuses]
        self._accepted = len(found) - len(kept)
        self.problems = list(with_suggestions(kept, crawl, self.policy, self._folders))
        self._judged = list(map(self._judge, sorted(self.problems, key=lambda each: each.url)))
        self.has_failed = any(
            self._may_fail(each) and each.new_on is not None for each in self._judged
        ) or any(entry["fails"] for entry in self._cloaked)

    def counts(self) -> Counter[str]:
        """Count the distinct links by kind, or as `cloaked`, `ignored`, `known` or `accepted`."""
        counts = Counter(accepted=self._accepted)
        for problem, is_ignored, _, new_on in self._judged:
            counts["ignored" if is_ignored else "known" if new_on is None else problem.kind] += 1
        cloaked = {entry["url"]: entry["problem"] for entry in self._cloaked}
        return counts + Counter(value.rpartition("(")[2].rstrip(")") for value in cloaked.values())

    def hints(self) -> Iterator[str]:
        new = [each.problem for each in self._judged if each.new_on is not None]
        return folder_hints(new, self._crawl, self.policy)

    def outdated(self) -> list[Finding]:
        """Return the baseline's findings that this check would have made if they still applied."""
        return list(filter(self._was_looked_for, self._criteria.baseline.unmatched()))

    def listing(self, *, collapse: bool) -> Listing:
        """List each place with a problem. `collapse` omits the known, and a template's repeats."""
        entries = chain(self._cloaked, self._entries(collapse))
        shown = (each for each in entries if not (collapse and each["problem"].endswith("(known)")))
        return Listing(_COLUMNS, shown, _MAIN_COLUMNS, if_empty="")

    def _find_problems(self) -> Iterator[Problem]:
        crawl, policy = self._crawl, self.policy
        INBOUND.refresh(crawl)
        local = {each.target: each for each in unpublished.localhost_links(crawl, policy)}
        yield from local.values()
        others = chain(
            unpublished.links_missing_base(crawl, policy, self._folders),
            problems.failed_links(crawl, policy),
            problems.missing_fragments(crawl),
            problems.redirects(crawl) if "redirects" in self._criteria.fail_on else (),
        )
        yield from (each for each in others if each.target not in local)

    def _judge(self, problem: Problem) -> _Judged:
        criteria, condition = self._criteria, problem.link_condition
        is_ignored = any(map(criteria.is_ignored, filter(None, (problem.url, problem.failing_url))))
        count = count_pages_with(self._crawl, condition)
        # Every page is put to the baseline, so that it learns which of its findings still apply.
        pages = pages_with(self._crawl, condition, limit=None if criteria.baseline else 1)
        new = [page for page in (pages if count else [""]) if not self._is_known(problem, page)]
        return _Judged(problem, is_ignored, count, next(iter(new), None))

    def _judge_cloaked(self, entry: Entry) -> Entry:
        finding = Finding.of(entry["problem"], entry["url"], entry["page"])
        if self._criteria.baseline.knows(finding) and entry["fails"]:
            entry = entry | {"problem": f"{entry['problem']} (known)", "fails": False}
        return entry | {"column": None, "suggestion": None, "label": _label_of(entry["text"])}

    def _is_known(self, problem: Problem, page: str | None) -> bool:
        return self._criteria.baseline.knows(Finding.of(KINDS[problem.kind], problem.url, page))

    def _may_fail(self, judged: _Judged) -> bool:
        return judged.problem.kind in self._criteria.fail_on and not judged.is_ignored

    def _was_looked_for(self, finding: Finding) -> bool:
        if finding.problem == KINDS["redirects"] and "redirects" not in self._criteria.fail_on:
            return False
        if finding.problem == "cloaked":
            return self._has_tried_cloaking
        origin = origin_of(self.policy.site.home)
        link, page = (origin + each if each.startswith("/") else each for each in finding[1:])
        named = {folder.url_for(file) for folder in self._folders for file in folder.only}
        if named and page not in named:
            return False
        rows = GraphStore(self._crawl.db).nodes_by_url([link.partition("#")[0], page])
        return all(row.result in FETCHED and row.result != "unverified" for row in rows)

    def _entries(self, collapse: bool) -> Iterator[Entry]:
        """Yield the entries page by page, so that each page is parsed once and then dropped."""
        db = self._crawl.db
        by_link_id: dict[int, list[_Judged]] = defaultdict(list)
        link_ids, only_pages = [], []
        for judged in self._judged:
            rows = db.fetch("l.id", f"link_rows l WHERE {judged.problem.link_condition}")
            for (link_id,) in rows:
                by_link_id[link_id].append(judged)
            if not judged.pages:  # The URL is from a sitemap or a list.
                yield self._entry(judged)
            elif not (collapse and judged.pages > SITE_WIDE):
                link_ids += [link_id for (link_id,) in rows]
            elif judged.new_on:
                only_pages.append(judged.new_on)
        only_ids = [node.id for node in GraphStore(db).nodes_by_url(only_pages)]
        for row_id, page in db.rows(
            f"SELECT s.id, s.url FROM link_rows l {JOIN_SOURCE_PAGES}"
            f" WHERE l.id IN ({id_list(link_ids)}) AND {PAGE_HAS_LINK}"
            f" UNION SELECT id, url FROM url_rows WHERE id IN ({id_list(only_ids)}) ORDER BY 2"
        ):
            yield from self._page_entries(row_id, page, by_link_id, collapse)

    def _page_entries(
        self, row_id: int, page: str, by_link_id: dict[int, list[_Judged]], collapse: bool
    ) -> Iterator[Entry]:
        by_link: defaultdict[Link, list[_Judged]] = defaultdict(list)
        for link_id, _, link in links_on(self._crawl, row_id):
            for each in by_link_id.get(link_id, ()):
                if not (collapse and each.pages > SITE_WIDE) or each.new_on == page:
                    by_link[link].append(each)
        located = locate_links(self._crawl, self.policy, row_id, page, by_link, with_columns=True)
        # Keyed so that an element with the URL in two attributes is listed once.
        entries = {
            (position, each): self._entry(each, page, position, link.text, collapse)
            for position, link in located
            for each in by_link[link]
        }
        return iter(entries.values())

    def _entry(
        self,
        judged: _Judged,
        page: str | None = None,
        position: Position | None = None,
        text: str = "",
        collapse: bool = False,
    ) -> Entry:
        problem, file = judged.problem, self._file_of(page) if page else None
        line, column = position or (None, None)
        where = file or page or self._seed_source()
        if position:
            where += f":{line}:{column}" if file else f" line {line}:{column}"
        value, is_known = KINDS[problem.kind], self._is_known(problem, page)
        if judged.is_ignored or is_known:
            value += " (ignored)" if judged.is_ignored else " (known)"
        detail = self._shortened(problem.detail)
        if collapse and judged.pages > SITE_WIDE:
            detail += f"; also on {judged.pages - 1:,} more pages"
        return {
            "page": page,
            "file": file,
            "line": line,
            "column": column,
            "where": where,
            "problem": value,
            "url": problem.url,
            "link": without_default_origin(problem.url),
            "status": problem.status,
            "detail": detail,
            "suggestion": problem.suggestion and without_default_origin(problem.suggestion),
            "text": text,
            "label": _label_of(text),
            "pages": judged.pages,
            "fails": self._may_fail(judged) and not is_known,
        }

    def _shortened(self, detail: str) -> str:
        return " ".join(map(without_default_origin, detail.split(" ")))

    def _seed_source(self) -> str:
        """Say where a URL came from if no page links to it."""
        return "the sitemap" if self.policy.follows_links else "the list"

    def _file_of(self, page: str) -> str | None:
        if not (path := self._folders.file_at(page)):
            return None
        return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)


def _label_of(text: str) -> str:
    return text if len(text) <= _LABEL_LENGTH else f"{text[: _LABEL_LENGTH - 1]}…"
