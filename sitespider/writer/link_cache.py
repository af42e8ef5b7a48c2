"""Telling the links that are stored already from the rest, so that a menu is recorded once."""

import sys
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field

from sitespider.items import Link
from sitespider.parse.hrefs import LinkMaker, Places
from sitespider.parse.page import Page
from sitespider.store.previous import PreviousCrawl

# A link's id, and the level of the nearest page that has offered it in full. The same link on a
# page that is no nearer changes nothing.
Known = tuple[int, int]

_MOST = 200_000
# A key's hash is a tenth of its size. With 64 bits, a crawl of a million pages has one chance in
# a million of a clash.
_shrink: Callable[[Hashable], Hashable] = hash if sys.maxsize > 2**32 else lambda key: key


@dataclass(slots=True)
class Sifted:
    """One page's links. `news` are those that need a closer look, by their position."""

    keys: Sequence[Hashable]
    known: list[Known | None]
    news: dict[int, Link] = field(default_factory=dict)

    def to_look_at(self, level: int) -> list[int]:
        return [n for n, seen in enumerate(self.known) if seen is None or seen[1] > level]

    def ids(self) -> list[int]:
        return list({seen[0]: None for seen in self.known if seen})


class LinkCache:
    """It is bounded. A link's key comes from `LinkMaker`, or is its id in an earlier crawl."""

    def __init__(self) -> None:
        self._places = Places()
        self._known: dict[Hashable, Known] = {}

    def clear(self) -> None:
        self._known.clear()

    def sift(self, page: Page, level: int) -> Sifted:
        make = LinkMaker(page.base, page.encoding, self._places)
        sifted = self._look_up(make.keys(page.hrefs))
        for position in sifted.to_look_at(level):
            if link := make(page.hrefs[position]):
                sifted.news[position] = link
        return sifted

    def sift_copies(
        self, earlier: PreviousCrawl, pages: Sequence[tuple[Sequence[int], int]]
    ) -> list[Sifted]:
        """For each unchanged page's link ids in the earlier crawl, and its level."""
        found = [self._look_up(ids) for ids, _ in pages]
        wanted = [
            {position: ids[position] for position in sifted.to_look_at(level)}
            for sifted, (ids, level) in zip(found, pages, strict=True)
        ]
        links = earlier.links({each for ids in wanted for each in ids.values()})
        for sifted, ids in zip(found, wanted, strict=True):
            sifted.news = {position: links[each] for position, each in ids.items()}
        return found

    def learn(self, sifted: Sifted, news: Iterable[Known]) -> None:
        if len(self._known) > _MOST:
            self.clear()
        for position, known in zip(sifted.news, news, strict=True):
            sifted.known[position] = self._known[sifted.keys[position]] = known

    def _look_up(self, keys: Iterable[Hashable]) -> Sifted:
        shrunk = list(map(_shrink, keys))
        return Sifted(shrunk, list(map(self._known.get, shrunk)))
