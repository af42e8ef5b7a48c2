"""Requests that a middleware makes for itself, outside the host's queue but within its delay."""

import asyncio
import logging
from collections.abc import Callable
from time import monotonic

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from sitespider.integration import meta
from sitespider.integration.errors import download
from sitespider.integration.responses import target_of
from sitespider.integration.run import frontier_of
from sitespider.integration.settings import download_slot_meta
from sitespider.policy.tokens import redact
from sitespider.policy.urls import origin_of

logger = logging.getLogger(__name__)

_MAX_REDIRECTS = 10
_FLAGS = ("verbatim_url", "dont_redirect", "dont_retry", "dont_cache", meta.NAVIGATION)


class Navigator:
    """Sends a request and follows its redirects, on the connection of the caller's task."""

    def __init__(self, crawler: Crawler, *, obeys_robots: bool) -> None:
        self._crawler = crawler
        self._frontier = frontier_of(crawler)
        self._meta: dict[str, object] = dict.fromkeys(_FLAGS, True)
        self._meta["dont_obey_robotstxt"] = not obeys_robots
        max_size = self._frontier.policy.options.max_size
        self._meta[meta.BODY_LIMIT] = lambda status, kind: max_size
        self._meta |= download_slot_meta(crawler.settings)

    async def open(self, request: Request, may_follow: Callable[[str], bool]) -> list[Response]:
        """Return the response, and that of each redirect followed. Raises FetchError."""
        responses = [await self._send(request)]
        while len(responses) <= _MAX_REDIRECTS:
            if not ((target := target_of(responses[-1])) and may_follow(target)):
                break
            responses.append(await self._send(Request(target)))
        return responses

    async def _send(self, request: Request) -> Response:
        throttle = self._frontier.host(origin_of(request.url)).throttle
        # Starting the next delay before waiting keeps the host's tasks from going first.
        send_at = max(throttle.ready_at, monotonic())
        throttle.start_delay(send_at)
        await asyncio.sleep(send_at - monotonic())
        request = request.replace(callback=NO_CALLBACK, meta=self._meta)
        logger.debug("Requesting %s by %s", redact(request.url), request.method)
        response = await download(self._crawler, request)
        logger.debug("Finished %s: HTTP %d", redact(request.url), response.status)
        return response
