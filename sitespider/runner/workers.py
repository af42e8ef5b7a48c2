"""More processes on this machine, for `--workers`. Each joins the crawl as any other would."""

import asyncio
import os
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any

from scrapy import signals

from sitespider.errors import CrawlError
from sitespider.job.open import Job
from sitespider.runner.detached import RunSpec, close_input
from sitespider.runner.launch import Launch

# One process holds the JOBDIR and writes the feeds.
_NOT_SHARED = ("JOBDIR", "FEEDS")


class WorkerPool:
    """The processes that work on the crawl beside this one."""

    def __init__(self, size: int, settings: dict[str, Any]) -> None:
        self._size = size
        self._settings = {k: v for k, v in settings.items() if k not in _NOT_SHARED}
        self._processes: list[subprocess.Popen[bytes]] = []

    def start(self, job: Job) -> None:
        """Start the workers, once. Each stops when its input closes, so none outlives us."""
        if len(self._processes) == self._size:
            return
        secrets = {name: getattr(job.options, name) for name in job.options.secrets}
        spec = RunSpec(secrets | {"db": job.crawl.db.location}, self._settings, is_worker=True)
        self._processes = [spec.start() for _ in range(self._size)]

    def stop(self) -> None:
        for process in self._processes:
            close_input(process)

    def wait(self, seconds: float) -> None:
        """Stop the workers, and kill any that take longer. That loses only requests in flight."""
        self.stop()
        for process in self._processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(seconds)
            process.kill()
            process.wait()


def run_worker(spec: RunSpec) -> CrawlError | None:
    """Work on the crawl until it ends or standard input closes, and return any failure."""
    launch = Launch(spec.settings)

    def stop_when_input_closes() -> None:
        loop = asyncio.get_running_loop()

        def listen() -> None:
            os.read(sys.stdin.fileno(), 1)
            with suppress(RuntimeError):  # The loop has ended already.
                loop.call_soon_threadsafe(launch.current.stop, "shutdown")

        threading.Thread(target=listen, daemon=True).start()

    launch.crawler.signals.connect(stop_when_input_closes, signals.engine_started)
    return launch.run(spec.arguments).failure
