"""`Report`, which declares a report and runs its query, and `View`, which selects its rows."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, Literal, NamedTuple, get_args

from sitespider.errors import UsageError, suggest
from sitespider.reports.core.derived_tables import DerivedTable, SnapshotTable
from sitespider.reports.core.listing import Entry, Listing
from sitespider.reports.core.sql import NO_LIMIT, like_pattern, text_variants
from sitespider.store.crawl import Crawl, Source
from sitespider.store.database import Row
from sitespider.text import counted

Severity = Literal["error", "warning", "note"]
# The most serious first.
SEVERITIES: tuple[Severity, ...] = get_args(Severity)

# SQLite has no boolean type, so these columns are converted.
_BOOLEAN_COLUMNS = ("internal",)


@dataclass(frozen=True)
class View:
    """The rows that a caller wants from a report: a filter, a sort order and a range."""

    containing: str = ""
    # A column's name, with a leading `-` for descending order.
    sort: str = ""
    offset: int = 0
    limit: int | None = None
    # The most values to put in a cell that holds a list. None means all.
    max_cell_values: int | None = None


class Chunk(NamedTuple):
    """A part of a report's rows: those that meet an SQL condition, less the first `skip`."""

    condition: str
    skip: int = 0


@dataclass(frozen=True, kw_only=True)
class HtmlSection:
    """How a report appears in `export html`."""

    # Sections are sorted by this number.
    order: int
    # By default, the report's main columns.
    columns: Sequence[str] = ()
    # If set, the section is left out for crawls of any other source.
    only_for_source: Source | None = None


@dataclass(frozen=True, kw_only=True)
class Report:
    """The declaration of a report: one SQL query that can be filtered, sorted and paged."""

    # What the command line and the API call it.
    name: str
    # What people see it called, everywhere. For findings, a plural noun such as "Broken links".
    title: str
    # One line for `--help` and the dashboard.
    about: str
    # What to say if there are no rows.
    if_empty: str

    # How serious a row is. This colours the report on the dashboard and in the HTML export.
    severity: Severity = "note"
    # An SQL condition. If it is set and no row meets it, the severity is only "warning".
    warning_unless: str | None = None
    # What the rows mean and what to do about them, for a reader who is not a developer.
    advice: str = ""
    # If set, the dashboard's overview counts the rows in a tile with this caption.
    tile_caption: str | None = None
    # If set, the HTML export has a section with the title, the advice and the rows.
    html_section: HtmlSection | None = None

    # Each column's SQL, or None if `fill_entry` sets it. Names that begin with `_` are not shown.
    columns: Mapping[str, str | None]
    # The columns that a table for people shows. None means all.
    main_columns: Sequence[str] | None = None
    # What follows FROM. It must end in a WHERE clause, so that conditions can be added.
    source: str
    # SQL expressions, with a leading `-` for descending order.
    order: Sequence[str]
    # What `--filter` searches: column names, or SQL conditions that use the macro `contains` once.
    filter_columns: Sequence[str]
    # The derived tables that the query or `fill_entry` reads.
    needs: Sequence[DerivedTable] = ()
    # Sets the columns that have no SQL. It runs only for the rows that are shown.
    fill_entry: Callable[[Crawl, Entry, View], None] | None = None
    # Like `fill_entry`, for work that is best done on many rows together.
    fill_entries: Callable[[Crawl, Iterator[Entry], View], Iterator[Entry]] | None = None
    # A faster query for the number of rows, when there is no filter.
    count_sql: str | None = None
    # For millions of rows, where OFFSET and filters are slow. Given an offset and a filter's text,
    # it yields the chunks that are worth reading, in order.
    chunks: Callable[[Crawl, int, str], Iterator[Chunk]] | None = None

    @classmethod
    def from_table(cls, table: SnapshotTable, **fields: Any) -> Report:
        """Declare a report that lists a derived table's rows. `fields` override the defaults."""
        types = dict(column.split() for column in table.columns.split(","))
        defaults: dict[str, Any] = {
            "columns": {column: f'"{column}"' for column in types},
            "source": f"{table.name} WHERE true",
            "order": ("place",),
            "filter_columns": [column for column, kind in types.items() if kind == "text"],
            "needs": (table,),
        }
        return cls(**defaults | fields)

    @property
    def column_names(self) -> list[str]:
        return [name for name in self.columns if not name.startswith("_")]

    @property
    def sortable(self) -> list[str]:
        return [name for name in self.column_names if self.columns[name]]

    @property
    def is_chunked(self) -> bool:
        """Whether there are so many rows that sorting them, or counting matches, takes seconds."""
        return self.chunks is not None

    def prepare(self, crawl: Crawl) -> None:
        """Build or update the derived tables that the report needs."""
        for table in self.needs:
            table.refresh(crawl)

    def is_prepared(self, crawl: Crawl) -> bool:
        """Return whether the report can be read now, even if its tables lag behind the crawl."""
        return all(table.exists(crawl) for table in self.needs)

    def listing(self, crawl: Crawl, view: View, total: int | None = None) -> Listing:
        """Return the rows that `view` selects. Call `prepare` first.

        If the `total` number of rows is given, a page in the second half is read from the end.
        """
        sort_column = view.sort.removeprefix("-")
        if view.sort and sort_column not in self.sortable:
            advice = suggest(sort_column, self.sortable)
            raise UsageError(f"Cannot sort by '{sort_column}': {advice}")
        if_empty = f"No row contains '{view.containing}'." if view.containing else self.if_empty
        entries = self._entries(crawl, view, total)
        if self.fill_entries:
            entries = self.fill_entries(crawl, entries, view)
        return Listing(self.column_names, entries, self.main_columns, if_empty)

    def count(self, crawl: Crawl, containing: str = "") -> int:
        """Count the rows that match a filter, or all rows. Call `prepare` first."""
        if self.count_sql and not containing:
            return int(crawl.db.value(self.count_sql) or 0)
        source, parameters = self._filtered_source(containing)
        return int(crawl.db.value(f"SELECT count(*) FROM {source}", *parameters))

    def severity_in(self, crawl: Crawl) -> Severity:
        """Return the severity of this crawl's rows. Call `prepare` first."""
        if self.warning_unless is None:
            return self.severity
        is_met = crawl.db.row(f"SELECT 1 FROM {self.source} AND {self.warning_unless} LIMIT 1")
        return self.severity if is_met else "warning"

    def describe_count(self, count: int) -> str:
        """Return a count of findings in the title's words, such as "1 broken link"."""
        plural = self.title[0].lower() + self.title[1:]
        return counted(count, plural.removesuffix("s"), plural)

    def _entries(self, crawl: Crawl, view: View, total: int | None) -> Iterator[Entry]:
        selected = {name: sql for name, sql in self.columns.items() if sql}
        booleans = [name for name in _BOOLEAN_COLUMNS if name in selected]
        for row in self._rows(crawl, ", ".join(selected.values()), view, total):
            entry = dict(zip(selected, row, strict=True))
            for name in booleans:
                entry[name] = bool(entry[name])
            if self.fill_entry:
                self.fill_entry(crawl, entry, view)
            yield entry

    def _rows(self, crawl: Crawl, columns: str, view: View, total: int | None) -> Iterable[Row]:
        source, parameters = self._filtered_source(view.containing)

        def read(
            offset: int, limit: int, condition: str = "true", *, backwards: bool = False
        ) -> Iterator[Row]:
            return crawl.db.rows(
                f"SELECT {columns} FROM {source} AND {condition}"
                f" ORDER BY {self._order_by(view.sort, backwards)} LIMIT {limit} OFFSET {offset}",
                *parameters,
            )

        offset = min(view.offset, NO_LIMIT)
        limit = NO_LIMIT if view.limit is None else min(view.limit, NO_LIMIT)
        if self.chunks and not view.sort:
            # With a filter, the only way to find the nth match is to read the ones before it.
            seek_to, skip = (0, offset) if view.containing else (offset, 0)
            chunks = self.chunks(crawl, seek_to, view.containing)
            rows = chain.from_iterable(read(c.skip, NO_LIMIT, c.condition) for c in chunks)
            return islice(rows, skip, min(skip + limit, NO_LIMIT))
        if view.limit and total and offset > total // 2:
            remaining = max(0, total - offset)
            rows_backwards = read(max(0, remaining - limit), min(limit, remaining), backwards=True)
            return reversed(list(rows_backwards))
        return read(offset, limit)

    def _filtered_source(self, containing: str) -> tuple[str, list[str]]:
        """Return `source` with the filter's conditions added, and their parameters."""
        if not containing:
            return self.source, []
        any_column = " OR ".join(
            f"{{contains:CAST({self.columns[each]} AS TEXT)}}" if each in self.columns else each
            for each in self.filter_columns
        )
        patterns = [like_pattern(variant) for variant in text_variants(containing)]
        any_variant = " OR ".join(any_column for _ in patterns)
        parameters = [pattern for pattern in patterns for _ in self.filter_columns]
        return f"{self.source} AND ({any_variant})", parameters

    def _order_by(self, sort: str, backwards: bool) -> str:
        def direction(term: str) -> str:
            is_descending = term.startswith("-")
            return "ASC" if is_descending == backwards else "DESC"

        terms = [f"{term.removeprefix('-')} {direction(term)}" for term in self.order]
        if sort:
            nulls = "NULLS FIRST" if backwards else "NULLS LAST"
            terms.insert(0, f"{self.columns[sort.removeprefix('-')]} {direction(sort)} {nulls}")
        return ", ".join(terms)
