"""Scrapy's scheduler, with the crawl's database as its queue and its seen-set."""

from typing import Self, cast

from scrapy import Request, signals
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.exceptions import DontCloseSpider, IgnoreRequest
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred

from sitespider.frontier.task import Phase, Task
from sitespider.integration import meta, responses, serialize
from sitespider.spiders.site import SiteSpider


class DatabaseScheduler(BaseScheduler):
    """Gives the engine the frontier's tasks, and gives the frontier retries and new requests."""

    supports_skip_dupefilter_once = True

    def __init__(self, crawler: Crawler) -> None:
        self._spider = cast(SiteSpider, crawler.spider)
        self._run = self._spider.crawl_run
        self._frontier = self._run.frontier
        # The engine asks for more only after an event, or after five seconds. Scheduling a request
        # is the public way to cause an event.
        self._wake_up_request = Request("about:blank")
        if self._frontier:
            self._frontier.on_ready = self._wake_engine
            crawler.signals.connect(self._finish_lost_tasks, signals.spider_idle)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def close(self, reason: str) -> Deferred[None]:
        return deferred_from_coro(self._close())

    def has_pending_requests(self) -> bool:
        if self._frontier is None:
            return False
        # Scrapy first asks this after `start()` has begun. Claiming any sooner would take the
        # start URL's row before a request from there could be attached to it.
        self._frontier.open()
        return not (self._frontier.is_done or self._lost_tasks())

    def enqueue_request(self, request: Request) -> bool:
        if request is self._wake_up_request:
            return True
        if self._frontier is None:
            return False
        is_repeat = bool(request.meta.pop("skip_dupefilter_once", False)) or request.dont_filter
        task: Task | None = request.meta.get(meta.TASK)
        if task and task.awaits_response:
            task.next_request = request  # A retry, or whatever else a middleware has made.
            self._frontier.put_back(task)
            return True
        if user_request := self._spider.encode_request(request, is_repeat=is_repeat):
            self._frontier.add_request(user_request)
            self._frontier.open()
        return user_request is not None

    def next_request(self) -> Request | None:
        if self._frontier is None or (task := self._frontier.take()) is None:
            return None
        return task.next_request or self._spider.request_for(task)

    async def _close(self) -> None:
        if self._frontier:
            await self._frontier.close(serialize.dumps(self._spider.state, or_as_text=True))
            if self._frontier.failure:
                self._run.fail(self._frontier.failure)

    def _wake_engine(self) -> None:
        if (engine := self._spider.crawler.engine).running:
            engine.crawl(self._wake_up_request)

    def _lost_tasks(self) -> list[Task]:
        """Find tasks that no request is serving. This holds only while the engine is idle."""
        assert self._frontier
        return [task for task in self._frontier.in_flight if task.phase is not Phase.SCRAPING]

    def _finish_lost_tasks(self) -> None:
        """Give a row to each task whose request a user's middleware dropped or replaced."""
        assert self._frontier
        for task in self._lost_tasks():
            self._frontier.begin_scrape(task, responses.from_error(task.claim, IgnoreRequest()))
            self._frontier.finish(task)
        if not self._frontier.is_done:
            raise DontCloseSpider
