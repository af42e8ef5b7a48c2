"""What a crawl keeps of a page or a style sheet."""

from dataclasses import dataclass, field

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

    def resolver(self) -> LinkResolver:
        return LinkResolver(self.base, self.encoding)

    def resolve(self, href: str) -> str | None:
        link = self.resolver()((href, "link", "", ""))
        return link.url if link else None

    def links(self) -> list[Link]:
        return self.resolver().all(self.hrefs)
