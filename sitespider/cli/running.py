"""Running a crawl under a progress bar."""

import logging
from dataclasses import dataclass
from time import monotonic
from typing import Any

import click
from scrapy import signals
from scrapy.utils.asyncio import create_looping_call

from sitespider.cli.crew import Crew
from sitespider.cli.terminal import Bar, say
from sitespider.errors import CrawlError
from sitespider.options import read_options
from sitespider.reports.status.progress import Progress
from sitespider.runner.launch import Launch
from sitespider.spiders.site import SiteSpider

_REDRAW_EVERY = 0.1
_LEAVING_TIME = 0.5
# The command says for itself what the log would.
_SETTINGS = {"LOG_LEVEL": "WARNING", "LOG_VERSIONS": [], "SITESPIDER_PROGRESS_LOG": False}


@dataclass(frozen=True)
class Ending:
    # None if there is no crawl to show.
    location: str | None
    failure: CrawlError | None
    was_interrupted: bool

    def raise_if_unfinished(self) -> None:
        if self.failure:
            raise self.failure
        if self.was_interrupted:
            raise click.Abort


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if getattr(record, "notice", False):
            say(record.getMessage())


def run_crawl(
    arguments: dict[str, Any], settings: dict[str, str], spider: type[SiteSpider] = SiteSpider
) -> Ending:
    launch = Launch(_SETTINGS | settings, spider)
    workers = read_options({"workers": arguments.get("workers")})["workers"]
    arguments = {name: value for name, value in arguments.items() if name != "workers"}
    crew = Crew(workers - 1, _SETTINGS | settings)
    watcher = _Watcher(launch, crew)
    logging.getLogger("sitespider").addHandler(_Notices())
    try:
        run = launch.run(arguments)
    finally:
        watcher.end()
    is_done = run.frontier is None or run.frontier.is_done
    crew.wait(_LEAVING_TIME if is_done or run.job is None else run.job.options.timeout + 5)
    location = run.job.crawl.db.location if run.job and run.has_results else None
    return Ending(location, run.failure, launch.was_interrupted)


class _Watcher:
    def __init__(self, launch: Launch, crew: Crew) -> None:
        self._crew = crew
        self._launch = launch
        self._began = monotonic()
        self._bar = Bar()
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
                self._crew.dismiss()
            # Not until the start URL has led somewhere: if it does not, the crawl is removed.
            elif frontier.policy.site.has_landed and (job := self._launch.current.job):
                self._crew.hire(job)
            note = "; finishing the requests in flight" if is_stopping else frontier.hold_up()
            self._bar.update(progress.fetched, progress.known, f"{progress}{note}")
