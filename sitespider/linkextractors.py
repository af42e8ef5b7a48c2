"""A link extractor for `Rule`s that reads the crawl's one parse of a page."""

import re
from collections.abc import Iterable
from typing import Any

import scrapy.link
from scrapy.http import Response
from scrapy.utils.misc import arg_to_iter

from sitespider.frontier.task import Task
from sitespider.integration import meta
from sitespider.integration.responses import document_of
from sitespider.items import PAGE_KINDS, Link
from sitespider.parse.html import read_page
from sitespider.parse.page import Page
from sitespider.policy.admission import Role
from sitespider.policy.regexes import UserRegexes
from sitespider.policy.scope import Domains

_Patterns = str | re.Pattern[str] | Iterable[str | re.Pattern[str]]


def _page_of(response: Response, task: Task | None) -> Page:
    if task and task.result and task.result.body is response.body and (page := task.result.parse()):
        return page
    return read_page(document_of(response))


def _compiled(patterns: Any, argument: str) -> UserRegexes:
    return UserRegexes(arg_to_iter(patterns), f"a rule's {argument}")


class SiteLinkExtractor:
    """Like Scrapy's `LinkExtractor`, but it finds links as a browser does, and far sooner.

    It gives only links within the crawled site: the start URL's host and `allowed_domains`.
    """

    def __init__(
        self,
        allow: _Patterns = (),
        deny: _Patterns = (),
        allow_domains: str | Iterable[str] = (),
        deny_domains: str | Iterable[str] = (),
        restrict_text: _Patterns = (),
    ) -> None:
        self._allow = _compiled(allow, "allow")
        self._deny = _compiled(deny, "deny")
        self._text = _compiled(restrict_text, "restrict_text")
        self._allow_domains = Domains(arg_to_iter(allow_domains))
        self._deny_domains = Domains(arg_to_iter(deny_domains))

    @property
    def takes_all(self) -> bool:
        return not any(vars(self).values())

    def extract_links(self, response: Response) -> list[scrapy.link.Link]:
        task = response.request.meta.get(meta.TASK) if response.request else None
        # The start URL may have landed on a host that is not yet known to be the site's.
        site = task.host.site if task and task.claim.role != Role.START else None
        links = self.select(_page_of(response, task).links())
        distinct = {link.url: link for link in reversed(links)}
        return [
            scrapy.link.Link(link.url, link.text, link.fragment, "nofollow" in link.rel.split())
            for link in reversed(distinct.values())
            if site is None or site.contains(link.url)
        ]

    def select(self, links: Iterable[Link]) -> list[Link]:
        return [
            link
            for link in links
            if link.kind in PAGE_KINDS
            and link.valid
            and self.matches(link.url)
            and (not self._text or self._text.search(link.text))
        ]

    def matches(self, url: str) -> bool:
        if self._allow_domains and url not in self._allow_domains:
            return False
        if self._deny_domains and url in self._deny_domains:
            return False
        return (not self._allow or self._allow.search(url)) and not self._deny.search(url)
