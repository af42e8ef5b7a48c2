"""Works out what a broken link was meant to be, where one answer stands out."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher, get_close_matches
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from sitespider.folder.sites import FolderSites
from sitespider.policy.admission import Policy
from sitespider.policy.urls import looks_like_asset, origin_of
from sitespider.reports.check.problems import Problem
from sitespider.reports.check.unpublished import under_base
from sitespider.store.crawl import Crawl

_PAGE_ENDING = re.compile(r"(/index)?\.(x?html?|mdx?|rst)\Z|/\Z")
_SEPARATORS = re.compile(r"[\s_-]+")
_NUMBER = re.compile(r"\d+")
_MIN_SIMILARITY = 0.8
_MAX_NAME_LENGTH = 200
# Over all of a check's links, to keep it to a second or two. Past it, only equal names are found.
_MAX_COMPARISONS = 300_000


class _Name(NamedTuple):
    """A URL without its query, letter case or a page's ending, split at the last slash."""

    folder: str
    last: str

    @classmethod
    def of(cls, url: str) -> _Name:
        bare = _PAGE_ENDING.sub("", unquote(url.partition("?")[0]).casefold())
        folder, _, last = bare.rpartition("/")
        return cls(folder, _plain(last))


class _Matcher:
    """Finds the one name that is nearest to another, within a budget of comparisons."""

    def __init__(self) -> None:
        self._budget = _MAX_COMPARISONS

    def nearest(self, name: str, names: Collection[str]) -> str | None:
        if name in names:
            return name
        if len(name) > _MAX_NAME_LENGTH or len(names) > self._budget:
            return None
        self._budget -= len(names)
        # `page-3` is no misspelling of `page-2`.
        numbers = _NUMBER.findall(name)
        alike = [each for each in names if _NUMBER.findall(each) == numbers]
        near = get_close_matches(name, alike, 2, _MIN_SIMILARITY)
        ratios = {SequenceMatcher(None, each, name).ratio() for each in near}
        return near[0] if near and len(ratios) == len(near) else None


def with_suggestions(
    problems: Sequence[Problem], crawl: Crawl, policy: Policy, folders: FolderSites
) -> Iterator[Problem]:
    matcher, base = _Matcher(), policy.site.start
    missing = {
        problem.url: _Name.of(
            problem.url if policy.site.contains(problem.url) else under_base(problem.url, base)
        )
        for problem in problems
        if problem.status in (404, 410)
        and not problem.failing_url
        and (policy.site.contains(problem.url) or (folders and origin_of(base) in problem.url))
    }
    by_folder, by_last = _index(_working_urls(crawl, folders), missing.values())

    def url_for(url: str, name: _Name) -> str | None:
        if (last := matcher.nearest(name.last, by_folder[name.folder])) is not None:
            meant = by_folder[name.folder][last]
        elif len(by_last[name.last]) == 1:  # The file is in another folder.
            meant = by_last[name.last][0]
        else:
            return None
        is_same_kind = looks_like_asset(meant) == looks_like_asset(url)
        return meant if is_same_kind and meant != url.partition("?")[0] else None

    @lru_cache(16)
    def anchors_of(row_id: int) -> tuple[str, dict[str, str]]:
        sql = "SELECT url, anchors FROM url_rows JOIN pages ON row_id = id WHERE id = ?"
        url, anchors = crawl.db.row(sql, row_id) or ("", "")
        return url, {_plain(each.casefold()): each for each in anchors.split("\n") if each}

    for problem in problems:
        suggestion = problem.suggestion
        if problem.page is not None:
            url, anchors = anchors_of(problem.page)
            fragment = unquote(problem.fragment or "")
            if near := matcher.nearest(_plain(fragment.casefold()), anchors):
                # If the page has the fragment, then a redirect on the way there has dropped it.
                suggestion = f"{url if anchors[near] == fragment else ''}#{anchors[near]}"
        elif problem.url in missing:
            suggestion = url_for(problem.url, missing[problem.url])
        yield replace(problem, suggestion=suggestion)


def _working_urls(crawl: Crawl, folders: FolderSites) -> Iterator[str]:
    if folders:
        yield from (folder.url_for(file) for folder in folders for file in folder.files())
    else:
        sql = "SELECT url FROM url_rows WHERE internal = 1 AND result = 'ok' ORDER BY url"
        yield from (url for (url,) in crawl.db.rows(sql) if "?" not in url)


def _index(
    urls: Iterable[str], wanted: Collection[_Name]
) -> tuple[dict[str, dict[str, str]], dict[str, list[str]]]:
    """Return the URLs that share a folder with a wanted name, and those that share its end."""
    by_folder: dict[str, dict[str, str]] = defaultdict(dict)
    by_last: dict[str, list[str]] = defaultdict(list)
    folders, lasts = {name.folder for name in wanted}, {name.last for name in wanted}
    for url in urls if wanted else ():
        folder, last = _Name.of(url)
        if folder in folders:
            by_folder[folder][last] = url
        if last in lasts:
            by_last[last].append(url)
    return by_folder, by_last


def _plain(name: str) -> str:
    return _SEPARATORS.sub("-", name)
