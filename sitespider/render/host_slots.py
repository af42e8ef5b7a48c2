"""Shares each host's connection limit and delay between the frontier and the browser."""

import asyncio
from time import monotonic

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadCancelledError
from scrapy.http import Response

from sitespider import limits
from sitespider.frontier.host import Host
from sitespider.integration.errors import NotSentError, download
from sitespider.integration.responses import header
from sitespider.integration.run import frontier_of
from sitespider.policy.urls import origin_of
from sitespider.policy.verdicts import FetchError, RobotsError, retry_after

_POLL_INTERVAL = 0.005
# Seconds for which a third-party host gets no requests after it fails to respond.
_THIRD_PARTY_BACKOFF = 60


class HostSlots:
    """Makes each subrequest wait for a free connection to its host, and for the host's delay.

    Subrequests have priority over the frontier's tasks: their pages are already under way, and hold
    no connection while they wait.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._frontier = frontier_of(crawler)
        # One for each host that has subrequests waiting.
        self._locks: dict[Host, asyncio.Lock] = {}
        self._backoff_until: dict[str, float] = {}

    @property
    def has_waiters(self) -> bool:
        return bool(self._locks)

    async def download(self, request: Request, timeout: float | None) -> Response:
        """Wait for a slot, then download the request.

        `timeout` is set only for a third-party host, such as a tracker, which must not delay every
        page. Such a host is skipped for a while after it times out.
        """
        host = self._frontier.host(origin_of(request.url))
        await self._acquire(host)
        sending = asyncio.create_task(self._send(request, host))
        sending.add_done_callback(lambda task: task.cancelled() or task.exception())
        # Never cancelled, because the connection stays in use even if the page stops waiting.
        await asyncio.wait([sending], timeout=timeout)
        if sending.cancelled():  # By a second Ctrl-C.
            raise DownloadCancelledError
        if timeout and (not sending.done() or isinstance(sending.exception(), RobotsError)):
            self._backoff_until[host.origin] = monotonic() + _THIRD_PARTY_BACKOFF
        if not sending.done():
            raise FetchError("timeout", "its host does not answer")
        return sending.result()

    def mark_ready(self, host: Host) -> None:
        """Tell the frontier that a host may be able to start a task."""
        if self._crawler.engine.running:
            self._frontier.mark_ready(host)

    async def _send(self, request: Request, host: Host) -> Response:
        began = monotonic()
        try:
            response = await download(self._crawler, request)
        finally:
            host.throttle.release()
            self.mark_ready(host)
        if response.status in (429, 503):
            wait = retry_after(header(response, b"Retry-After"))
            host.throttle.wait_until(monotonic() + (wait or 0))
            if not host.is_site:  # The site's own hosts are slowed down when the page is retried.
                host.throttle.slow_down(began, monotonic(), is_rate_limited=response.status == 429)
        return response

    async def _acquire(self, host: Host) -> None:
        """Wait in line for one of the host's connections, and take it."""
        throttle = host.throttle
        try:
            with throttle.waiting():
                async with self._locks.setdefault(host, asyncio.Lock()):
                    if not throttle.slots:
                        self.mark_ready(host)
                    while (wait := self._seconds_until_slot(host)) > 0:
                        await asyncio.sleep(wait)
                    throttle.acquire(monotonic())
        finally:
            if not throttle.waiters:
                del self._locks[host]
                asyncio.get_running_loop().call_soon(self.mark_ready, host)

    def _seconds_until_slot(self, host: Host) -> float:
        """Return the seconds to wait for a slot: 0 or less if one is free.

        Raises if the request should be given up instead.
        """
        now = monotonic()
        wait = host.throttle.ready_at - now
        if wait > limits.EXTERNAL_WAIT + (host.throttle.delay if host.is_site else 0):
            raise NotSentError("rate-limited", "the host asks us to wait")
        if now < self._backoff_until.get(host.origin, 0):
            raise NotSentError("timeout", "its host does not answer")
        if self._frontier.failure:
            raise DownloadCancelledError
        is_free = self._frontier.is_heartbeat_fresh(now) and host.has_free_connection(now)
        return wait if is_free else max(wait, _POLL_INTERVAL)
