"""What a crawl keeps of a page or a style sheet."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from sitespider import limits
from sitespider.items import Link
from sitespider.parse.facts import PageFacts
from sitespider.parse.hrefs import Href, LinkResolver
from sitespider.policy.actions import Cue


@dataclass(slots=True)
class Page:
    """A parsed page. Its hrefs are as written, and `links` resolves them against `base`."""

    base: str
    encoding: str = "utf-8"
    hrefs: list[Href] = field(default_factory=list)
    # What a `#fragment` can name. None where the page was not read to its end.
    anchors: list[str] | None = None
    title: str | None = None
    facts: PageFacts = field(default_factory=PageFacts)
    # The URL and text of each link whose element says that it acts, and how it says so.
    cues: list[tuple[str, str, Cue]] = field(default_factory=list)
    too_many_links: bool = False

    def set_hrefs(self, hrefs: Iterable[Href], source_size: int) -> None:
        """Keep the distinct hrefs, as far as the limits for a source of this many bytes allow."""
        distinct = list(dict.fromkeys(hrefs))
        self.hrefs = distinct[: limits.LINKS_PER_PAGE]
        room = min(limits.MiB + limits.LINK_EXPANSION * source_size, limits.LINK_EXPANSION_SIZE)
        # Each relative link repeats the base, so a long base can turn a small page into gigabytes.
        if len(self.base) * len(self.hrefs) > room:
            del self.hrefs[self._count_fitting(room) :]
        self.too_many_links = len(self.hrefs) < len(distinct)

    def _count_fitting(self, room: int) -> int:
        """Count the first hrefs to whose distinct URLs resolving adds at most `room` characters."""
        make, seen = self.resolver(), set()
        for count, href in enumerate(self.hrefs):
            if (link := make(href)) and link.url not in seen:
                seen.add(link.url)
                room -= len(link.url) - len(href[0])
                if room < 0:
                    return count
        return len(self.hrefs)

    def resolver(self) -> LinkResolver:
        return LinkResolver(self.base, self.encoding)

    def resolve(self, href: str) -> str | None:
        link = self.resolver()((href, "link", "", ""))
        return link.url if link else None

    def links(self) -> list[Link]:
        return self.resolver().all(self.hrefs)
