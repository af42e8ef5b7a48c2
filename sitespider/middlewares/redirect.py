"""The redirects that get no row. Every other hop is a URL of its own, queued like a link."""

from contextlib import suppress
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from sitespider.frontier.task import Task
from sitespider.integration import meta
from sitespider.integration.errors import download
from sitespider.integration.responses import SETS_A_COOKIE, target_of
from sitespider.integration.run import frontier_of, run_of
from sitespider.policy.verdicts import PERMANENT_REDIRECTS, REDIRECTS, FetchError

_MAX_ROWLESS_REDIRECTS = 4


class RedirectMiddleware:
    """Follows a page's redirect to itself, and those of requests that have no row."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._frontier = frontier_of(crawler)
        self._redirects = run_of(crawler).redirects
        # URLs whose cookie has proved not to stop a page from redirecting.
        self._useless_cookie_urls: set[str] = set()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        task: Task | None = request.meta.get(meta.TASK)
        if task and task.claim.kind == "row":
            if response.status in REDIRECTS and (target := target_of(response)):
                return await self._request_again(task, request, response, target) or response
            return response
        has_bad_target = response.status in REDIRECTS and not target_of(response)
        if has_bad_target or (task and task.is_probe):
            return response
        return self._redirects.follow(request, response) or response

    async def _request_again(
        self, task: Task, request: Request, response: Response, target: str
    ) -> Request | None:
        """Request the page again, if the redirect gives it a cookie or a tracking parameter."""
        redirects = request.meta.get(meta.ROWLESS_REDIRECTS, 0)
        row_url = self._frontier.policy.redirect_row_url(target, task.claim.role)
        if row_url == task.claim.url:
            if redirects >= _MAX_ROWLESS_REDIRECTS:
                return None
            if target == request.url and b"Set-Cookie" not in response.headers:
                return None
        elif response.status in PERMANENT_REDIRECTS or not await self._refetch_cookie(
            row_url, redirects
        ):
            return None
        else:
            target = request.url
        again = {meta.ROWLESS_REDIRECTS: redirects + 1, "dont_cache": True}
        return request.replace(url=target, meta=request.meta | again)

    async def _refetch_cookie(self, url: str, redirects: int) -> bool:
        """Fetch a URL again for its cookie, as a resumed crawl must. Returns whether it did."""
        if url in self._useless_cookie_urls or not self._frontier.policy.site.contains(url):
            return False
        row = await self._frontier.look_up(url)
        if row is None or row.note != SETS_A_COOKIE:
            return False
        if redirects:
            self._useless_cookie_urls.add(url)
            return False
        with suppress(FetchError):
            flags = dict.fromkeys(
                ("verbatim_url", "dont_redirect", "dont_retry", "dont_cache"), True
            )
            no_body = {meta.BODY_LIMIT: lambda status, kind: 0}
            await download(self._crawler, Request(url, NO_CALLBACK, meta=flags | no_body))
        return True
