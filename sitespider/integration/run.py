"""One run of a crawl in this process, from opening its database to saying how it ended."""

import asyncio
from functools import cached_property
from typing import Any

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider, NotConfigured
from scrapy.utils.misc import load_object

from sitespider.errors import CrawlError, StartError, UsageError
from sitespider.frontier.frontier import Frontier
from sitespider.frontier.writer_client import WriterClient
from sitespider.integration.bodies import BodyRules
from sitespider.integration.environment import check_environment
from sitespider.integration.redirects import Redirects
from sitespider.integration.settings import check_options
from sitespider.integration.trial import Trial
from sitespider.job.open import Job, open_job
from sitespider.memory import tune_memory
from sitespider.options import Options
from sitespider.policy.robots import TOKEN
from sitespider.store.catalog import Catalog
from sitespider.store.outside_cache import OutsideCache
from sitespider.text import counted

# Sent once the run's last write and its feeds are done, while the database is still open.
run_ended = object()
# Sent when the run is to end early, and what has not been sent yet can wait for the next.
run_stopping = object()


class Run:
    """Holds what the components share.

    `job` is None if the command was refused, and `frontier` if there is nothing to fetch.
    """

    def __init__(self, crawler: Crawler) -> None:
        self.job: Job | None = None
        self.frontier: Frontier | None = None
        self.failure: CrawlError | None = None
        self.failed_requests = 0
        # Whether no user's code needs Scrapy's stock components, so that most are left out.
        self.is_plain = True
        self.trial = Trial()
        self._crawler = crawler
        self._stopping: asyncio.Task[None] | None = None
        self._failed_items = 0
        crawler.signals.connect(self._begin, signals.engine_started)
        crawler.signals.connect(self._close_if_refused, signals.spider_idle)
        crawler.signals.connect(self._count_failed_item, signals.item_error)
        crawler.signals.connect(self._end, signals.engine_stopped)

    def open(self, given: dict[str, Any], defaults: dict[str, Any]) -> Job:
        settings = self._crawler.settings
        catalog = Catalog(settings["SITESPIDER_DIR"])
        job = self.job = open_job(
            given,
            defaults,
            settings["JOBDIR"],
            catalog,
            self._prepare,
            has_session=self._has_credentials(),
        )
        if not job.export_only:
            agent = settings["ROBOTSTXT_USER_AGENT"] or TOKEN
            writer = WriterClient(job.crawl.db, job.since, agent)
            outage_wait = settings.getfloat("SITESPIDER_OUTAGE_WAIT")
            self.frontier = Frontier(job.crawl, writer, agent=agent, outage_wait=outage_wait)
            self.frontier.on_stop = self.stop
        return job

    @cached_property
    def bodies(self) -> BodyRules:
        assert self.job
        return BodyRules(self._crawler.settings, self.job.options.max_size, is_plain=self.is_plain)

    @cached_property
    def redirects(self) -> Redirects:
        return Redirects(self._crawler, is_plain=self.is_plain)

    def _has_credentials(self) -> bool:
        """Whether Scrapy's own settings log the crawl in."""
        settings = self._crawler.settings
        headers = {name.lower() for name in settings.getdict("DEFAULT_REQUEST_HEADERS")}
        return bool(headers & {"authorization", "cookie"} or settings["HTTPAUTH_USER"])

    def _prepare(self, options: Options) -> None:
        if options.workers > 1:
            raise UsageError(
                "The option workers is for the sitespider command: to add a worker here, "
                "run the same command again with the same db."
            )
        check_options(self._crawler.settings, options)
        if not (options.folder and options.offline):
            check_environment()
        if options.cache:
            OutsideCache(options.cache, options.cache_age).close()  # It refuses a wrong file.
        if options.render:
            # By name, so that nothing of the browser is imported without the option.
            load_object("sitespider.render.install")(self._crawler.settings)

    @property
    def has_results(self) -> bool:
        return self.job is not None and not isinstance(self.failure, StartError)

    def fail(self, error: CrawlError) -> None:
        self.failure = self.failure or error

    def stop(self, reason: str) -> None:
        if self._stopping is None:
            closing = self._crawler.engine.close_spider_async(
                reason=reason, error=reason == "failed"
            )
            self._stopping = asyncio.create_task(closing)
            self._crawler.signals.send_catch_log(run_stopping)

    def _begin(self) -> None:
        if self.job and self.frontier:
            tune_memory()
            if limit := self.job.options.max_time:
                asyncio.get_running_loop().call_later(limit, self.stop, "max_time")

    def _close_if_refused(self) -> None:
        if self.failure:
            raise CloseSpider("failed", error=True)

    def _count_failed_item(self) -> None:
        self._failed_items += 1

    def _end(self) -> None:
        if self.failed_requests:
            self.fail(
                CrawlError(
                    f"A middleware failed on {counted(self.failed_requests, 'request')}, now "
                    "marked broken: see the errors above, and then resume with retry."
                )
            )
        if self._failed_items:
            self.fail(
                CrawlError(
                    f"An item pipeline failed on {counted(self._failed_items, 'item')}: "
                    "see the errors above. Every URL's row is stored."
                )
            )
        self._crawler.signals.send_catch_log(run_ended, run=self)
        if self.job:
            if self.job.is_new and not self.has_results:
                self.job.discard()
            self.job.close()
        if self.failure:
            self._crawler.stats.set_value("finish_reason_error", True)


def run_of(crawler: Crawler) -> Run:
    """Give a component the run. For any spider but ours, this disables the component."""
    run = getattr(crawler.spider, "crawl_run", None)
    if not isinstance(run, Run):
        raise NotConfigured
    return run


def frontier_of(crawler: Crawler) -> Frontier:
    """Give a component the frontier. This also disables it in a run that fetches nothing."""
    if (frontier := run_of(crawler).frontier) is None:
        raise NotConfigured
    return frontier
