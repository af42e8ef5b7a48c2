"""More processes on this machine, for `--workers`. Each joins the crawl as any other would."""

import asyncio
import os
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any

from scrapy import signals

from sitespider.cli.terminal import say
from sitespider.job.open import Job
from sitespider.runner.detached import Orders, close_input
from sitespider.runner.launch import Launch

# One process holds the JOBDIR and writes the feeds.
_NOT_SHARED = ("JOBDIR", "FEEDS")


class Crew:
    def __init__(self, size: int, settings: dict[str, Any]) -> None:
        self._size = size
        self._settings = {k: v for k, v in settings.items() if k not in _NOT_SHARED}
        self._members: list[subprocess.Popen[bytes]] = []

    def hire(self, job: Job) -> None:
        """Each finishes up when its input closes, as it does however we end."""
        if len(self._members) == self._size:
            return
        secrets = {name: getattr(job.options, name) for name in job.options.secrets}
        orders = Orders(secrets | {"db": job.crawl.db.location}, self._settings, is_worker=True)
        self._members = [orders.start() for _ in range(self._size)]

    def dismiss(self) -> None:
        for member in self._members:
            close_input(member)

    def wait(self, seconds: float) -> None:
        """Killing a worker loses nothing but its requests in flight."""
        self.dismiss()
        for member in self._members:
            with suppress(subprocess.TimeoutExpired):
                member.wait(seconds)
            member.kill()
            member.wait()


def work(orders: Orders) -> None:
    launch = Launch(orders.settings)

    def stop_when_dismissed() -> None:
        loop = asyncio.get_running_loop()

        def listen() -> None:
            os.read(sys.stdin.fileno(), 1)
            with suppress(RuntimeError):  # The loop has ended already.
                loop.call_soon_threadsafe(launch.current.stop, "shutdown")

        threading.Thread(target=listen, daemon=True).start()

    launch.crawler.signals.connect(stop_when_dismissed, signals.engine_started)
    if failure := launch.run(orders.arguments).failure:
        say(f"A worker has stopped. {failure}", "yellow")
