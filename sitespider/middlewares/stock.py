"""Three of Scrapy's middlewares, each with one small change."""

from typing import Self

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares import httpproxy, useragent
from scrapy.http import Response
from scrapy.spidermiddlewares import depth

from sitespider.integration.environment import proxies


class UserAgentMiddleware(useragent.UserAgentMiddleware):
    """Follows `USER_AGENT` alone. The spider's `user_agent` is our option, which sets that."""

    def spider_opened(self, spider: Spider) -> None:
        pass


class HttpProxyMiddleware(httpproxy.HttpProxyMiddleware):
    """Reads the environment as curl does: with `ALL_PROXY`, and `http` for a missing scheme."""

    def __init__(self, auth_encoding: str | None = "latin-1") -> None:
        super().__init__(auth_encoding)
        self.proxies |= {scheme: self._get_proxy(url, scheme) for scheme, url in proxies().items()}


class DepthMiddleware(depth.DepthMiddleware):
    """Leaves `DEPTH_LIMIT` to the option `max_depth`, except for the requests that pass that.

    A row beyond `max_depth` keeps its request, since a shorter path or a higher limit may come.
    """

    _limit: int

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        middleware = super().from_crawler(crawler)
        middleware._limit = middleware.maxdepth
        return middleware

    def get_processed_request(self, request: Request, response: Response | None) -> Request | None:
        passes_options = request.dont_filter or request.meta.get("allow_offsite")
        self.maxdepth = self._limit if passes_options else 0
        return super().get_processed_request(request, response)
