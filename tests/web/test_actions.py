"""A crawl changes nothing on the site, and hands out none of its tokens."""

import shlex
import stat
from pathlib import Path

import pytest

from tests.support.server import ScriptedResponse, moved, page, text, words

LOGIN = "--header", "Cookie: session=1"
ACTIONS = {
    "/vote": '<a href="/vote" data-method="post">Yes</a>',
    "/x/1": "<a href=/x/1><svg/></a><a href=/x/1 onclick=\"return confirm('?')\">Go</a>",
    "/x/2": "<a href=/x/2>删除</a>",
    "/x/3": "<a href=/x/3 rel=nofollow>More</a>",
    "/x?nonce=a1b2": "<a href=/x?nonce=a1b2>Go</a>",
    "/admin/": "<a href=/admin/>Desk</a>",
    "/search": "<form action=/search></form>",
    "/5/delete": "<a href=/hop>Hop</a>",
    "/6/trash": "",
}


@pytest.fixture
def site(serve):
    real = (
        '<a href="/posts/1">Show</a><a href="/posts/1" data-method="delete">Delete</a>'
        '<a href="/how-to-delete-a-post">How to delete a post</a>'
    )
    started = serve({"/": real + "".join(ACTIONS.values()), "/hop": moved("/5/delete")})
    started.routes["/sitemap.xml"] = text(started / "6/trash")
    started.routes["*"] = lambda asked: page(text=words(asked.path))
    return started


@pytest.mark.both_stores
def test_no_action_is_requested_and_each_row_says_why(shell, site):
    done = shell.sitespider("crawl", site.url, "--no-robots", "--check", "assets", *LOGIN)
    assert ACTIONS.keys().isdisjoint(site.hits)
    assert shell.rows().paths() == {"/", "/posts/1", "/how-to-delete-a-post"}
    notes = dict(shell.query("SELECT url, note FROM url_rows WHERE reason = 'action'"))
    assert notes.keys() == {site / path for path in ACTIONS} and all(notes.values())
    assert f"{len(ACTIONS)} action" in done.out


def test_the_flag_that_the_report_gives_follows_that_pattern_alone(shell, site):
    shell.crawl(site, *LOGIN)
    [admin] = shell.listing("report", "skipped", "--filter", "admin area")
    shell.sitespider("resume", *shlex.split(admin["to_fetch"]), *LOGIN)
    assert ACTIONS.keys() & site.hits == {"/admin/"}


def test_a_crawl_that_gains_a_session_guards_what_was_pending(shell, site):
    shell.crawl(site, "--max-pages", 1)
    shell.sitespider("resume", "--max-pages", "none", *LOGIN)
    assert ACTIONS.keys().isdisjoint(site.hits)


def test_a_subclasss_rule_and_scrapys_own_login_settings_are_guarded_too(shell, site):
    shell.write(
        "mine.py",
        "from scrapy.linkextractors import LinkExtractor\n"
        "from scrapy.spiders import Rule\n"
        "from sitespider.spiders.site import SiteSpider\n"
        "class Mine(SiteSpider):\n"
        "    rules = [Rule(LinkExtractor(), follow=True)]\n"
        "    custom_settings = {'DEFAULT_REQUEST_HEADERS': {'Cookie': 'session=1'}}\n",
    )
    shell.scrapy("runspider", "mine.py", "-a", f"start_url={site.url}")
    assert "/posts/1" in site.hits and ACTIONS.keys().isdisjoint(site.hits)


def test_a_list_is_guarded_too(shell, site):
    shell.write("list", f"{site / 'a'}\n{site / '5/delete'}")
    shell.sitespider("crawl", "--urls", "list", *LOGIN)
    assert (site.hits["/a"], site.hits["/5/delete"]) == (1, 0)


def test_tokens_reach_no_export_and_only_the_owner_reads_the_crawl(shell, serve):
    links = page(
        "/gone?token=s3cret99", "/a?token=s3cret99", "/x?_wpnonce=n0nce77", "#auth=s3cret99"
    )
    site = serve({"*": lambda asked: None if "gone" in asked.path else links})
    shell.crawl(site / "?token=s3cret99")
    assert site.hits["/a?token=s3cret99"] == 1
    outputs = {kind: shell.sitespider("export", kind).out for kind in ("html", "sitemap", "warc")}
    outputs["markdown"] = shell.sitespider("report", "urls", "--format", "markdown").out
    assert [kind for kind, out in outputs.items() if "s3cret99" in out or "n0nce77" in out] == []
    assert f"<loc>{site / 'a'}</loc>" in outputs["sitemap"]
    assert {stat.S_IMODE(file.stat().st_mode) for file in Path(shell.store).iterdir()} == {0o600}


@pytest.mark.parametrize(
    "flags",
    [("--cookies", "id=s3cret"), ("--header", "X:", "s3cret"), ("--login", "me:s3cret@a.example")],
)
def test_a_mistyped_secret_is_not_repeated(shell, dead_origin, flags):
    assert "s3cret" not in shell.sitespider("crawl", dead_origin, *flags, status=2).err


def test_long_cookies_are_sent_whole_or_refused(shell, serve):
    site = serve({"/": ScriptedResponse(page("/a"), headers={"Set-Cookie": "new=1"}), "/a": page()})
    pairs = dict.fromkeys("abc", "x" * 3000)
    shell.write("jar", "\n".join(f"127.0.0.1 FALSE / FALSE 0 {k} {v}" for k, v in pairs.items()))
    assert "8,190 bytes" in shell.sitespider("crawl", site.url, "--cookies", "jar", status=2).err
    header = "; ".join(map("=".join, pairs.items()))
    shell.crawl(site, "--header", f"Cookie: {header}")
    assert all(header in asked.headers["cookie"] for asked in site.log)
