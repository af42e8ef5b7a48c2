"""Scrapy's scheduler, with the crawl's database as its queue and its seen-set."""

from typing import Self, cast

from scrapy import Request, signals
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.exceptions import DontCloseSpider, IgnoreRequest
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred

from sitespider.frontier.host import Task
from sitespider.integration import meta, responses, serialize
from sitespider.spiders.site import SiteSpider


class DatabaseScheduler(BaseScheduler):
    supports_skip_dupefilter_once = True

    def __init__(self, crawler: Crawler) -> None:
        self._spider = cast(SiteSpider, crawler.spider)
        self._run = self._spider.crawl_run
        self._frontier = self._run.frontier
        # The engine asks for more only when something happens, or after five seconds.
        # Scheduling a request is the public way to make something happen.
        self._nudge = Request("about:blank")
        if self._frontier:
            self._frontier.wake = self._wake_engine
            crawler.signals.connect(self._settle_lost_tasks, signals.spider_idle)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def close(self, reason: str) -> Deferred[None]:
        return deferred_from_coro(self._close())

    async def _close(self) -> None:
        if self._frontier:
            await self._frontier.close(serialize.dumps(self._spider.state, or_as_text=True))
            if self._frontier.failure:
                self._run.fail(self._frontier.failure)

    def has_pending_requests(self) -> bool:
        if self._frontier is None:
            return False
        # Not before now, so that a request from `start()` can claim the start URL's row.
        self._frontier.open()
        return not (self._frontier.is_done or self._lost_tasks())

    def enqueue_request(self, request: Request) -> bool:
        if request is self._nudge:
            return True
        if self._frontier is None:
            return False
        is_repeat = bool(request.meta.pop("skip_dupefilter_once", False)) or request.dont_filter
        task = request.meta.get(meta.TASK)
        if task and task.phase in ("fetching", "fetched"):
            task.request = request  # A retry, or whatever else a middleware made of it.
            self._frontier.put_back(task)
            return True
        if own := self._spider.codec.encode(request, is_repeat=is_repeat):
            self._frontier.add_request(own)
            self._frontier.open()
        return own is not None

    def next_request(self) -> Request | None:
        if self._frontier is None or (task := self._frontier.take()) is None:
            return None
        return cast(Request | None, task.request) or self._spider.request_for(task)

    def _wake_engine(self) -> None:
        if (engine := self._spider.crawler.engine).running:
            engine.crawl(self._nudge)

    def _lost_tasks(self) -> list[Task]:
        """Asked only while the engine is idle, when no request can still be on its way."""
        assert self._frontier
        return [task for task in self._frontier.out if task.phase != "reading"]

    def _settle_lost_tasks(self) -> None:
        """Give a row to each task whose request a user's middleware swallowed or replaced."""
        assert self._frontier
        for task in self._lost_tasks():
            self._frontier.begin_reading(task, responses.failed_visit(task.claim, IgnoreRequest()))
            self._frontier.finish(task)
        if not self._frontier.is_done:
            raise DontCloseSpider
