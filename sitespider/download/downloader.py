"""Scrapy's downloader, with a short cut past its slots for the plain mode."""

import asyncio

from scrapy import Request, Spider, signals
from scrapy.core.downloader import Downloader
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadCancelledError
from scrapy.http import Response
from twisted.internet.defer import Deferred

from sitespider.integration import meta
from sitespider.integration.run import run_stopping


class DirectDownloader(Downloader):
    """Sends a request marked `meta.DIRECT` straight to the middlewares, with no slot or signals."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._direct: dict[Request, asyncio.Task[Response | Request]] = {}
        crawler.signals.connect(self._begin_dropping, run_stopping)

    def fetch(self, request: Request, spider: Spider | None = None) -> Deferred[Response | Request]:
        if meta.DIRECT not in request.meta:
            return super().fetch(request)
        self.active.add(request)
        task = self._direct[request] = asyncio.create_task(self._fetch_directly(request))
        return Deferred.fromFuture(task)

    async def stop(self) -> int:
        dropped = sum(task.cancel() for task in self._direct.values())
        return dropped + await super().stop()

    def _begin_dropping(self) -> None:
        """Keep the crawl's own requests from waiting in a slot, as they do under AutoThrottle."""
        self.signals.connect(self._drop_soon, signals.request_reached_downloader)
        self._drop_soon()

    def _drop_soon(self) -> None:
        asyncio.get_running_loop().call_soon(self._drop_waiting)

    def _drop_waiting(self) -> None:
        for slot in self.slots.values():
            for entry in list(slot.queue):
                request, answer = entry
                if meta.TASK in request.meta or meta.BODY_LIMIT in request.meta:
                    slot.queue.remove(entry)
                    answer.errback(DownloadCancelledError())

    async def _fetch_directly(self, request: Request) -> Response | Request:
        try:
            return await self.middleware.download_async(
                self.handlers.download_request_async, request
            )
        except asyncio.CancelledError:
            raise DownloadCancelledError from None
        finally:
            self.active.remove(request)
            del self._direct[request]
