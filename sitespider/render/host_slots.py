"""Sharing each host's connections and delay between the frontier's tasks and the browser."""

import asyncio
from collections import Counter
from time import monotonic

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadCancelledError
from scrapy.http import Response

from sitespider import limits
from sitespider.frontier.host import Host
from sitespider.integration.responses import header
from sitespider.integration.run import frontier_of
from sitespider.policy.urls import origin_of
from sitespider.policy.verdicts import FetchError, NotSentError, RobotsError, retry_after

_LOOK_EVERY = 0.005
# Seconds for which a stranger that did not answer is left alone.
_LEFT_ALONE = 60


class Turns:
    """The browser goes first: its pages are begun already, and hold no connection meanwhile."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._frontier = frontier_of(crawler)
        self.waiting: Counter[Host] = Counter()
        self._queues: dict[Host, asyncio.Lock] = {}
        self._dead_until: dict[str, float] = {}

    async def download(self, request: Request, patience: float | None) -> Response:
        """`patience` is for a stranger, such as a tracker, which must not hold every page up."""
        host = self._frontier.host(origin_of(request.url))
        await self._wait_for(host)
        sending = asyncio.create_task(self._send(request, host))
        sending.add_done_callback(lambda task: task.cancelled() or task.exception())
        try:
            # If the page stops waiting, the connection is still in use.
            return await asyncio.wait_for(asyncio.shield(sending), patience)
        except asyncio.CancelledError:
            if sending.cancelled():  # By a second Ctrl-C, and not by the page.
                raise DownloadCancelledError from None
            raise
        except (RobotsError, TimeoutError) as error:
            if patience:
                self._dead_until[host.origin] = monotonic() + _LEFT_ALONE
            if isinstance(error, TimeoutError):
                raise FetchError("timeout", "its host does not answer") from None
            raise

    def reconsider(self, host: Host) -> None:
        if self._crawler.engine.running:
            self._frontier.mark_ready(host)

    async def _send(self, request: Request, host: Host) -> Response:
        began = monotonic()
        try:
            response = await self._crawler.engine.download_async(request)
        finally:
            host.throttle.release()
            self.reconsider(host)
        if response.status in (429, 503):
            wait = retry_after(header(response, b"Retry-After"))
            host.throttle.wait_until(monotonic() + (wait or 0))
            if not host.is_site:  # The site is slowed down when its page is put back.
                host.throttle.slow_down(began, monotonic(), is_rate_limited=response.status == 429)
        return response

    async def _wait_for(self, host: Host) -> None:
        self.waiting[host] += 1
        try:
            with host.throttle.waiting():
                async with self._queues.setdefault(host, asyncio.Lock()):
                    if not host.throttle.slots:
                        self.reconsider(host)
                    while (wait := self._time_to_turn(host)) > 0:
                        await asyncio.sleep(wait)
                    host.throttle.acquire(monotonic())
        finally:
            self.waiting[host] -= 1
            if not self.waiting[host]:
                del self.waiting[host], self._queues[host]
                asyncio.get_running_loop().call_soon(self.reconsider, host)

    def _time_to_turn(self, host: Host) -> float:
        now = monotonic()
        wait = host.throttle.ready_at - now
        if wait > limits.OUTSIDE_WAIT + (host.throttle.delay if host.is_site else 0):
            raise NotSentError("rate-limited", "the host asks us to wait")
        if now < self._dead_until.get(host.origin, 0):
            raise NotSentError("timeout", "its host does not answer")
        if self._frontier.failure:
            raise DownloadCancelledError
        is_free = self._frontier.has_lease(now) and host.has_free_connection(now)
        return wait if is_free else max(wait, _LOOK_EVERY)
