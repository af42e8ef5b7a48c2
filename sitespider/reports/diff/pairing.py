"""Matches one crawl's rows with another's, and decides whether a missing row is a change."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from sitespider.items import FETCHED
from sitespider.policy.admission import Role
from sitespider.reports.queries.redirects import chain_from
from sitespider.reports.queries.urls import IS_PAGE, site_origin, url_columns
from sitespider.store.crawl import Crawl
from sitespider.store.database import Batch
from sitespider.store.policy import load_policy

_BATCH_SIZE = 1000
_MAX_CACHED = 20_000


class DiffRow(NamedTuple):
    """The columns of a URL's row that a diff compares."""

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
    def links_are_known(self) -> bool:
        """Whether the crawl knows every URL that this one links or redirects to."""
        return self.result == "redirect" or (self.result, self.reason) == ("ok", None)


_COLUMNS = ", ".join(map(str, url_columns(*DiffRow._fields).values()))


class Side:
    """One of the two crawls in a diff."""

    def __init__(self, crawl: Crawl) -> None:
        self.crawl = crawl
        self.info = crawl.info()
        self.policy = load_policy(crawl, self.info)
        self.origin = site_origin(crawl)

    def rows(self, condition: str, *parameters: object) -> Iterator[DiffRow]:
        sql = f"SELECT {_COLUMNS} FROM url_rows r WHERE {condition} ORDER BY r.id"
        return map(DiffRow._make, self.crawl.db.rows(sql, *parameters))

    def by_url(self, urls: Sequence[str]) -> dict[str, DiffRow]:
        source = "batch CROSS JOIN url_rows r WHERE r.url = batch.url"
        rows = self.crawl.db.fetch(_COLUMNS, source, batch=Batch("url text", [(u,) for u in urls]))
        return {row[1]: DiffRow._make(row) for row in rows}

    def redirect_end(self, row: DiffRow) -> DiffRow:
        """Return the row at which this row's redirects end, or the row itself."""
        if row.result != "redirect":
            return row
        [end] = self.rows("r.id = ?", chain_from(self.crawl, row.id)[-1].id)
        return end

    @cached_property
    def is_complete(self) -> bool:
        """Whether the crawl covered the whole site, with no limit cutting it short."""
        counts = self.crawl.counts()
        return not (counts.of("pending", internal=True) or counts.of("skipped", reason="depth"))

    @cached_property
    def has_sitemap(self) -> bool:
        return bool(self.crawl.db.row("SELECT 1 FROM url_rows WHERE in_sitemap = 1 LIMIT 1"))


class Pairing:
    """Iterates over the rows of `ours`, and looks each one up in `theirs`.

    Two crawls of different origins, such as staging and production, are paired by path.
    """

    def __init__(self, ours: Side, theirs: Side) -> None:
        self.ours, self.theirs = ours, theirs
        is_list = "list" in (ours.info.source, theirs.info.source)
        self.is_by_path = ours.origin != theirs.origin and not is_list
        self._shared_rows: dict[str, DiffRow | bool] = {}

    @classmethod
    def of(cls, ours: Crawl, theirs: Crawl) -> Pairing:
        return cls(Side(ours), Side(theirs))

    def reversed(self) -> Pairing:
        return Pairing(self.theirs, self.ours)

    def translated(self, url: str) -> str:
        """Return one of our URLs as the other crawl would have it."""
        if self.is_by_path and url.startswith(f"{self.ours.origin}/"):
            return self.theirs.origin + url.removeprefix(self.ours.origin)
        return url

    def pairs(self, condition: str) -> Iterator[tuple[DiffRow, DiffRow | None]]:
        """Yield each of our rows that meets an SQL condition, with its match if it has one."""
        rows = self.ours.rows(condition)
        while batch := list(islice(rows, _BATCH_SIZE)):
            urls = [self.translated(row.url) for row in batch]
            yield from zip(batch, map(self.theirs.by_url(urls).get, urls), strict=True)

    def match(self, row: DiffRow) -> DiffRow | None:
        url = self.translated(row.url)
        return self.theirs.by_url([url]).get(url)

    def pages_only_here(self) -> Iterator[DiffRow]:
        """Yield our pages that the other crawl would have fetched if they had been there."""
        if not self.theirs.is_complete:
            return
        for row, match in self.pairs(IS_PAGE):
            if match or self.theirs.policy.why_skipped(self.translated(row.url), Role.PAGE, 0):
                continue
            if self.is_only_here(row):
                yield row

    def is_only_here(self, row: DiffRow) -> bool:
        """Return whether the other crawl would have found this unmatched row, had it existed."""
        shared = self._last_shared_row(row)
        return self.theirs.is_complete and (
            shared.links_are_known if isinstance(shared, DiffRow) else shared
        )

    def is_new(self, row: DiffRow) -> bool:
        """Return whether the other crawl fetched the page that leads to this unmatched row."""
        shared = self._last_shared_row(row)
        return shared.was_fetched if isinstance(shared, DiffRow) else shared

    def _last_shared_row(self, row: DiffRow) -> DiffRow | bool:
        """Follow `found_on` back from a row, and return the first match in the other crawl.

        If there is none, return whether the other crawl read the seed at which the path begins.
        """
        if len(self._shared_rows) > _MAX_CACHED:
            self._shared_rows.clear()
        visited = {row.url}
        shared: DiffRow | bool | None = None
        while shared is None:
            if row.found_on is None or row.found_on in visited:
                shared = self._looked_for_seed(row)
            elif (shared := self._shared_rows.get(row.found_on)) is None:
                row = self.ours.by_url([row.found_on])[row.found_on]
                if not (shared := self.match(row)):
                    visited.add(row.url)
        self._shared_rows.update(dict.fromkeys(visited, shared))
        return shared

    def _looked_for_seed(self, row: DiffRow) -> bool:
        if row.in_sitemap:
            return self.theirs.has_sitemap
        return self.ours.info.source == self.theirs.info.source == "folder"
