"""The redirects that get no row. Every other hop is a URL of its own, queued like a link."""

from contextlib import suppress
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares import redirect
from scrapy.exceptions import NotConfigured
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from sitespider.frontier.host import Task
from sitespider.integration import meta
from sitespider.integration.responses import SETS_A_COOKIE, redirect_target
from sitespider.integration.run import frontier_of
from sitespider.policy.urls import InvalidUrlError
from sitespider.policy.verdicts import PERMANENT_REDIRECTS, REDIRECTS, FetchError

_MOST_DETOURS = 4


class RedirectMiddleware:
    """Follows a page's redirect to itself, and those of requests that have no row."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._frontier = frontier_of(crawler)
        self._stock: redirect.RedirectMiddleware | None = None
        with suppress(NotConfigured):
            self._stock = redirect.RedirectMiddleware(crawler.settings)
            self._stock.crawler = crawler
        # Gates whose cookie has proved not to let a page through.
        self._walls: set[str] = set()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        if response.status not in REDIRECTS:
            return response
        task: Task | None = request.meta.get(meta.TASK)
        with suppress(InvalidUrlError):
            if target := redirect_target(response):
                if task and task.claim.kind == "row":
                    return await self._detour(task, request, response, target) or response
                if self._stock and not (task and task.claim.kind == "probe"):
                    return self._stock.process_response(request, response)
        return response

    async def _detour(
        self, task: Task, request: Request, response: Response, target: str
    ) -> Request | None:
        """The same page again, if the site has given us a cookie or a tracking parameter for it."""
        detours = request.meta.get(meta.DETOURS, 0)
        row_url = self._frontier.policy.hop_url(target, task.claim.role)
        if row_url == task.claim.url:
            if detours >= _MOST_DETOURS:
                return None
            if target == request.url and b"Set-Cookie" not in response.headers:
                return None
        elif response.status in PERMANENT_REDIRECTS or not await self._pass_gate(row_url, detours):
            return None
        else:
            target = request.url
        again = {meta.DETOURS: detours + 1, "dont_cache": True}
        return request.replace(url=target, meta=request.meta | again)

    async def _pass_gate(self, url: str, detours: int) -> bool:
        """Fetch a cookie again from a URL that has its row, as a resumed crawl must."""
        if url in self._walls or not self._frontier.policy.site.contains(url):
            return False
        row = await self._frontier.look_up(url)
        if row is None or row.note != SETS_A_COOKIE:
            return False
        if detours:
            self._walls.add(url)
            return False
        with suppress(FetchError):
            flags = dict.fromkeys(
                ("verbatim_url", "dont_redirect", "dont_retry", "dont_cache"), True
            )
            await self._crawler.engine.download_async(Request(url, NO_CALLBACK, meta=flags))
        return True
