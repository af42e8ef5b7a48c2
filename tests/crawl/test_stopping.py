"""Stopping a crawl in every way, and going on with it."""

import json
import random
import signal
import sqlite3
import time
from contextlib import closing, suppress

import psutil
import pytest

from tests.support.server import mesh, page, tree
from tests.support.shell import spider_arguments, wait_for
from tests.support.timing import (
    LOG_TO_FILE,
    LONG_TIMEOUT,
    RequestGate,
    is_running,
    press_ctrl_c_twice,
)

JOBDIR = ("-s", "JOBDIR=state")


def start_spider(shell, site, after_requests):
    given = spider_arguments(start_url=site.url, timeout=LONG_TIMEOUT)
    process = shell.start("scrapy", "crawl", "site", *given, *JOBDIR)
    wait_for(lambda: len(site.log) >= after_requests or process.poll() is not None)
    assert process.poll() is None, process.finish()
    return process


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_one_signal_finishes_what_is_in_flight_and_repeats_nothing(shell, serve, number):
    site = serve(tree(200, 0.03))
    gate = RequestGate(site, 60)
    process = start_spider(shell, site, 61)
    # A service manager signals the writer too.
    for each in (process, *psutil.Process(process.pid).children()):
        each.send_signal(number)
    gate.open()
    process.finish()
    assert shell.rows().paths("pending")
    shell.spider(*JOBDIR, start_url=site.url)
    assert shell.rows().paths() == set(site.routes)
    assert max(site.hits.values()) == 1


def test_a_second_ctrl_c_drops_slow_requests_without_calling_them_broken(shell, serve):
    site = serve(tree(10, fan=9))
    quick = dict(site.routes)
    site.routes |= {path: answer for path, answer in tree(10, 600, fan=9).items() if path != "/"}
    process = shell.start("sitespider", "crawl", site.url, "--timeout", LONG_TIMEOUT, *LOG_TO_FILE)
    wait_for(lambda: site.active == 8)
    press_ctrl_c_twice(shell, process)
    assert "sitespider resume" in process.finish(130).out
    assert len(shell.rows().paths("pending")) == 9
    site.routes = quick
    shell.sitespider("resume")
    assert shell.rows().paths() == set(quick)


def test_twenty_kills_end_as_an_unbroken_run_does(shell, serve):
    site = serve(mesh(900, 0.02))
    pick, gate = random.Random(1), RequestGate(site, 0)
    for _ in range(20):
        requests = len(site.log) + pick.randrange(1, 45)
        gate.level = requests + 8  # However late a kill comes, some of the site is left.
        process = start_spider(shell, site, requests)
        time.sleep(pick.random() / 50)
        # Half of the time the writer dies too, in the middle of whatever it is doing.
        for victim in [process, *psutil.Process(process.pid).children()[: pick.randrange(2)]]:
            with suppress(psutil.NoSuchProcess):
                victim.kill()
        process.wait()
    gate.open()
    assert "nterrupted" in shell.sitespider("status").out
    shell.spider(*JOBDIR, "-O", "all.jsonl", start_url=site.url)
    broken_up = shell.graph()
    feed = [json.loads(line) for line in (shell.folder / "all.jsonl").read_text().splitlines()]
    assert sorted(row["url"] for row in feed) == [row[0] for row in broken_up[0]]
    assert shell.query("PRAGMA integrity_check") == [("ok",)]

    shell.crawl(site, "--concurrency", 30)
    assert shell.graph() == broken_up


def test_the_writer_does_not_outlive_a_killed_crawl(shell, serve):
    RequestGate(site := serve(tree(20)), 4)
    process = start_spider(shell, site, 5)
    [writer] = psutil.Process(process.pid).children()
    writer.suspend()  # So it cannot notice that its input has closed.
    process.kill()
    wait_for(lambda: not is_running(writer))


def test_a_forced_exit_does_not_wait_for_the_databases_lock(shell, serve):
    gate = RequestGate(site := serve(tree(20)), 4)
    process = shell.start("sitespider", "crawl", site.url, "--db", "c.db", *LOG_TO_FILE)
    gate.wait_until_blocking()
    [writer] = psutil.Process(process.pid).children()
    with closing(sqlite3.connect(shell.folder / "c.db", timeout=LONG_TIMEOUT)) as other:
        other.execute("BEGIN IMMEDIATE")
        press_ctrl_c_twice(shell, process)
        wait_for(lambda: "SIGINT twice" in (shell.folder / "crawl.log").read_text())
        process.send_signal(signal.SIGINT)
        process.finish(130)
        wait_for(lambda: not is_running(writer))


def test_losing_the_writer_is_loud_and_resumable(shell, serve):
    site = serve(tree(100))
    gate = RequestGate(site, 20)
    process = start_spider(shell, site, 21)
    psutil.Process(process.pid).children()[0].kill()
    gate.open()
    assert "writes the database ended" in process.finish(1).err
    shell.spider(*JOBDIR)
    assert shell.rows().paths() == set(site.routes)


def test_a_jobdir_in_use_or_unfinished_refuses_other_work(shell, serve):
    RequestGate(site := serve(tree(20)), 4)
    first = start_spider(shell, site, 5)
    assert "Another process" in shell.spider(*JOBDIR, start_url=site.url, status=1).err
    first.kill()
    first.wait()
    assert "unfinished crawl" in shell.spider(*JOBDIR, start_url=site / "p/1", status=1).err
    assert len(list((shell.folder / "crawls").glob("*.db"))) == 1


@pytest.mark.both_stores
def test_a_jobdir_starts_afresh_once_its_crawl_is_over_unless_asked_for_more(shell, serve):
    site = serve(tree(9))
    shell.spider(*JOBDIR, start_url=site.url, max_pages=3)
    shell.spider(*JOBDIR, start_url=site.url, max_pages=5)
    assert (len(shell.rows().paths()), site.hits["/"]) == (5, 1)
    site.routes["/"] = page()
    shell.spider(*JOBDIR, start_url=site.url, max_pages=5)
    assert (shell.rows().paths(), site.hits["/"]) == ({"/"}, 2)
    assert len(shell.listing("list")) == 2
