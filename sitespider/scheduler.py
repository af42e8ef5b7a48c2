"""Scrapy's scheduler, with the crawl's database as its queue and its seen-set."""

from collections import deque
from functools import cached_property
from typing import Self, cast

from scrapy import Request, Spider, signals
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.exceptions import DontCloseSpider, IgnoreRequest
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred
from twisted.python.failure import Failure

from sitespider.frontier.task import Phase, Task
from sitespider.integration import meta, responses, serialize
from sitespider.integration.mode import has_listeners
from sitespider.spiders.site import SiteSpider

# In requests. With no user's code to read them, the stats may lag.
_PLAIN_STATS_INTERVAL = 64


class DatabaseScheduler(BaseScheduler):
    """Gives the engine the frontier's tasks, and gives the frontier retries and new requests."""

    supports_skip_dupefilter_once = True

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._spider = cast(SiteSpider, crawler.spider)
        self._run = self._spider.crawl_run
        self._frontier = self._run.frontier
        # Requests that are not for the web, such as for `data:` URLs, and so have no host's queue.
        self._in_memory: deque[Request] = deque()
        self._dequeued = self._deepest = 0
        if self._frontier:
            self._frontier.on_ready = self._wake_engine
            crawler.signals.connect(self._finish_lost_tasks, signals.spider_idle)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def __len__(self) -> int:
        """Count the requests that wait, as of the latest commit."""
        return len(self._in_memory) + (self._frontier.waiting if self._frontier else 0)

    def open(self, spider: Spider) -> Deferred[None]:
        return deferred_from_coro(self._send_state(signals.spider_state_loaded))

    def close(self, reason: str) -> Deferred[None]:
        return deferred_from_coro(self._close())

    def has_pending_requests(self) -> bool:
        if self._frontier is None:
            return False
        # Scrapy first asks this after `start()` has begun. Claiming any sooner would take the
        # start URL's row before a request from there could be attached to it.
        self._frontier.open()
        return bool(self._in_memory) or not (self._frontier.is_done or self._lost_tasks())

    def enqueue_request(self, request: Request) -> bool:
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
        else:
            self._in_memory.append(request)
        return True

    def next_request(self) -> Request | None:
        if request := self._in_memory.popleft() if self._in_memory else self._next_of_frontier():
            self._dequeued += 1
            if not self._run.is_plain or self._dequeued % _PLAIN_STATS_INTERVAL == 0:
                self._update_stats()
        return request

    def _next_of_frontier(self) -> Request | None:
        while self._frontier and (task := self._frontier.take()):
            if task.next_request:
                return cast(Request, task.next_request)
            request = self._spider.request_for(task)
            if task.claim.kind == "row":
                self._deepest = max(self._deepest, task.claim.depth or 0)
            if (
                task.claim.request
                or not self._has_scheduling_listeners
                or self._send_scheduled(request)
            ):
                return request
            self._finish_ignored(task)
        return None

    @cached_property
    def _has_scheduling_listeners(self) -> bool:
        return has_listeners(self._crawler, signals.request_scheduled)

    def _send_scheduled(self, request: Request) -> bool:
        """Send `request_scheduled` for a link's request, and say whether the listeners allow it."""
        results = self._crawler.signals.send_catch_log(
            signals.request_scheduled, request=request, spider=self._spider, dont_log=IgnoreRequest
        )
        failures = (result for _, result in results if isinstance(result, Failure))
        return not any(isinstance(each.value, IgnoreRequest) for each in failures)

    def _update_stats(self) -> None:
        set_value, enqueued = self._crawler.stats.set_value, self._dequeued + len(self)
        set_value("scheduler/dequeued", self._dequeued)
        set_value("scheduler/dequeued/disk", self._dequeued)
        set_value("scheduler/enqueued", enqueued)
        set_value("scheduler/enqueued/disk", enqueued)
        if self._deepest:
            self._crawler.stats.max_value("request_depth_max", self._deepest)

    async def _send_state(self, signal: object) -> None:
        await self._crawler.signals.send_catch_log_async(signal, state=self._spider.state)

    async def _close(self) -> None:
        if self._frontier:
            await self._send_state(signals.spider_state_saving)
            await self._frontier.close(serialize.dumps(self._spider.state, or_as_text=True))
            self._update_stats()
            if self._frontier.failure:
                self._run.fail(self._frontier.failure)

    def _wake_engine(self) -> None:
        """The engine asks for more only after an event, or after five seconds."""
        if (engine := self._crawler.engine).running and engine._slot:
            engine._slot.nextcall.schedule()

    def _lost_tasks(self) -> list[Task]:
        """Find tasks that no request is serving. This holds only while the engine is idle."""
        assert self._frontier
        return [task for task in self._frontier.in_flight if task.phase is not Phase.SCRAPING]

    def _finish_lost_tasks(self) -> None:
        """Give a row to each task whose request a user's middleware dropped or replaced."""
        assert self._frontier
        for task in self._lost_tasks():
            self._finish_ignored(task)
        if not self._frontier.is_done:
            raise DontCloseSpider

    def _finish_ignored(self, task: Task) -> None:
        assert self._frontier
        self._frontier.begin_scrape(task, responses.from_error(task.claim, IgnoreRequest()))
        self._frontier.finish(task)
