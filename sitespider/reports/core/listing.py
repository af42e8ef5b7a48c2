"""Rows with named columns: the one shape in which every answer reaches every front end."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

Entry = dict[str, Any]

_HELD = 10_000


class Several(list[str]):
    """The first few of `total` values, or all of them.

    A footer's link is on every page, so of very many values only the first are held.
    """

    def __init__(self, values: Iterable[str], total: int | None = None) -> None:
        self._rest = iter(values)
        super().__init__(self._rest if total is None else islice(self._rest, _HELD))
        self.total = len(self) if total is None else total

    @property
    def more(self) -> int:
        return max(0, self.total - len(self))

    def whole(self) -> Iterator[str]:
        """With those that are not held, which can be read once, while the crawl is open."""
        return chain(self, self._rest)


@dataclass(frozen=True)
class Listing:
    columns: Sequence[str]
    entries: Iterable[Entry]
    # The columns that are worth a terminal's width. None means all.
    brief: Sequence[str] | None = None
    if_empty: str = "Nothing found."

    @property
    def shown(self) -> Sequence[str]:
        return self.brief or self.columns
