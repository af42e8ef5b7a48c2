"""Several processes on one crawl."""

import random
import signal
import time

import psutil
import pytest

from tests.support.postgres import PASSWORD
from tests.support.server import mesh, tree
from tests.support.shell import Shell, spider_arguments, wait_for
from tests.support.timing import LONG_TIMEOUT, RequestGate, is_running


@pytest.fixture
def on_server(tmp_path, postgres):
    """A shell with no default PostgreSQL store, and the URL of a new database."""
    shell = Shell(tmp_path)
    yield shell, postgres.new_database()
    shell.close()


def page_requests(site):
    return sum(count for path, count in site.hits.items() if path in site.routes)


def test_four_workers_with_kills_and_a_restart_end_as_one_unbroken_run(on_server, postgres, serve):
    shell, db = on_server
    site = serve(mesh(1000, 0.02))
    pick, gate = random.Random(2), RequestGate(site, 20)
    given = spider_arguments(start_url=site.url, db=db, timeout=LONG_TIMEOUT)

    def uncommitted():
        [(stored,)] = shell.query("SELECT count(*) FROM urls WHERE status < 400", db)
        return sum(path in site.hits for path in site.routes) - stored

    workers = [shell.start("scrapy", "crawl", "site", *given) for _ in range(4)]
    gate.wait_until_blocking()
    wait_for(lambda: shell.query("SELECT count(*) FROM workers", db) == [(4,)])
    assert shell.sitespider("status", "--db", db).out.count("Worker: ") == 4
    gate.allow(150)
    assert site.peak_concurrency <= 8
    for step in ("kill", "restart", "kill", "kill"):
        if step == "restart":
            gate.level = len(site.log) + 200  # It comes while pages are being committed.
            wait_for(lambda: len(site.log) > gate.level - 150)
            postgres.stop()
            time.sleep(1)
            postgres.start()
        else:
            gate.allow(pick.randrange(20, 80))
            # All but what is in flight, or was at an earlier kill.
            wait_for(lambda: uncommitted() <= 8 * (5 - len(workers)), "answers to be committed")
            workers.pop(pick.randrange(len(workers))).kill()
    gate.open()
    logs = [worker.finish().err for worker in workers]

    assert len(shell.listing("list")) == 0
    assert all(PASSWORD not in log for log in logs)
    # At each kill: those, and what was sent as the last answers came in.
    assert page_requests(site) - len(site.routes) <= (8 + 16 + 24) + 3 * 8
    together = shell.graph(db)
    shell.crawl(site, "--concurrency", 50)
    assert shell.graph() == together


@pytest.mark.both_stores
def test_local_workers_keep_to_the_limits_of_the_whole_crawl(shell, serve):
    site = serve(tree(1000, 0.02))
    gate = RequestGate(site, 30)
    flags = ("--workers", 3, "--concurrency", 4, "--max-pages", 1000, "--timeout", LONG_TIMEOUT)
    first = shell.start("sitespider", "crawl", site.url, *flags)
    gate.wait_until_blocking()
    joining = shell.start("sitespider", "resume", "--max-pages", 500)
    wait_for(lambda: shell.query("SELECT count(*) FROM workers") == [(4,)] and site.active == 4)
    gate.open()
    first.finish()
    joining.finish()
    assert len(shell.rows().paths()) == page_requests(site) == 500
    assert site.peak_concurrency == 4


def test_one_ctrl_c_stops_every_local_worker_and_repeats_nothing(shell, serve):
    site = serve(tree(3000, 0.1))
    process = shell.start("sitespider", "crawl", site.url, "--workers", 2, "--concurrency", 2)
    wait_for(lambda: site.log)
    wait_for(lambda: shell.query("SELECT count(*) FROM workers WHERE rate > 0") == [(2,)])
    family = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(signal.SIGINT)
    assert "Paused" in process.finish(130).out
    assert not any(map(is_running, family))
    assert len(shell.rows().paths()) == page_requests(site)


def test_a_worker_that_is_cut_off_is_taken_over_and_does_no_harm_on_return(on_server, serve):
    shell, db = on_server
    site = serve(tree(400, 0.03, fan=20))
    gate = RequestGate(site, 40)
    arguments = ("crawl", site.url, "--db", f"{db}#shared")
    frozen = shell.start("sitespider", *arguments)
    gate.wait_until_blocking()
    family = [psutil.Process(frozen.pid), *psutil.Process(frozen.pid).children()]
    for each in family:
        each.suspend()
    gate.open()
    try:
        shell.sitespider(*arguments)
        finished = shell.graph(db)
    finally:
        for each in family:
            each.resume()
    frozen.finish()
    assert shell.graph(db) == finished
    assert shell.query("SELECT count(*) FROM shared.urls WHERE result = 'ok'", db) == [(400,)]


def test_a_jobdir_goes_on_with_a_crawl_on_a_server_and_keeps_no_password(on_server, serve):
    shell, db = on_server
    site = serve(tree(9))
    shell.spider("-s", "JOBDIR=state", start_url=site.url, db=db, max_pages=2)
    assert PASSWORD not in (shell.folder / "state" / "crawl").read_text()
    shell.env["PGPASSWORD"] = PASSWORD
    shell.spider("-s", "JOBDIR=state", more=100)
    assert shell.rows(db).paths() == set(site.routes)


def test_a_wrong_database_gets_one_sentence_without_the_password(shell, postgres, dead_origin):
    dead = f"postgresql://me:wrong-pw@{dead_origin.removeprefix('http://')}/db"
    for db, cause in [
        (postgres.url(password="wrong-pw"), "password authentication failed"),
        (postgres.url("absent"), 'database "absent" does not exist'),
        (dead, "refused"),
    ]:
        [line] = shell.sitespider("crawl", dead_origin, "--db", db, status=3).err.splitlines()
        assert cause in line
        assert "wrong-pw" not in line
        assert PASSWORD not in line

    shell.write("psycopg.py", "raise ImportError")
    assert "extra [postgres]" in shell.sitespider("status", "--db", dead, status=3).err
