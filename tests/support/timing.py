"""Synchronising a test with its crawl by events, so that no result depends on speed."""

import math
import signal
from contextlib import suppress

import psutil

from tests.support.shell import wait_for

# For a crawl whose requests a test holds, so that none is given up and sent again.
LONG_TIMEOUT = 600
LOG_TO_FILE = "-s", "LOG_LEVEL=INFO", "-s", "LOG_FILE=crawl.log"


def block_until(site, until):
    """Block a route until `until()` is true or the site stops."""
    while not until() and not site.stopped.wait(0.005):
        pass


class RequestGate:
    """Blocks a site's responses while it has had more than `level` requests."""

    def __init__(self, site, level):
        self._site, self.level = site, level
        answer = site.answer

        def held(asked):
            block_until(site, lambda: len(site.log) <= self.level)
            return answer(asked)

        site.answer = held

    def wait_until_blocking(self):
        wait_for(lambda: len(self._site.log) > self.level, f"{self.level} requests")

    def allow(self, requests):
        self.level = len(self._site.log) + requests
        self.wait_until_blocking()

    def open(self):
        self.level = math.inf


def respects_delay(site, delay):
    """Whether no request came before its turn, counting from robots.txt.

    A server may note a request late, which makes the next gap look short. It cannot note the
    first one later than it answers it, and the crawl's first wait begins with that answer.
    """
    times = [asked.time - site.log[0].time for asked in site.log]
    return all(time > turn * delay - 0.01 for turn, time in enumerate(times))


def press_ctrl_c_twice(shell, process):
    """Send SIGINT twice to a command started `LOG_TO_FILE`."""
    process.send_signal(signal.SIGINT)
    # Two pending signals would be delivered as one.
    wait_for(lambda: "Received SIGINT" in (shell.folder / "crawl.log").read_text())
    process.send_signal(signal.SIGINT)


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
