"""Rendering when pages, sites or the browser fail, and when the crawl is stopped."""

import os
import re
import signal
from contextlib import suppress

import psutil
import pytest

from tests.render.pages import LEAF, adding_from, data, scripted
from tests.support.server import CLOSE_CONNECTION, page, text
from tests.support.shell import wait_for
from tests.support.timing import LOG_TO_FILE, block_until, is_running, press_ctrl_c_twice

pytestmark = pytest.mark.usefixtures("chromium")

CHAIN_LENGTH = 7


@pytest.fixture(scope="module")
def site(module_serve):
    third_party = module_serve({"*": data("", wait=600)}, host="127.0.0.2")
    tracker = f"<script src={third_party / 'tracker.js'}></script>"
    pages = {
        "/loop": scripted("for (;;);", "<a href=/beside-loop>served</a>"),
        "/leaving": scripted("onpagehide = onunload = () => { for (;;); }; add('/')"),
        "/waiting": scripted("fetch('/api/never'); setTimeout(add, 50, '/beside-waiting')"),
        "/flaky": scripted(adding_from("/api/flaky")),
        "/failing": scripted(adding_from("/api/failing") + "add('/')"),
        "/huge": scripted("add('/before-the-cut'); document.body.append('a'.repeat(200000))"),
        "/tracked": scripted("add('/')", tracker),
        "/starved": scripted("", tracker),
        "/last": scripted("add('/after-it-all')"),
    }
    return module_serve(
        pages
        | {
            "/": page(*pages),
            "/api/never": data("", wait=600),
            "/api/flaky": lambda asked: (
                CLOSE_CONNECTION if asked.attempt < 3 else data("/by-flaky")
            ),
            "/api/failing": text("Down", 503),
            "*": LEAF,
        }
    )


@pytest.fixture(scope="module")
def rows(module_shell, site):
    tabs = "-s", "SITESPIDER_RENDER_TABS=2"
    return module_shell.crawl(site, "--render", "--timeout", 8, "--max-size", "100KB", *tabs)


def note_of(shell, url):
    return shell.query(f"SELECT note FROM url_rows WHERE url = '{url}'")[0][0]


@pytest.mark.parametrize("name", ["loop", "waiting"])
def test_a_page_that_hangs_keeps_the_links_that_it_has(rows, site, module_shell, name):
    assert rows.outcome(f"/{name}") == (200, "ok", "truncated")
    # The page and its request have the same timeout, and either may meet it first.
    assert re.search("timeout|timed out", note_of(module_shell, site / name))
    assert rows[f"/beside-{name}"]["result"] == "ok"


def test_other_pages_are_unharmed(rows):
    complete = {path for path in rows.paths() if rows[path]["reason"] is None}
    assert {"/leaving", "/tracked", "/last", "/after-it-all"} <= complete


def test_a_page_is_retried_after_a_transient_subrequest_failure(rows):
    assert rows.outcome("/flaky") == (200, "ok", None)
    assert "/by-flaky" in rows


def test_a_page_whose_data_never_comes_says_so(rows, site, module_shell):
    assert rows.outcome("/failing") == (200, "ok", "truncated")
    assert "/api/failing failed: HTTP 503" in note_of(module_shell, site / "failing")


def test_a_page_left_empty_by_a_third_party_says_so(rows, site, module_shell):
    assert rows.outcome("/starved") == (200, "ok", "truncated")
    assert "tracker.js failed" in note_of(module_shell, site / "starved")


def test_a_dom_is_cut_at_max_size(rows):
    assert rows.outcome("/huge") == (200, "ok", "truncated")
    assert rows["/huge"]["size"] <= 100 * 1024
    assert "/before-the-cut" in rows


def test_a_page_that_crashes_its_tab_costs_one_row(shell, serve):
    greedy = "const all = []; for (;;) all.push(new Array(1e7).fill(0.5))"
    site = serve({"/": scripted(greedy, "<a href=/next>a</a>"), "/next": scripted("add('/end')")})
    rows = shell.crawl(site, "--render")
    assert rows.outcome("/") == (200, "ok", "truncated")
    assert "crashed" in note_of(shell, site.url)
    assert "/end" in rows


class PausedCrawl:
    """A crawl of a chain of pages, which waits in the middle of one page until it is released."""

    def __init__(self, shell, serve, *flags, **options):
        self._paused_at = 4

        def api(n):
            def respond(asked):
                block_until(self.site, lambda: self._paused_at != n)
                return data(f"/{min(n + 1, CHAIN_LENGTH - 1)}")

            return respond

        routes = {f"/{n or ''}": scripted(adding_from(f"/api/{n}")) for n in range(CHAIN_LENGTH)}
        self.site = serve(routes | {f"/api/{n}": api(n) for n in range(CHAIN_LENGTH)})
        self.crawl = shell.start(
            "sitespider", "crawl", self.site.url, "--render", *flags, **options
        )
        self.run_to(self._paused_at)

    def release(self):
        self._paused_at = None

    def run_to(self, n):
        """Let the crawl reach the middle of page `n`, and list the processes that it has then."""
        self._paused_at = n
        wait_for(lambda: self.site.hits[f"/api/{n}"])
        self._started = {}
        for each in psutil.Process(self.crawl.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                self._started[each] = " ".join(each.cmdline())

    def process_with(self, argument):
        return next(each for each, command in self._started.items() if argument in command)

    def wait_for_the_browser_to_end(self):
        wait_for(lambda: not any(map(is_running, self._started)), "the browser to end")


def assert_complete(shell):
    rows = shell.rows()
    assert [rows.outcome(url) for url in rows] == [(200, "ok", None)] * CHAIN_LENGTH


def test_a_kill_leaves_no_browser_and_loses_no_page(shell, serve):
    paused = PausedCrawl(shell, serve)
    assert is_running(paused.process_with("chrom"))
    paused.crawl.kill()
    paused.wait_for_the_browser_to_end()
    paused.release()
    shell.sitespider("resume")
    assert_complete(shell)
    assert paused.site.hits["/2"] == 1


def test_ctrl_c_finishes_the_page_in_flight(shell, serve):
    paused = PausedCrawl(shell, serve, start_new_session=True)
    os.killpg(paused.crawl.pid, signal.SIGINT)  # As a terminal does.
    paused.release()
    paused.crawl.finish(130)
    rows = shell.rows()
    assert (rows.outcome("/4"), rows["/5"]["result"]) == ((200, "ok", None), "pending")
    assert paused.site.hits["/4"] == 1
    paused.wait_for_the_browser_to_end()


def test_a_second_ctrl_c_stores_no_partial_page(shell, serve):
    paused = PausedCrawl(shell, serve, *LOG_TO_FILE)
    press_ctrl_c_twice(shell, paused.crawl)
    paused.crawl.finish(130)
    assert shell.rows()["/4"]["result"] == "pending"
    paused.wait_for_the_browser_to_end()


def test_a_browser_or_a_driver_that_dies_is_replaced(shell, serve):
    paused = PausedCrawl(shell, serve)
    paused.process_with("--remote-debugging-pipe").kill()
    paused.run_to(6)
    paused.process_with("run-driver").kill()
    paused.release()
    paused.crawl.finish()
    assert_complete(shell)
