"""Answering outside links from the file that the option `cache` names."""

from typing import Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DontCloseSpider, DownloadCancelledError, NotConfigured
from scrapy.http import Response

from sitespider.errors import CrawlError
from sitespider.frontier.task import Task
from sitespider.integration import meta
from sitespider.integration.run import frontier_of, run_ended, run_of
from sitespider.reports.builtin.fragments import unresolved_fragments
from sitespider.store.outside_cache import FROM_CACHE, OutsideCache


class OutsideCacheMiddleware:
    """Answers before robots.txt is asked for, and updates the file when the run ends."""

    def __init__(self, crawler: Crawler) -> None:
        self._frontier = frontier_of(crawler)
        self._run = run_of(crawler)
        job = self._run.job
        if not (job and job.options.cache):
            raise NotConfigured
        self._crawl = job.crawl
        self._cache = OutsideCache(job.options.cache, job.options.cache_age)
        self._stats = crawler.stats
        # Rows that are to be requested although the cache has them.
        self._doubted: set[int] = set()
        crawler.signals.connect(self._refetch_doubtful, signals.spider_idle)
        crawler.signals.connect(self._save, run_ended)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_request(self, request: Request) -> Response | None:
        task: Task | None = request.meta.get(meta.TASK)
        if not task or task.claim.kind != "row" or task.claim.internal or task.user_request:
            return None
        try:
            cached = None if task.claim.id in self._doubted else self._cache.get(request.url)
        except CrawlError as error:
            self._frontier.fail(error)
            raise DownloadCancelledError from None
        if cached is None:
            return None
        self._stats.inc_value("sitespider/cache/hit")
        request.meta[meta.CACHED] = cached
        return Response(request.url, flags=["cached"])

    def _refetch_doubtful(self) -> None:
        """Request each cached page that lacks a linked fragment, which it may have gained since."""
        if not self._frontier.is_done:
            return
        rows = self._crawl.db.fetch("id", "url_rows WHERE note = ?", FROM_CACHE)
        cached = {row_id for (row_id,) in rows} - self._doubted
        unresolved = unresolved_fragments(self._crawl, only_outside=True) if cached else ()
        if doubtful := cached & {each.page for each in unresolved if each.cause != "scripts"}:
            self._doubted |= doubtful
            self._frontier.refetch(doubtful)
            raise DontCloseSpider

    def _save(self) -> None:
        try:
            self._cache.update(self._crawl)
        except CrawlError as error:
            self._run.fail(error)
        finally:
            self._cache.close()
