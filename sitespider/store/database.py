"""What the rest of the store needs from a database. Each engine's differences live behind it.

SQL is written once, with `?` for parameters and `{name}` or `{name:argument}` for the few
phrases that engines spell differently.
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
    """A transaction that was under way may or may not have been committed."""


class Batch(NamedTuple):
    """Rows that a statement reads as the table `batch`. `columns` is like `id int, url text`.

    One statement for many rows costs one round trip, and lets the database join them.
    """

    columns: str
    rows: Sequence[Row]


class Term(NamedTuple):
    """Words that a search wants side by side. With `is_prefix`, the last may go on."""

    words: Sequence[str]
    is_prefix: bool
    is_excluded: bool


def names_in(columns: str) -> list[str]:
    """Of columns written as for a `Batch`."""
    return [column.split()[0] for column in columns.split(",")]


def id_batch(ids: Sequence[int] | set[int]) -> Batch:
    return Batch("id int", [(each,) for each in ids])


class Database(ABC):
    macros: ClassVar[dict[str, str]]
    # How to open it again, and how to name it to people.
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
        """All rows of `SELECT columns FROM source`, in one step and in no particular order."""

    @abstractmethod
    def transaction(self) -> AbstractContextManager[None]:
        """Write as the only writer."""

    @abstractmethod
    def snapshot(self) -> AbstractContextManager[None]:
        """Keep long reads from seeing what is written meanwhile."""

    @abstractmethod
    def word_query(self, terms: Sequence[Term]) -> str:
        """The parameter for the phrases `has_words` and `ranked`."""

    @abstractmethod
    def tables(self) -> set[str]: ...

    @abstractmethod
    def prepare_for_writing(self) -> None:
        """Called only once the database is known to be empty or a crawl."""

    @abstractmethod
    def make_room(self) -> None:
        """Called in the transaction that lays out a new crawl."""

    @abstractmethod
    def make_private(self) -> None:
        """Let nobody but its owner read it."""

    @abstractmethod
    def now(self) -> float:
        """The time on the one clock that all workers share."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def destroy(self) -> None:
        """Close the database and remove it."""

    def destroy_if_empty(self) -> None:
        if not self.tables():
            self.destroy()

    def row(self, sql: str, *parameters: object) -> Row | None:
        found = list(self.rows(sql, *parameters))
        return found[0] if found else None

    def value(self, sql: str, *parameters: object) -> Any:
        row = self.row(sql, *parameters)
        return row[0] if row else None

    @classmethod
    @lru_cache(512)
    def render_sql(cls, sql: str) -> str:
        return _MACRO.sub(lambda m: cls.macros[m[1]].format(*m[2].split(":")[1:]), sql)
