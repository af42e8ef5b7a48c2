"""The crawls on show, by key, together with the processes that this server started for them."""

import threading
from collections import deque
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
from sitespider.reports.core.report import Report
from sitespider.reports.status.progress import latest_pages
from sitespider.reports.status.summary import Summary, summarise
from sitespider.runner import detached
from sitespider.store.catalog import Catalog
from sitespider.store.crawl import Crawl

RATES_KEPT = 60
_LIVE = ("starting", "running", "pausing")
_LATEST = 6
# For this many seconds, a start URL that has not answered is not yet shown as a crawl.
_FIRST_ANSWER = 5
_SHARE_OF_TIME = 0.05


@dataclass(frozen=True)
class Run:
    process: detached.Detached
    # What was typed, less the secrets.
    typed: Mapping[str, Any]
    began: float
    # When the crawl had last been written to. None for a new one.
    written_at: float | None


@dataclass(frozen=True)
class Standing:
    """A summary, and what only the server knows: `state` can also be `starting` or `pausing`."""

    key: str
    summary: Summary
    state: str
    problem: str | None
    # The pages that it stored last, if it is under way.
    latest: list[str]

    @property
    def is_live(self) -> bool:
        return self.state in _LIVE

    def entry(self) -> Entry:
        progress = self.summary.progress
        left = progress.seconds_left if self.state == "running" else None
        ours = {"state": self.state, "problem": self.problem, "goal": progress.goal}
        return {"key": self.key} | self.summary.entry() | ours | {"seconds_left": left}


class Shelf:
    """`named` is a location that is on show even if the catalog does not list it."""

    def __init__(self, catalog: Catalog, named: str | None = None) -> None:
        self.catalog = catalog
        self.first = catalog.key_of(named) if named else None
        self._named = {catalog.key_of(named): named} if named else {}
        self._runs: dict[str, Run] = {}
        self._rates: dict[str, deque[tuple[float, float]]] = {}
        self._fresh_until: dict[tuple[str, str], float] = {}
        self._starting = threading.Lock()

    def _locations(self) -> dict[str, str]:
        return {self.catalog.key_of(each): each for each in self.catalog.locations()} | self._named

    def open(self, key: str) -> closing[Crawl]:
        if (location := self._locations().get(key)) is None:
            abort(404, f"There is no crawl '{key}': it may have been moved or deleted.")
        return closing(self.catalog.open(location))

    def key_of(self, crawl: Crawl) -> str:
        return self.catalog.key_of(crawl.db.location)

    def standings(self, offset: int = 0) -> Iterator[Standing]:
        """Newest first, passing over what is not a crawl."""
        return islice(self._standings(), offset, None)

    def _standings(self) -> Iterator[Standing]:
        for key, location in self._locations().items():
            with suppress(CrawlError), closing(self.catalog.open(location)) as crawl:
                yield self.standing(key, crawl)

    def standing(self, key: str, crawl: Crawl) -> Standing:
        with crawl.db.snapshot():
            summary = summarise(crawl)
        state: str = summary.state
        problem = summary.info.problem if state == "failed" else None
        run = self._runs.get(key)
        if state == "running":
            state = "pausing" if summary.info.pause_asked else state
        elif run and run.process.is_running and self._has_not_begun(run, summary):
            state, problem = "starting", None
        elif run and run.process.failure and run.written_at == summary.info.updated_at:
            problem = str(run.process.failure)
        latest = latest_pages(crawl, _LATEST) if state in _LIVE else []
        return Standing(key, summary, state, problem, latest)

    @staticmethod
    def _has_not_begun(run: Run, summary: Summary) -> bool:
        if run.written_at is None:
            return summary.info.updated_at == summary.info.started_at
        return summary.info.updated_at == run.written_at

    def rates(self, standing: Standing) -> list[float]:
        """The rate each second that anyone has looked, over the last minute or so."""
        samples, now = self._rates.setdefault(standing.key, deque(maxlen=RATES_KEPT)), monotonic()
        if not standing.is_live or (samples and now - samples[-1][0] > RATES_KEPT):
            samples.clear()
        if standing.state == "running" and (not samples or now - samples[-1][0] > 0.9):
            samples.append((now, standing.summary.progress.rate))
        return [rate for _, rate in list(samples)]

    def prepare(self, report: Report, crawl: Crawl) -> None:
        """A running crawl outdates a report's tables at once, so they get a share of the time."""
        which, began = (self.key_of(crawl), report.name), monotonic()
        is_recent = began < self._fresh_until.get(which, 0) and report.is_prepared(crawl)
        if not (is_recent and summarise(crawl).state == "running"):
            report.prepare(crawl)
            self._fresh_until[which] = began + (monotonic() - began) / _SHARE_OF_TIME

    def unborn(self, key: str) -> Run | None:
        """The run of a new crawl that has nothing to show: not yet or, if it failed, ever."""
        run = self._runs.get(key)
        if run is None or run.written_at is not None:
            return None
        is_running = run.process.is_running
        if location := self._locations().get(key):
            with suppress(CrawlError), closing(self.catalog.open(location)) as crawl:
                info, is_young = crawl.info(), monotonic() - run.began < _FIRST_ANSWER
                is_unsure = not info.site_url and (is_young or info.problem)
                return run if is_running and is_unsure else None
        return run if is_running or run.process.failure else None

    def start(self, typed: Mapping[str, Any]) -> str:
        url = read_start_url(typed["start_url"])[0]
        with self._starting:
            location = self._new_location(host_and_port(url)[0])
            key = self.catalog.key_of(location)
            harmless = {name: v for name, v in typed.items() if OPTIONS[name].life != "secret"}
            process = detached.Detached(location, typed)
            self._runs[key] = Run(process, harmless | {"start_url": url}, monotonic(), None)
        return key

    def _new_location(self, host: str) -> str:
        """On PostgreSQL a name, which has the time in it, is free until its crawl has begun."""
        while True:
            location = self.catalog.new_location(host)
            run = self._runs.get(self.catalog.key_of(location))
            if not (run and run.process.is_running):
                return location
            sleep(0.2)

    def resume(self, key: str, typed: Mapping[str, Any]) -> None:
        """Does nothing to a crawl that is under way, so a second click is harmless."""
        with self._starting, self.open(key) as crawl:
            standing = self.standing(key, crawl)
            if standing.state == "pausing":
                raise UsageError("The crawl is still pausing: resume it once it has stopped.")
            if not standing.is_live:
                process = detached.Detached(crawl.db.location, typed)
                self._runs[key] = Run(process, {}, monotonic(), standing.summary.info.updated_at)

    def pause(self, key: str) -> None:
        with self.open(key) as crawl:
            if self.standing(key, crawl).state == "starting":
                raise UsageError("The crawl is still starting: pause it once it runs.")
            detached.pause(crawl)


def shelf() -> Shelf:
    """That of the app which is answering."""
    found: Shelf = current_app.extensions["shelf"]
    return found
