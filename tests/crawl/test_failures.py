"""Every failure is one sentence that names its cause, and a non-zero exit."""

import resource
import sqlite3
from contextlib import closing

import psutil
import pytest

from tests.support.server import ScriptedResponse, moved, page, text, tree, words
from tests.support.timing import RequestGate


def last_line(done):
    return done.err.splitlines()[-1]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["file:///etc/hostname"], "an http(s) URL is needed"),
        (["http://me:s3/cret@localhost"], "login in the URL for 'http://localhost'"),
        (["localhost", "--max-depth", "deep"], "max_depth needs a whole number"),
        (["localhost", "--exclude", "("], "regular expression"),
        (["localhost", "--scope", "any"], "add max_depth or max_pages"),
        (["localhost", "--db", "no/site.db"], "the folder 'no' does not exist"),
        (["localhost", "--max-dept", "1"], "--max-depth"),
    ],
)
def test_bad_usage_exits_2_and_leaves_nothing(shell, flags, cause):
    assert cause in last_line(shell.sitespider("crawl", *flags, status=2))
    assert not list(shell.folder.rglob("*.db"))


def test_the_spider_refuses_an_unknown_option_but_not_scrapyds(shell, serve):
    site = serve({"/": page()})
    assert "did you mean 'max_depth'" in shell.spider(start_url=site.url, maxdepth=2, status=1).err
    assert "for the sitespider command" in shell.spider(start_url=site.url, workers=2, status=1).err
    assert not site.log
    shell.spider(start_url=site.url, _job="17")


@pytest.mark.parametrize(
    ("routes", "cause"),
    [
        ({}, "HTTP 404"),
        ({"/": ScriptedResponse(status=401)}, "log in with auth"),
        ({"/": moved("/a"), "/a": moved("/")}, "redirect-loop"),
        ({"/": page(), "/robots.txt": text("User-agent: *\nDisallow: /")}, "robots.txt forbids"),
        ({"/": page(), "/robots.txt": text("", 503)}, "robots.txt answers HTTP 503"),
    ],
)
def test_a_start_that_gives_no_page_exits_3_and_leaves_nothing(shell, serve, routes, cause):
    done = shell.sitespider("crawl", serve(routes).url, "-s", "RETRY_TIMES=1", status=3)
    assert cause in last_line(done)
    assert not list(shell.folder.rglob("*.db*"))


@pytest.mark.both_stores
def test_the_corrected_command_runs_after_a_dead_start(shell, serve, dead_origin):
    done = shell.spider(
        "-s", "JOBDIR=state", "-s", "RETRY_TIMES=0", start_url=dead_origin, status=1
    )
    assert "refused" in last_line(done)
    shell.spider("-s", "JOBDIR=state", start_url=serve({"/": page()}).url)
    assert len(shell.listing("list")) == 1


def test_a_start_moves_only_if_the_redirect_is_permanent(shell, serve):
    rules = text("User-agent: *\nDisallow: /no")
    new = serve({"/": page("/a", "/no"), "/a": page(), "/robots.txt": rules}, host="127.0.0.2")
    old = serve({"/": moved(new.url, 302)})
    message = last_line(shell.sitespider("crawl", old.url, status=3))
    assert old.url in message
    assert new.url in message

    old.routes["/"] = moved(new / "?utm_source=old", 301)
    assert "crawled from there" in shell.sitespider("crawl", old.url).err
    rows = shell.rows()
    assert (rows[new / "a"]["status"], rows[new / "a"]["internal"]) == (200, True)
    assert new.url in rows
    assert rows[new / "no"]["reason"] == "robots"


def test_no_file_is_overwritten(shell, serve):
    site = serve({"*": page()})
    shell.write("notes.db", "My notes, which are long enough to be mistaken for a header." * 9)
    with closing(sqlite3.connect(shell.folder / "shop.db")) as db:
        db.execute("CREATE TABLE orders (id)")
    shell.sitespider("crawl", site.url, "--db", "done.db")
    before = {path: path.read_bytes() for path in shell.folder.glob("*.db")}
    for url, name, cause in [
        (site.url, "notes.db", "not a crawl"),
        (site.url, "shop.db", "not a crawl"),
        (site.url, "done.db", "finished crawl"),
        (site / "other", "done.db", "another crawl"),
    ]:
        assert cause in last_line(shell.sitespider("crawl", url, "--db", name, status=2))
    assert {path: path.read_bytes() for path in shell.folder.glob("*.db")} == before

    with closing(sqlite3.connect(shell.folder / "done.db")) as db, db:
        db.execute("UPDATE sitespider_format SET version = 99")
    assert "upgrade sitespider" in shell.sitespider("status", "--db", "done.db", status=3).err


def test_a_write_that_fails_is_loud_and_resumable(shell, serve):
    site = serve(tree(60))
    for number, answer in enumerate(site.routes.values()):
        answer.body += words(number, 8000)

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (900_000, 900_000))

    done = shell.start("sitespider", "crawl", site.url, preexec_fn=small_disk).finish(3)
    assert "database" in last_line(done)
    assert shell.rows().paths("pending")
    shell.sitespider("resume")
    assert shell.rows().paths() == set(site.routes)


def test_a_crawl_listens_on_no_port(shell, serve):
    site = serve(tree(20))
    gate = RequestGate(site, 3)
    process = shell.start("scrapy", "crawl", "site", "-a", f"start_url={site.url}")
    gate.wait_until_blocking()
    connections = psutil.Process(process.pid).net_connections()
    assert connections
    assert not [each for each in connections if each.status == psutil.CONN_LISTEN]
