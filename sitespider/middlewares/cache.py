"""Scrapy's HTTP cache, holding only responses that would serve any crawl."""

from typing import Any

from scrapy import Request
from scrapy.downloadermiddlewares import httpcache
from scrapy.http import Response

from sitespider.integration import meta


class HttpCacheMiddleware(httpcache.HttpCacheMiddleware):
    """Does not store a response whose body is incomplete."""

    def process_response(self, request: Request, response: Response, spider: Any = None) -> Any:
        if not meta.INCOMPLETE.isdisjoint(response.flags):
            request.meta["dont_cache"] = True
        return super().process_response(request, response)
