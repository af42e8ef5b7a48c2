"""Matching one crawl's rows with another's, and judging what the lack of a match means."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from sitespider.items import FETCHED
from sitespider.policy.admission import Role
from sitespider.reports.queries.redirects import chain_from
from sitespider.reports.queries.urls import IS_PAGE, own, site_origin
from sitespider.store.crawl import Crawl
from sitespider.store.database import Batch
from sitespider.store.policy import load_policy

_AT_A_TIME = 1000
_REMEMBERED = 20_000


class Seen(NamedTuple):
    """A URL, as one crawl saw it."""

    id: int
    url: str
    status: int | None
    result: str
    reason: str | None
    internal: int
    in_sitemap: int
    title: str | None
    digest: str | None
    found_on: str | None
    redirect_to: str | None

    @property
    def was_fetched(self) -> bool:
        return self.result in FETCHED

    @property
    def is_read(self) -> bool:
        """Whether the crawl knows all that it leads to."""
        return self.result == "redirect" or (self.result, self.reason) == ("ok", None)


_SEEN = ", ".join(map(str, own(*Seen._fields).values()))


class Side:
    def __init__(self, crawl: Crawl) -> None:
        self.crawl = crawl
        self.info = crawl.info()
        self.policy = load_policy(crawl, self.info)
        self.origin = site_origin(crawl)

    def rows(self, which: str, *parameters: object) -> Iterator[Seen]:
        sql = f"SELECT {_SEEN} FROM url_rows r WHERE {which} ORDER BY r.id"
        return map(Seen._make, self.crawl.db.rows(sql, *parameters))

    def by_url(self, urls: Sequence[str]) -> dict[str, Seen]:
        source = "batch CROSS JOIN url_rows r WHERE r.url = batch.url"
        rows = self.crawl.db.fetch(_SEEN, source, batch=Batch("url text", [(u,) for u in urls]))
        return {row[1]: Seen._make(row) for row in rows}

    def end_of(self, row: Seen) -> Seen:
        """Where its redirects end."""
        if row.result != "redirect":
            return row
        [end] = self.rows("r.id = ?", chain_from(self.crawl, row.id)[-1].id)
        return end

    @cached_property
    def is_whole(self) -> bool:
        """Whether no limit has kept it from a part of the site."""
        counts = self.crawl.counts()
        return not counts.of("pending", internal=True) + counts.of("skipped", reason="depth")

    @cached_property
    def has_sitemap(self) -> bool:
        return bool(self.crawl.db.row("SELECT 1 FROM url_rows WHERE in_sitemap = 1 LIMIT 1"))


class Pairing:
    """`ours` is gone through, and `theirs` is looked up. Two copies of a site pair by path."""

    def __init__(self, ours: Side, theirs: Side) -> None:
        self.ours, self.theirs = ours, theirs
        is_list = "list" in (ours.info.source, theirs.info.source)
        self.is_by_path = ours.origin != theirs.origin and not is_list
        self._forks: dict[str, Seen | bool] = {}

    @classmethod
    def of(cls, ours: Crawl, theirs: Crawl) -> "Pairing":
        return cls(Side(ours), Side(theirs))

    def reversed(self) -> "Pairing":
        return Pairing(self.theirs, self.ours)

    def translated(self, url: str) -> str:
        if self.is_by_path and url.startswith(f"{self.ours.origin}/"):
            return self.theirs.origin + url.removeprefix(self.ours.origin)
        return url

    def pairs(self, which: str) -> Iterator[tuple[Seen, Seen | None]]:
        rows = self.ours.rows(which)
        while some := list(islice(rows, _AT_A_TIME)):
            urls = [self.translated(row.url) for row in some]
            yield from zip(some, map(self.theirs.by_url(urls).get, urls), strict=True)

    def match(self, row: Seen) -> Seen | None:
        url = self.translated(row.url)
        return self.theirs.by_url([url]).get(url)

    def pages_only_here(self) -> Iterator[Seen]:
        if not self.theirs.is_whole:
            return
        for row, match in self.pairs(IS_PAGE):
            if match or self.theirs.policy.why_skipped(self.translated(row.url), Role.PAGE, 0):
                continue
            if self.is_only_here(row):
                yield row

    def is_only_here(self, row: Seen) -> bool:
        """Of a row with no match: whether the other crawl was sure to find it, were it there."""
        fork = self._fork(row)
        return self.theirs.is_whole and (fork.is_read if isinstance(fork, Seen) else fork)

    def is_news(self, row: Seen) -> bool:
        """Of a row with no match: false if the other crawl never asked for what leads to it."""
        fork = self._fork(row)
        return fork.was_fetched if isinstance(fork, Seen) else fork

    def _fork(self, row: Seen) -> Seen | bool:
        """The other crawl's row for the last step that it shares on our way to this one.

        If they share none: whether it looked where our way begins.
        """
        if len(self._forks) > _REMEMBERED:
            self._forks.clear()
        passed = {row.url}
        fork: Seen | bool | None = None
        while fork is None:
            if row.found_on is None or row.found_on in passed:
                fork = self._looked_for_seed(row)
            elif (fork := self._forks.get(row.found_on)) is None:
                row = self.ours.by_url([row.found_on])[row.found_on]
                if not (fork := self.match(row)):
                    passed.add(row.url)
        self._forks.update(dict.fromkeys(passed, fork))
        return fork

    def _looked_for_seed(self, row: Seen) -> bool:
        if row.in_sitemap:
            return self.theirs.has_sitemap
        return self.ours.info.source == self.theirs.info.source == "folder"
