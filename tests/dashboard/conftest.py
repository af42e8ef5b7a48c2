import threading

import pytest

from tests.dashboard.client import Dashboard
from tests.support.server import page, words
from tests.support.shell import WAIT_TIMEOUT


@pytest.fixture
def open_dashboard(shell):
    opened = []

    def start(*flags):
        opened.append(Dashboard(shell, *flags))
        return opened[-1]

    yield start
    for each in opened:
        each.stop()


@pytest.fixture
def dashboard(open_dashboard):
    return open_dashboard()


class GatedPages:
    """Routes for a chain of pages, each of which answers only when it is let through."""

    def __init__(self, length):
        self._length = length
        self._passes = threading.Semaphore(0)
        self.routes = {"/": page("/p/1", "/gone")} | {
            f"/p/{n}": self._page for n in range(1, length)
        }

    def allow(self, pages=1):
        self._passes.release(pages)

    def open(self):
        self.allow(10 * self._length)

    def _page(self, asked):
        self._passes.acquire(timeout=WAIT_TIMEOUT)
        number = int(asked.path.removeprefix("/p/"))
        links = [f"/p/{number + 1}"] * (number + 1 < self._length)
        return page(*links, title=f"Page {number}", text=f"{words(number)} stop{number}")


@pytest.fixture
def gated_pages():
    made = GatedPages(10)
    yield made
    made.open()
