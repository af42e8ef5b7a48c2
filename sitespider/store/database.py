"""The interface to a database, which hides the differences between SQLite and PostgreSQL.

SQL is written once, with `?` for parameters and a macro wherever the engines differ. A macro is
written `{name}` or `{name:argument:argument}`. `Database.render_sql` expands it from the `MACROS`
of `sqlite_dialect` or `postgres_dialect`, and both must define each of these:

Column types and indexes
    {id}                    The type of an integer primary key whose values the caller assigns.
    {serial}                The type of an integer primary key that the database assigns.
    {bytes}                 The type of a binary column.
    {index_of_long_text:TABLE:COLUMN}
                            Follows CREATE: an index for equality on text of any length. It is
                            unique only in SQLite.

Text. Both ignore case, in SQLite only that of ASCII letters.
    {contains:TEXT}         True if TEXT matches the LIKE pattern in the next parameter, in which
                            a backslash escapes. The caller adds the `%` signs.
    {ends_with:TEXT:SUFFIX} True if TEXT ends in the literal SUFFIX.

Arrays of link ids, stored as JSON text as in `pages.links`
    {ids_in:ARRAY}          A table with a row for each id: `value` is the id, and `key` sorts by
                            position (from 0 in SQLite, from 1 in PostgreSQL).
    {create_link_sets:TABLE}
                            Creates an inverted index from link ids to pages: (`rowid`, `links`).
    {set_up_link_sets:TABLE}
                            Tunes or indexes that table. Run once, after creating it.
    {link_set:ARRAY}        ARRAY as a value for that table's `links`.
    {has_link:ALIAS:TABLE:ID}
                            True if the row of TABLE, joined as ALIAS, includes the link ID.

Full-text search. A query parameter comes from `Database.word_query`.
    {create_words:TABLE}    Creates a full-text index of titles and bodies, keyed by `rowid`.
    {set_up_words:TABLE}    Tunes or indexes that table. Run once, after creating it.
    {add_words:TABLE}       Inserts one page. The parameters are its rowid, title and body.
    {has_words:TABLE}       True if a row matches the query in the next parameter.
    {ranked:TABLE}          Selects `rowid` and `rank` of the rows that match the query in the next
                            parameter, the best first.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple

from sitespider.errors import CrawlError

Row = Sequence[Any]

_MACRO = re.compile(r"\{([a-z_]+)((?::[^{}:]+)*)\}")


class ConnectionLostError(CrawlError):
    """The connection broke. An open transaction may or may not have been committed."""


class Batch(NamedTuple):
    """Rows that a statement reads as the table `batch`. `columns` is like `id int, url text`.

    One statement for many rows costs one round trip, and lets the database join them.
    """

    columns: str
    rows: Sequence[Row]


class SearchTerm(NamedTuple):
    """A word or phrase of a search query. With `is_prefix`, its last word is a prefix."""

    words: Sequence[str]
    is_prefix: bool
    is_excluded: bool


def column_names(columns: str) -> list[str]:
    """Return the names in a list of columns such as `id int, url text`."""
    return [column.split()[0] for column in columns.split(",")]


def id_batch(ids: Sequence[int] | set[int]) -> Batch:
    return Batch("id int", [(each,) for each in ids])


class Database(ABC):
    """A connection to one crawl's database. Engine errors are raised as CrawlError."""

    macros: ClassVar[dict[str, str]]
    # `location` reopens the database and may hold a password. `name` is safe to show.
    location: str
    name: str

    @abstractmethod
    def run(self, sql: str, *parameters: object, batch: Batch | None = None) -> None:
        """Run a statement that returns nothing."""

    @abstractmethod
    def rows(self, sql: str, *parameters: object) -> Iterator[Row]:
        """Stream a query's rows."""

    @abstractmethod
    def fetch(
        self, columns: str, source: str, *parameters: object, batch: Batch | None = None
    ) -> list[Row]:
        """Return all rows of `SELECT columns FROM source` at once, in no particular order."""

    @abstractmethod
    def transaction(self) -> AbstractContextManager[None]:
        """Open a write transaction, which excludes all other writers."""

    @abstractmethod
    def snapshot(self) -> AbstractContextManager[None]:
        """Open a context in which a long read does not see concurrent writes."""

    @abstractmethod
    def word_query(self, terms: Sequence[SearchTerm]) -> str:
        """Return the query parameter for the macros `has_words` and `ranked`."""

    @abstractmethod
    def tables(self) -> set[str]: ...

    @abstractmethod
    def prepare_for_writing(self, *, small_statements: bool = False) -> None:
        """Set the connection up for writing. Call only if the database is empty or a crawl.

        `small_statements` promises that no statement sorts or changes a whole table.
        """

    @abstractmethod
    def create_namespace(self) -> None:
        """Create the namespace for a new crawl's tables, in the transaction that creates them."""

    @abstractmethod
    def make_private(self) -> None:
        """Make the database readable only by its owner."""

    @abstractmethod
    def now(self) -> float:
        """Return the time in seconds, on a clock that all workers share."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def destroy(self) -> None:
        """Close the database and remove it."""

    def destroy_if_empty(self) -> None:
        if not self.tables():
            self.destroy()

    def row(self, sql: str, *parameters: object) -> Row | None:
        """Return a query's first row, or None."""
        found = list(self.rows(sql, *parameters))
        return found[0] if found else None

    def value(self, sql: str, *parameters: object) -> Any:
        """Return the first column of a query's first row, or None."""
        row = self.row(sql, *parameters)
        return row[0] if row else None

    @classmethod
    @lru_cache(512)
    def render_sql(cls, sql: str) -> str:
        """Expand the macros in a statement for this engine."""

        def expand(macro: re.Match[str]) -> str:
            name, arguments = macro[1], macro[2].split(":")[1:]
            return cls.macros[name].format(*arguments)

        return _MACRO.sub(expand, sql)
