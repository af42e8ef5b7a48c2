"""Rows with named columns: the form in which every result reaches every front end."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

# One row of a listing, by column name.
Entry = dict[str, Any]

_MAX_IN_MEMORY = 10_000


class ValueList(list[str]):
    """A cell with several values, of which only the first may be in memory.

    A link in a footer is on every page, so the list of its pages can be huge. `total` is the
    length of the whole list. Without `total`, all of `values` are read.
    """

    def __init__(self, values: Iterable[str], total: int | None = None) -> None:
        self._rest = iter(values)
        super().__init__(self._rest if total is None else islice(self._rest, _MAX_IN_MEMORY))
        self.total = len(self) if total is None else total

    @property
    def omitted(self) -> int:
        """How many values are not in the list."""
        return max(0, self.total - len(self))

    def all_values(self) -> Iterator[str]:
        """Yield the values in memory, then the rest. Works once, while the crawl is open."""
        return chain(self, self._rest)


def omitted_line(cell: object) -> list[str]:
    """Return the line that ends a shortened cell, or no line if the cell is complete."""
    return [f"and {cell.omitted:,} more"] if isinstance(cell, ValueList) and cell.omitted else []


@dataclass(frozen=True)
class Listing:
    """A table of results. `entries` may be a stream that can be read only once."""

    columns: Sequence[str]
    entries: Iterable[Entry]
    # The columns that a table for people shows. None means all.
    main_columns: Sequence[str] | None = None
    # What to say if there are no entries.
    if_empty: str = "Nothing found."

    @property
    def shown_columns(self) -> Sequence[str]:
        return self.main_columns or self.columns
