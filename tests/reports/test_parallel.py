"""Work on stored pages is shared with worker processes, which never outlive the caller."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import closing
from functools import partial
from itertools import count, cycle
from pathlib import Path
from typing import NamedTuple

import psutil
import pytest

from benchmarks import generated
from sitespider.errors import CrawlError
from sitespider.limits import MiB
from sitespider.reports.core import parallel
from sitespider.reports.core.parallel import map_pages
from sitespider.store.catalog import Catalog
from tests.support.shell import wait_for


class Page(NamedTuple):
    number: int
    id: int = 1
    size: int = MiB


def read(crawl, page):
    return os.getpid(), page.number, crawl.body(page.id)[1]


def in_worker(caller, action, crawl, page):
    if os.getpid() != caller:
        action()


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def refuse():
    raise CrawlError("No.")


def hang():
    print(os.getpid(), flush=True)
    threading.Event().wait()


def wait_for_a_hanging_worker(location):
    parallel.usable_cores = lambda: 2
    signal.signal(signal.SIGINT, signal.default_int_handler)
    function = partial(in_worker, os.getpid(), hang)
    all(x is None for x in map_pages(Catalog().open(location), function, map(Page, count())))


@pytest.fixture
def crawl(tmp_path, store, monkeypatch):
    monkeypatch.setattr(parallel, "usable_cores", lambda: 3)
    location = Catalog(store or str(tmp_path)).new_location("blog.example")
    generated.generate(location, 5, 0)
    with closing(Catalog().open(location)) as opened:
        yield opened


@pytest.mark.both_stores
def test_results_are_in_order_and_few_items_are_read_ahead(crawl):
    bodies = {row_id: crawl.body(row_id)[1] for (row_id,) in crawl.db.fetch("row_id", "bodies")}
    numbers, processes = count(), set()
    pages = map(Page, numbers, cycle(bodies))
    with closing(map_pages(crawl, read, pages)) as results:
        for done, (row_id, (pid, *result)) in enumerate(zip(cycle(bodies), results)):
            assert result == [done, bodies[row_id]]
            processes.add(pid)
            if len(processes) == 3:
                break
    assert next(numbers) - done <= 13
    assert [pid for pid in processes if psutil.pid_exists(pid)] == [os.getpid()]


def test_a_small_job_starts_no_process(crawl, monkeypatch):
    monkeypatch.delattr(subprocess, "Popen")
    results = map_pages(crawl, read, [Page(number, size=1000) for number in range(20)])
    assert [result[:2] for result in results] == [(os.getpid(), number) for number in range(20)]


@pytest.mark.parametrize(
    ("action", "error", "message"),
    [
        (die, CrawlError, r"^A process that reads the stored pages ended \(status -9\): check"),
        (refuse, CrawlError, r"^No\.$"),
        (partial(divmod, 1, 0), RuntimeError, "ZeroDivisionError"),
    ],
)
def test_the_failure_of_a_worker_is_raised(crawl, action, error, message):
    with pytest.raises(error, match=message):
        list(map_pages(crawl, partial(in_worker, os.getpid(), action), map(Page, count())))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_busy_worker_ends_with_its_caller(crawl, number):
    program = f"import sys, {__name__} as test; test.wait_for_a_hanging_worker(sys.argv[1])"
    command = [sys.executable, "-c", program, crawl.db.location]
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], stderr=subprocess.PIPE) as caller:
        worker = psutil.Process(int(caller.stderr.readline()))
        caller.send_signal(number)
        caller.communicate()
    wait_for(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
