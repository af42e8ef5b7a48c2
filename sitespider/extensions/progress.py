"""The log of a crawl: where it is stored, how far it has got, and how it ended."""

from time import monotonic
from typing import Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.utils.asyncio import create_looping_call

from sitespider.errors import CrawlError
from sitespider.integration.run import Run, run_ended, run_of
from sitespider.log import logger
from sitespider.reports.status.progress import Progress
from sitespider.reports.status.summary import summarise_in_detail
from sitespider.text import printable

_EVERY = 5


class ProgressLog:
    """Logs a progress line every few seconds, and the summary at the end."""

    def __init__(self, crawler: Crawler) -> None:
        self._run = run_of(crawler)
        if not crawler.settings.getbool("SITESPIDER_PROGRESS_LOG", True):
            raise NotConfigured
        self._began = monotonic()
        self._timer = create_looping_call(self._log_progress)
        every = crawler.settings.getfloat("LOGSTATS_INTERVAL")
        self._every = every if crawler.settings.getpriority("LOGSTATS_INTERVAL") else _EVERY
        crawler.signals.connect(self._begin, signals.engine_started)
        crawler.signals.connect(self._end, run_ended)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def _begin(self) -> None:
        if job := self._run.job:
            logger.info("%s", job.describe())
        if self._run.frontier and self._every:
            self._timer.start(self._every, now=False)

    def _log_progress(self) -> None:
        frontier = self._run.frontier
        assert frontier
        max_pages = frontier.policy.options.max_pages
        progress = Progress(frontier.counts, max_pages, frontier.rate, monotonic() - self._began)
        logger.info("%s%s", progress, frontier.describe_wait())

    def _end(self, run: Run) -> None:
        if self._timer.running:
            self._timer.stop()
        if run.job and run.has_results:
            try:
                for line in summarise_in_detail(run.job.crawl).lines():
                    logger.info("%s", printable(line))
            except CrawlError as error:
                run.fail(error)
        if run.failure:
            logger.error("%s", printable(str(run.failure)))
