"""Reports on a crawl that is running, killed or paused."""

import threading

import pytest

from sitespider.reports.core.report import View
from sitespider.reports.registry import REPORTS
from tests.support.in_process import InProcess
from tests.support.server import page
from tests.support.shell import wait_for
from tests.support.timing import LOG_TO_FILE, press_ctrl_c_twice


@pytest.mark.both_stores
def test_reports_keep_up_with_a_crawl_and_say_that_it_is_incomplete(shell, serve):
    reader, gate = InProcess(shell), threading.Event()
    site = serve({"/": page("/gone", "/slow", text="early"), "/last": page("/gone")})
    site.routes["/slow"] = lambda _: gate.wait(600) and page("/gone", "/last", text="late")

    def sources(state):
        done = reader.sitespider("report", "broken", "--format", "jsonl")
        assert f"incomplete ({state}" in done.err if state else not done.err
        [entry] = done.entries
        assert entry["pages"] == len(entry["sources"])
        return {url.removeprefix(site.origin) for url in entry["sources"]}

    process = shell.start("sitespider", "crawl", site.url, "--timeout", "1h")
    wait_for(lambda: site.hits["/slow"] and shell.rows().paths("broken"))
    assert sources("running") == {"/"}
    assert reader.listing("search", "late") == []
    with shell.open() as crawl:
        for report in REPORTS.values():
            report.prepare(crawl)
    process.kill()
    process.wait()
    wait_for(lambda: reader.listing("status")[0]["state"] == "interrupted")
    assert "This crawl is incomplete" in reader.sitespider("export", "html").out

    process = shell.start("sitespider", "resume", *LOG_TO_FILE)
    wait_for(lambda: site.hits["/slow"] == 2)
    press_ctrl_c_twice(shell, process)
    process.finish(130)
    assert sources("paused") == {"/"}

    gate.set()
    shell.sitespider("resume", "--more", 1)
    with shell.open() as crawl:  # With its index behind, as between a dashboard's refreshes.
        assert len(list(REPORTS["links"].listing(crawl, View(offset=3)).entries)) == 1
    assert sources("at its limit") == {"/", "/slow"}
    shell.sitespider("resume", "--max-pages", "none")
    assert sources(None) == {"/", "/slow", "/last"}
    assert [entry["url"] for entry in reader.listing("search", "late")] == [site / "slow"]
