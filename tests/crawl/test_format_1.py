"""Crawls that release 0.1.0 stored are migrated, read the same, resume, and serve as `--since`."""

import json
import shlex
from functools import cache

import pytest
from warcio import ArchiveIterator

from tests.support import format_1
from tests.support.format_1.cases import CASES, LOGIN
from tests.support.format_1.sites import ACTIONS, APP, HOME, Proxy, set_up
from tests.support.shell import Shell

pytestmark = pytest.mark.both_stores

NO_LIMIT = "--max-pages", "none"
QUEUED = "stock", "sold-out", "api", "product/1", "product/2", "shop"


@pytest.fixture
def proxy(shell):
    started = Proxy()
    set_up(shell, started)
    yield started
    started.stop()


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """A function that runs a command to its end, once, and returns the shell with its crawl."""
    proxy = Proxy()

    @cache
    def run(command):
        shell = Shell(tmp_path_factory.mktemp("unbroken"))
        set_up(shell, proxy)
        shell.start(*command).finish()
        return shell

    yield run
    proxy.stop()


def in_order(rows):
    return sorted(rows, key=repr)


def answer(shell, question):
    return shell.listing(*question.split(), "--all")


def stored_bodies(shell):
    """By URL, from the WARC export."""
    shell.sitespider("export", "warc", "--output", "bodies.warc.gz")
    with (shell.folder / "bodies.warc.gz").open("rb") as file:
        return {
            record.rec_headers["WARC-Target-URI"]: record.content_stream().read().decode("latin-1")
            for record in ArchiveIterator(file)
            if record.rec_type == "response" and record.http_headers.get_statuscode() == "200"
        }


@pytest.mark.parametrize("case", CASES)
def test_it_is_migrated_and_reads_the_same(shell, case):
    then = format_1.restore(case, shell)
    for question, entries in then["answers"].items():
        columns = entries[0] if entries else ()  # A report may have gained others since.
        now = [{name: each[name] for name in columns} for each in answer(shell, question)]
        assert now == entries, question
    assert stored_bodies(shell) == then["bodies"]
    for view, rows in then["views"].items():
        assert in_order(shell.query(f"SELECT * FROM {view}")) == in_order(map(tuple, rows))
    assert shell.query("SELECT version > 1 FROM sitespider_format") == [(True,)]


@pytest.mark.parametrize("case", ["finished", "limit", "killed", "list", "folder"])
def test_it_resumes_to_what_an_unbroken_crawl_stores(shell, proxy, unbroken, case):
    then = format_1.restore(case, shell)
    shell.sitespider("resume", *NO_LIMIT)
    whole = unbroken(CASES[case].command)
    assert shell.graph() == whole.graph()
    assert {url for url, status, *_ in then["views"]["urls"] if status}.isdisjoint(proxy.hits)


def test_indexes_built_by_the_release_take_in_the_pages_of_a_resume(shell, proxy, unbroken):
    format_1.restore("limit", shell)
    shell.sitespider("resume", *NO_LIMIT)
    whole = unbroken(CASES["limit"].command)
    for question in CASES["limit"].questions:
        assert in_order(answer(shell, question)) == in_order(answer(whole, question)), question


def test_a_subclass_resumes_with_its_requests_items_and_state(shell, proxy, unbroken):
    format_1.restore("subclass", shell)
    command = CASES["subclass"].command
    shell.start(*command[:3], "-a", f"db={format_1.NAME}", "-O", "items.json").finish()
    assert in_order(json.loads((shell.folder / "items.json").read_text())) == [
        {"failed": 404},
        {"home": [1, "2020-01-02"]},
        {"order": "POST k 713dfe", "tag": "b'\\xff'"},
        {"product": "Rye"},
        {"product": "Spelt"},
        {"retried": HOME + "shop"},
        {"shop": HOME + "shop"},
        {"stock": "12", "sizes": "(1, 2)", "state": "datetime.date(2020, 1, 2)"},
    ]
    assert {proxy.hits[HOME + path] for path in QUEUED} == {1}
    assert shell.graph() == unbroken(command).graph()


def test_a_trap_stays_cut_until_its_pattern_is_asked_for(shell, proxy):
    format_1.restore("trap", shell)
    before = shell.graph()
    [cut] = answer(shell, "report skipped")
    shell.sitespider("resume")
    assert (shell.graph(), proxy.log) == (before, [])
    shell.sitespider("resume", *shlex.split(cut["to_fetch"]), "--more", 1)
    assert shell.rows().outcome(cut["example"]) == (200, "ok", None)


@pytest.mark.parametrize("case", ["finished", "limit", "killed", "list", "folder", "subclass"])
def test_it_serves_as_since(shell, proxy, unbroken, case):
    then = format_1.restore(case, shell)
    # A subclass is sent every page in full, so the plain spider uses that crawl.
    command = CASES["finished" if case == "subclass" else case].command
    shell.start(*command, "--since", format_1.NAME).finish()
    pages = {url for url, body in then["bodies"].items() if body.startswith("<!doctype")}
    assert proxy.unchanged == (set() if case == "folder" else pages)
    assert shell.graph() == unbroken(command).graph()
    assert stored_bodies(shell).items() >= then["bodies"].items()


def requested_actions(proxy):
    return {path for path in ACTIONS if proxy.hits[APP + path.removeprefix("/")]}


def test_actions_that_were_pending_are_not_requested_on_resuming(shell, proxy):
    format_1.restore("logged-in-limit", shell)
    shell.sitespider("resume", *NO_LIMIT, *LOGIN)
    rows = shell.rows()
    assert rows.paths() == {"/", "/a"}
    assert {rows[path]["reason"] for path in (*ACTIONS, "/bye", "/search")} == {"action"}
    assert not requested_actions(proxy)


def test_its_unchanged_pages_are_searched_for_actions(shell, proxy):
    format_1.restore("logged-in-finished", shell)
    for _ in range(2):  # The second copies from the first, which has the new format.
        proxy.unchanged.clear()
        rows = shell.crawl(APP, "--since", "last", *LOGIN)
        assert APP in proxy.unchanged
        assert (rows["/"]["title"], rows.paths()) == ("Home", {"/", "/a"})
        assert not requested_actions(proxy)
