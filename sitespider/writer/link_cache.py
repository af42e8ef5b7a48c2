"""Deduplicating links before they reach the database, so that a site's menu is recorded once."""

import sys
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import repeat

from sitespider.items import Link
from sitespider.parse.hrefs import HrefCache, LinkResolver
from sitespider.parse.page import Page
from sitespider.store.previous import PreviousCrawl

# A cache entry is one integer, to save memory. Its low bits are the link's id. The rest is the
# distance of the nearest page from which the link gave its target all that it can. The same link
# on a page that is no nearer changes nothing.
_ID_BITS = 44
_ID_MASK = 2**_ID_BITS - 1
_MISSING = 2**128

# Just under a size at which a dict's table grows.
_MAX_LINKS = 160_000
# A key's hash is a tenth of its size. With 64 bits, a crawl of a million pages has one chance in
# a million of a clash.
_shrink: Callable[[Hashable], Hashable] = hash if sys.maxsize > 2**32 else lambda key: key


@dataclass(slots=True)
class PageLinks:
    """One page's links: for each a cache key and an entry, and the new ones by position."""

    keys: Sequence[Hashable]
    entries: list[int]
    new: dict[int, Link] = field(default_factory=dict)

    def positions_to_offer(self, distance: int) -> list[int]:
        limit = distance << _ID_BITS | _ID_MASK
        return [position for position, entry in enumerate(self.entries) if entry > limit]

    def ids(self) -> dict[int, None]:
        """Give the distinct ids, in order."""
        return {entry & _ID_MASK: None for entry in self.entries if entry is not _MISSING}


class LinkCache:
    """A bounded cache of stored links, by `LinkResolver`'s key or by id in the previous crawl."""

    def __init__(self) -> None:
        self._hrefs = HrefCache()
        self._entries: dict[Hashable, int] = {}

    def clear(self) -> None:
        self._entries.clear()

    def split_known(self, page: Page, part: slice, distance: int) -> PageLinks:
        """Resolve only the links in this part of the page that are new, or new at this distance."""
        make = LinkResolver(page.base, page.encoding, self._hrefs)
        hrefs = page.hrefs[part]
        links = self._look_up(make.keys(hrefs))
        for position in links.positions_to_offer(distance):
            if link := make(hrefs[position]):
                links.new[position] = link
        return links

    def split_known_copies(
        self, previous: PreviousCrawl, pages: Sequence[tuple[Sequence[int], int]]
    ) -> list[PageLinks]:
        """Do the same for unchanged pages: each is its previous link ids, and its distance."""
        found = [self._look_up(ids) for ids, _ in pages]
        wanted = [
            {position: ids[position] for position in links.positions_to_offer(distance)}
            for links, (ids, distance) in zip(found, pages, strict=True)
        ]
        by_id = previous.links({link_id for ids in wanted for link_id in ids.values()})
        for links, ids in zip(found, wanted, strict=True):
            links.new = {position: by_id[link_id] for position, link_id in ids.items()}
        return found

    def add(self, links: PageLinks, entries: Iterable[tuple[int, int]]) -> None:
        """Cache an (id, distance) for each of the page's new links."""
        if len(self._entries) > _MAX_LINKS:
            self.clear()
        for position, (link_id, distance) in zip(links.new, entries, strict=True):
            entry = distance << _ID_BITS | link_id
            links.entries[position] = self._entries[links.keys[position]] = entry

    def _look_up(self, keys: Iterable[Hashable]) -> PageLinks:
        shrunk = list(map(_shrink, keys))
        return PageLinks(shrunk, list(map(self._entries.get, shrunk, repeat(_MISSING))))
