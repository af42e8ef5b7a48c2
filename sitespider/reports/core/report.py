"""A named question, as one query that can be filtered, sorted and paged."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from sitespider.errors import UsageError, suggest
from sitespider.reports.core.derived_tables import Derived, Index
from sitespider.reports.core.listing import Entry, Listing
from sitespider.reports.core.sql import NO_LIMIT, like, spellings_of
from sitespider.store.crawl import Crawl
from sitespider.store.database import Row

_FLAGS = ("internal",)


@dataclass(frozen=True)
class View:
    """Which rows are wanted. `sort` is a column, after a `-` for the largest first."""

    containing: str = ""
    sort: str = ""
    offset: int = 0
    limit: int | None = None
    # How many values a cell that lists them should hold. None means all.
    in_a_cell: int | None = None


@dataclass(frozen=True)
class Report:
    """`columns` maps each name to its SQL, or to None if `complete` works it out for each entry.

    A name that begins with `_` is only for `complete`. `source` ends in a WHERE clause.
    `filtered` has the columns that a filter looks in, or whole tests that use `contains`.
    """

    name: str
    about: str
    columns: Mapping[str, str | None]
    source: str
    order: Sequence[str]
    filtered: Sequence[str]
    if_empty: str
    brief: Sequence[str] | None = None
    needs: Sequence[Index] = ()
    complete: Callable[[Crawl, Entry, View], None] | None = None
    # A quicker way to count all of its rows.
    count_sql: str | None = None
    # To spare sorting and skipping millions of rows. Given an offset or a filter's text: a test to
    # add to `source` for each stretch of them that is worth reading, and how many to skip in it.
    stretches: Callable[[Crawl, int, str], Iterator[tuple[str, int]]] | None = None

    @classmethod
    def of(cls, derived: Derived, name: str, about: str, **more: object) -> "Report":
        """One that shows a derived table as it stands."""
        typed = dict(column.split() for column in derived.columns.split(","))
        fields = {
            "columns": {column: f'"{column}"' for column in typed},
            "source": f"{derived.table} WHERE true",
            "order": ("place",),
            "filtered": [column for column, kind in typed.items() if kind == "text"],
            "needs": (derived,),
        }
        return cls(name, about, **fields | more)  # type: ignore[arg-type]

    @property
    def names(self) -> list[str]:
        return [name for name in self.columns if not name.startswith("_")]

    @property
    def sortable(self) -> list[str]:
        return [name for name in self.names if self.columns[name]]

    @property
    def is_vast(self) -> bool:
        """Whether it has so many rows that a filter or a sort takes seconds."""
        return self.stretches is not None

    def prepare(self, crawl: Crawl) -> None:
        for index in self.needs:
            index.refresh(crawl)

    def is_prepared(self, crawl: Crawl) -> bool:
        """Whether it can be read at once, though without `prepare` it may be behind the crawl."""
        return all(index.exists(crawl) for index in self.needs)

    def listing(self, crawl: Crawl, view: View, total: int | None = None) -> Listing:
        """Call `prepare` first. Given the `total`, a late page is read from the end."""
        if view.sort and view.sort.removeprefix("-") not in self.sortable:
            wrong = view.sort.removeprefix("-")
            raise UsageError(f"Cannot sort by '{wrong}': {suggest(wrong, self.sortable)}")
        if_empty = f"No row contains '{view.containing}'." if view.containing else self.if_empty
        return Listing(self.names, self._entries(crawl, view, total), self.brief, if_empty)

    def count(self, crawl: Crawl, containing: str = "") -> int:
        source, parameters = self._source(containing)
        sql = self.count_sql if self.count_sql and not containing else None
        return int(crawl.db.value(sql or f"SELECT count(*) FROM {source}", *parameters) or 0)

    def _entries(self, crawl: Crawl, view: View, total: int | None) -> Iterator[Entry]:
        selected = {name: sql for name, sql in self.columns.items() if sql}
        flags = [name for name in _FLAGS if name in selected]
        for row in self._rows(crawl, ", ".join(selected.values()), view, total):
            entry = dict(zip(selected, row, strict=True))
            for name in flags:
                entry[name] = bool(entry[name])
            if self.complete:
                self.complete(crawl, entry, view)
            yield entry

    def _rows(self, crawl: Crawl, columns: str, view: View, total: int | None) -> Iterable[Row]:
        source, parameters = self._source(view.containing)

        def read(test: str, offset: int, limit: int, backwards: bool = False) -> Iterator[Row]:
            return crawl.db.rows(
                f"SELECT {columns} FROM {source} AND {test}"
                f" ORDER BY {self._order(view.sort, backwards)} LIMIT {limit} OFFSET {offset}",
                *parameters,
            )

        offset = min(view.offset, NO_LIMIT)
        limit = NO_LIMIT if view.limit is None else min(view.limit, NO_LIMIT)
        if self.stretches and not view.sort:
            # Where a filter's nth row is, only reading can tell.
            sought, skipped = (0, offset) if view.containing else (offset, 0)
            stretches = self.stretches(crawl, sought, view.containing)
            parts = (read(test, skip, NO_LIMIT) for test, skip in stretches)
            return islice(chain.from_iterable(parts), skipped, min(skipped + limit, NO_LIMIT))
        if view.limit and total and total // 2 < offset:
            rest = max(0, total - offset)
            return list(read("true", max(0, rest - limit), min(limit, rest), backwards=True))[::-1]
        return read("true", offset, limit)

    def _source(self, containing: str) -> tuple[str, list[str]]:
        if not containing:
            return self.source, []
        tests = " OR ".join(
            f"{{contains:CAST({self.columns[each]} AS TEXT)}}" if each in self.columns else each
            for each in self.filtered
        )
        patterns = [like(each) for each in spellings_of(containing)]
        parameters = [pattern for pattern in patterns for _ in self.filtered]
        return f"{self.source} AND ({' OR '.join([tests] * len(patterns))})", parameters

    def _order(self, sort: str, backwards: bool) -> str:
        terms = [
            (each.removeprefix("-"), each.startswith("-") != backwards, "") for each in self.order
        ]
        if sort:
            nulls = " NULLS FIRST" if backwards else " NULLS LAST"
            column = self.columns[sort.removeprefix("-")] or ""
            terms.insert(0, (column, sort.startswith("-") != backwards, nulls))
        return ", ".join(f"{sql}{' DESC' * descending}{nulls}" for sql, descending, nulls in terms)
