"""Running a crawl under a progress bar."""

import logging
from dataclasses import dataclass
from time import monotonic
from typing import Any

import click
from scrapy import signals
from scrapy.settings import Settings
from scrapy.utils.asyncio import create_looping_call

from sitespider import log
from sitespider.cli.terminal import Bar, say
from sitespider.errors import CrawlError
from sitespider.options import read_options
from sitespider.reports.status.progress import Progress
from sitespider.runner.launch import Launch
from sitespider.runner.workers import WorkerPool
from sitespider.spiders.site import SiteSpider

_REDRAW_EVERY = 0.1
_WORKER_EXIT_WAIT = 0.5
# The command says for itself what the log would.
_SETTINGS = {
    "LOG_LEVEL": "WARNING",
    "LOG_VERSIONS": [],
    "RETRY_GIVE_UP_LOG_LEVEL": "DEBUG",
    "SITESPIDER_PROGRESS_LOG": False,
}


@dataclass(frozen=True)
class RunOutcome:
    """How a run ended."""

    # None if there is no crawl to show.
    location: str | None
    failure: CrawlError | None
    was_interrupted: bool

    def raise_if_unfinished(self) -> None:
        if self.failure:
            raise self.failure
        if self.was_interrupted:
            raise click.Abort


class _NoticeHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if log.is_notice(record):
            say(record.getMessage())


def run_crawl(
    arguments: dict[str, Any], settings: dict[str, str], spider: type[SiteSpider] = SiteSpider
) -> RunOutcome:
    launch = Launch(_SETTINGS | settings, spider)
    workers = read_options({"workers": arguments.get("workers")})["workers"]
    arguments = {name: value for name, value in arguments.items() if name != "workers"}
    pool = WorkerPool(workers - 1, _SETTINGS | settings)
    # A log on the terminal has the notices already, and a bar would be drawn over its lines.
    shows_log = _shows_info_log(launch.crawler.settings)
    display = _ProgressDisplay(launch, pool, has_bar=not shows_log)
    if not shows_log:
        log.logger.addHandler(_NoticeHandler())
    try:
        run = launch.run(arguments)
    finally:
        display.end()
    is_done = run.frontier is None or run.frontier.is_done
    pool.wait(_WORKER_EXIT_WAIT if is_done or run.job is None else run.job.options.timeout + 5)
    location = run.job.crawl.db.location if run.job and run.has_results else None
    return RunOutcome(location, run.failure, launch.was_interrupted)


def _shows_info_log(settings: Settings) -> bool:
    is_on_terminal = settings.getbool("LOG_ENABLED") and not settings["LOG_FILE"]
    return is_on_terminal and settings["LOG_LEVEL"] in ("DEBUG", "INFO")


class _ProgressDisplay:
    """Draws the bar, and starts and stops the other workers as the run goes on."""

    def __init__(self, launch: Launch, pool: WorkerPool, *, has_bar: bool) -> None:
        self._pool = pool
        self._launch = launch
        self._began = monotonic()
        self._bar = Bar()
        self._has_bar = has_bar
        launch.crawler.signals.connect(self._begin, signals.engine_started)

    def end(self) -> None:
        self._bar.close()

    def _begin(self) -> None:
        if job := self._launch.current.job:
            say(job.describe())
            self._timer = create_looping_call(self._draw)
            self._timer.start(_REDRAW_EVERY, now=False)

    def _draw(self) -> None:
        if frontier := self._launch.current.frontier:
            limit = frontier.policy.options.max_pages
            progress = Progress(frontier.counts, limit, frontier.rate, monotonic() - self._began)
            is_stopping = not self._launch.crawler.engine.running and not frontier.is_done
            if is_stopping:
                self._pool.stop()
            # Not until the start URL has led somewhere: if it does not, the crawl is removed.
            elif frontier.policy.site.is_home_known and (job := self._launch.current.job):
                self._pool.start(job)
            note = "; finishing the requests in flight" if is_stopping else frontier.describe_wait()
            if self._has_bar:
                self._bar.update(progress.fetched, progress.known, f"{progress}{note}")
