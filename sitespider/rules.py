"""Splitting a spider's rules into links that are followed in bulk, and rules that make requests."""

from collections.abc import Sequence
from typing import cast

import scrapy.link
from scrapy.http import Response
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import Rule

from sitespider.items import Link
from sitespider.linkextractors import SiteLinkExtractor


class RuleSet:
    """Sorts a spider's rules by whether they need a `Request` for each link.

    One that does nothing but follow a `SiteLinkExtractor` is followed in bulk: the writer queues
    its new links itself.
    """

    def __init__(self, rules: Sequence[Rule]) -> None:
        # What `CrawlSpider` runs. A stored request names its rule by position in this list.
        self.request_rules: list[Rule] = []
        self.makes_requests = False
        self._extractors: list[SiteLinkExtractor] = []
        self._catch_all_positions: set[int] = set()
        referenced = {name for rule in rules for name in rule.from_rules or ()}
        for rule in rules:
            self._add(rule, is_referenced=rule.name in referenced)
        self.follows_all = any(extractor.takes_all for extractor in self._extractors)

    @property
    def maps_site(self) -> bool:
        """Whether every link is followed, in bulk or by a request."""
        return self.follows_all or bool(self._catch_all_positions)

    @property
    def follows_any(self) -> bool:
        """Whether any links are followed in bulk."""
        return bool(self._extractors)

    def followed(self, links: Sequence[Link]) -> set[str]:
        """Give the URLs, among a page's links, that are followed in bulk."""
        return {link.url for extractor in self._extractors for link in extractor.select(links)}

    def is_catch_all(self, position: object) -> bool:
        """Whether this rule of `request_rules` follows every link of the site."""
        return position in self._catch_all_positions

    def _add(self, rule: Rule, *, is_referenced: bool) -> None:
        extractor = cast(object, rule.link_extractor)
        plain = vars(Rule(rule.link_extractor, follow=True))
        extras = {name for name, value in vars(rule).items() if value != plain[name]}
        is_ours = type(extractor) is SiteLinkExtractor
        takes_all = is_ours and cast(SiteLinkExtractor, extractor).takes_all
        if (is_ours and not extras) or (takes_all and extras == {"name"} and not is_referenced):
            self._extractors.append(cast(SiteLinkExtractor, extractor))
            if extras:  # It keeps its position, since stored requests may name a later rule.
                self.request_rules.append(Rule(cast(LinkExtractor, _NoLinks())))
            return
        if takes_all and extras <= {"name", "callback", "cb_kwargs", "errback"}:
            self._catch_all_positions.add(len(self.request_rules))
        self.request_rules.append(rule)
        self.makes_requests = True


class _NoLinks:
    def extract_links(self, response: Response) -> list[scrapy.link.Link]:
        return []
