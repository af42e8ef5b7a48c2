"""Scrapy's own redirect middlewares, for requests whose redirects are followed as in Scrapy."""

from contextlib import suppress
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.redirect import MetaRefreshMiddleware, RedirectMiddleware
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from sitespider.integration import components, meta


class Redirects:
    """Holds the two that the settings enable. Make it before the spider opens."""

    def __init__(self, crawler: Crawler, *, is_plain: bool) -> None:
        self._followers: list[Any] = []
        kinds = {
            components.REDIRECT: RedirectMiddleware,
            components.META_REFRESH: MetaRefreshMiddleware,
        }
        for path, kind in kinds.items():
            if not components.is_disabled(crawler.settings, path):
                with suppress(NotConfigured):
                    # `from_crawler` warns if there is no `RefererMiddleware`.
                    follower = kind(crawler.settings) if is_plain else kind.from_crawler(crawler)
                    follower.crawler = crawler
                    self._followers.append(follower)

    def follow(self, request: Request, response: Response) -> Request | None:
        """Make the request for the next hop, if any. Raises IgnoreRequest after too many."""
        for follower in self._followers:
            if isinstance(follower, MetaRefreshMiddleware) and meta.BODY_LIMIT in request.meta:
                continue  # To the crawl, a refresh is a link.
            if isinstance(hop := follower.process_response(request, response), Request):
                return hop
        return None
