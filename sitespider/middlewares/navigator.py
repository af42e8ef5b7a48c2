"""Requests that a middleware makes for itself, at the host's pace and outside its queue."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from time import monotonic

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from sitespider.integration import meta
from sitespider.integration.responses import redirect_target
from sitespider.integration.run import frontier_of
from sitespider.integration.settings import SLOT
from sitespider.policy.urls import InvalidUrlError, origin_of

_MOST_REDIRECTS = 10
_FLAGS = ("verbatim_url", "dont_redirect", "dont_retry", "dont_cache", meta.NAVIGATION)


class Navigator:
    """The caller must hold a task's connection, which it lends to these requests."""

    def __init__(self, crawler: Crawler, *, obeys_robots: bool) -> None:
        self._crawler = crawler
        self._frontier = frontier_of(crawler)
        self._meta: dict[str, object] = dict.fromkeys(_FLAGS, True)
        self._meta["dont_obey_robotstxt"] = not obeys_robots
        if SLOT in crawler.settings["DOWNLOAD_SLOTS"]:
            self._meta["download_slot"] = SLOT

    async def open(self, request: Request, may_follow: Callable[[str], bool]) -> list[Response]:
        """The response, and that of each redirect which may be followed. Raises FetchError."""
        responses = [await self._send(request)]
        while len(responses) <= _MOST_REDIRECTS:
            if not ((target := target_of(responses[-1])) and may_follow(target)):
                break
            responses.append(await self._send(Request(target)))
        return responses

    async def _send(self, request: Request) -> Response:
        pace = self._frontier.host(origin_of(request.url)).pace
        # Taking the turn before waiting for it keeps the host's tasks from taking it meanwhile.
        turn = max(pace.ready_at, monotonic())
        pace.start(turn)
        await asyncio.sleep(turn - monotonic())
        request = request.replace(callback=NO_CALLBACK, meta=self._meta)
        return await self._crawler.engine.download_async(request)


def target_of(response: Response) -> str | None:
    """Where it redirects, if that is a URL on the web."""
    with suppress(InvalidUrlError):
        return redirect_target(response)
    return None
