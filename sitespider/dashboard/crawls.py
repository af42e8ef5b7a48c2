"""Finds the dashboard's crawls by key, and starts, pauses and resumes their processes."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import islice
from time import monotonic, sleep
from typing import Any

from flask import abort, current_app

from sitespider.errors import CrawlError, UsageError
from sitespider.options import OPTIONS
from sitespider.policy.urls import host_and_port, read_start_url
from sitespider.reports.core.listing import Entry
from sitespider.reports.status.progress import latest_pages
from sitespider.reports.status.summary import Summary, summarise
from sitespider.runner import detached
from sitespider.store.catalog import Catalog
from sitespider.store.crawl import Crawl

_LIVE_STATES = ("starting", "running", "pausing")
_LATEST_PAGES = 6
# Seconds for which a crawl whose start URL has not answered is still shown as starting.
_START_URL_WAIT = 5


@dataclass(frozen=True)
class StartedCrawl:
    """A new or resumed crawl that this server started, with its process."""

    process: detached.DetachedRun
    # The options from the form, without the secrets.
    options: Mapping[str, Any]
    started_at: float
    # The crawl's `updated_at` when the process started. None for a new crawl.
    previous_update: float | None


@dataclass(frozen=True)
class CrawlStatus:
    """A crawl's summary, plus what only the server knows: the states `starting` and `pausing`."""

    key: str
    summary: Summary
    state: str
    problem: str | None
    # The URLs of the pages stored last, if the crawl is live.
    latest_pages: list[str]

    @property
    def is_live(self) -> bool:
        return self.state in _LIVE_STATES

    def entry(self) -> Entry:
        """Return the status as the API gives it."""
        progress = self.summary.progress
        left = progress.seconds_left if self.state == "running" else None
        overrides = {"state": self.state, "problem": self.problem, "goal": progress.goal}
        return {"key": self.key} | self.summary.entry() | overrides | {"seconds_left": left}


class CrawlManager:
    """The crawls of one catalog, and the processes that this server started for them.

    `named` is the location given with `--db`, which is shown even if the catalog omits it.
    """

    def __init__(self, catalog: Catalog, named: str | None = None) -> None:
        self.catalog = catalog
        self.initial_key = catalog.key_of(named) if named else None
        self._named = {catalog.key_of(named): named} if named else {}
        self._started: dict[str, StartedCrawl] = {}
        self._start_lock = threading.Lock()

    def _locations(self) -> dict[str, str]:
        return {self.catalog.key_of(each): each for each in self.catalog.locations()} | self._named

    def open(self, key: str) -> closing[Crawl]:
        """Open a crawl, or respond with 404."""
        if (location := self._locations().get(key)) is None:
            abort(404, f"There is no crawl '{key}': it may have been moved or deleted.")
        return closing(self.catalog.open(location))

    def key_of(self, crawl: Crawl) -> str:
        return self.catalog.key_of(crawl.db.location)

    def statuses(self, offset: int = 0) -> Iterator[CrawlStatus]:
        """Yield each crawl's status, the newest first, skipping files that are not crawls."""
        return islice(self._statuses(), offset, None)

    def _statuses(self) -> Iterator[CrawlStatus]:
        for key, location in self._locations().items():
            with suppress(CrawlError), closing(self.catalog.open(location)) as crawl:
                yield self.status(key, crawl)

    def status(self, key: str, crawl: Crawl) -> CrawlStatus:
        with crawl.db.snapshot():
            summary = summarise(crawl)
        state: str = summary.state
        problem = summary.info.problem if state == "failed" else None
        started = self._started.get(key)
        if state == "running":
            state = "pausing" if summary.info.pause_asked else state
        elif started and started.process.is_running and self._has_not_begun(started, summary):
            state, problem = "starting", None
        elif (
            started
            and started.process.failure
            and started.previous_update == summary.info.updated_at
        ):
            problem = str(started.process.failure)
        recent_urls = latest_pages(crawl, _LATEST_PAGES) if state in _LIVE_STATES else []
        return CrawlStatus(key, summary, state, problem, recent_urls)

    @staticmethod
    def _has_not_begun(started: StartedCrawl, summary: Summary) -> bool:
        """Return whether the process has not yet written to the crawl."""
        if started.previous_update is None:
            return summary.info.updated_at == summary.info.started_at
        return summary.info.updated_at == started.previous_update

    def pending_start(self, key: str) -> StartedCrawl | None:
        """Return the process of a new crawl that is still starting, or that failed to start."""
        started = self._started.get(key)
        if started is None or started.previous_update is not None:
            return None
        is_running = started.process.is_running
        if location := self._locations().get(key):
            with suppress(CrawlError), closing(self.catalog.open(location)) as crawl:
                info, is_recent = crawl.info(), monotonic() - started.started_at < _START_URL_WAIT
                is_undecided = not info.site_url and (is_recent or info.problem)
                return started if is_running and is_undecided else None
        return started if is_running or started.process.failure else None

    def start(self, options: Mapping[str, Any]) -> str:
        """Start a new crawl in a process of its own, and return its key."""
        url = read_start_url(options["start_url"])[0]
        with self._start_lock:
            location = self._new_location(host_and_port(url)[0])
            key = self.catalog.key_of(location)
            public = {
                name: value for name, value in options.items() if OPTIONS[name].life != "secret"
            }
            process = detached.DetachedRun(location, options)
            self._started[key] = StartedCrawl(
                process, public | {"start_url": url}, monotonic(), previous_update=None
            )
        return key

    def _new_location(self, host: str) -> str:
        """Return an unused location. On PostgreSQL, a name looks free until its crawl begins."""
        while True:
            location = self.catalog.new_location(host)
            started = self._started.get(self.catalog.key_of(location))
            if not (started and started.process.is_running):
                return location
            sleep(0.2)

    def resume(self, key: str, options: Mapping[str, Any]) -> None:
        """Resume a crawl. Do nothing if it is live, so that a second click is harmless."""
        with self._start_lock, self.open(key) as crawl:
            status = self.status(key, crawl)
            if status.state == "pausing":
                raise UsageError("The crawl is still pausing: resume it once it has stopped.")
            if not status.is_live:
                process = detached.DetachedRun(crawl.db.location, options)
                self._started[key] = StartedCrawl(
                    process, {}, monotonic(), status.summary.info.updated_at
                )

    def pause(self, key: str) -> None:
        """Ask every worker of a crawl to stop."""
        with self.open(key) as crawl:
            if self.status(key, crawl).state == "starting":
                raise UsageError("The crawl is still starting: pause it once it runs.")
            detached.pause(crawl)


def crawl_manager() -> CrawlManager:
    """Return the current application's `CrawlManager`."""
    found: CrawlManager = current_app.extensions["crawl_manager"]
    return found
