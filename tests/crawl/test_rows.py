"""The row that each URL gets, the links between rows, and the stored bodies."""

import re
import sqlite3
from contextlib import closing

import pytest

from sitespider.items import ROW_FIELDS
from tests.support.server import ScriptedResponse, moved, page, text

HOME = """<title> Bread &amp;\n butter </title>
<a href="/menu#soups" rel="NoFollow">Our
  <b>menu</b></a> <a href="/lost">x</a> <a href="/fault">x</a> <a href="/was">x</a>
<a href="{other}/far">x</a> <a href="tel:123">x</a> <a href="/list.PDF?v=1">x</a>
<a href="/photo"><img src="/cake.png" alt="A cake"></a>
<form action="/order"></form> <link rel="dns-prefetch" href="{other}/hint">"""


@pytest.fixture(scope="module")
def crawled(module_shell, module_serve):
    other = module_serve({"*": page()}, host="127.0.0.2")
    site = module_serve(
        {
            "/": HOME.format(other=other.origin),
            "/menu": page("/", "wine"),
            "/wine": ScriptedResponse(page(), type="Text/HTML; Charset=UTF-8"),
            "/fault": text("no", 500),
            "/was": moved("/is", 308),
            "/is": page("/below"),
            "/below": page(),
            "/photo": ScriptedResponse(b"\xff\xd8" * 500, type="image/jpeg"),
        }
    )
    done = module_shell.spider("-s", "LOGSTATS_INTERVAL=600", start_url=site.url)
    return site, other, module_shell.rows(), done


def test_a_page_has_every_field(crawled):
    site, _, rows, _ = crawled
    home = dict(rows["/"])
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", home.pop("fetched_at"))
    assert home.pop("elapsed_ms") >= 0
    assert home == {
        "url": site.url, "status": 200, "result": "ok", "reason": None, "internal": True,
        "depth": 0, "found_on": None, "redirect_to": None, "content_type": "text/html",
        "title": "Bread & butter", "size": len(site.routes["/"]),
    }  # fmt: skip
    assert rows["/wine"]["content_type"] == "text/html"
    assert (rows["/wine"]["depth"], rows["/wine"]["found_on"]) == (2, site / "menu")


def test_failures_have_rows(crawled):
    rows = crawled[2]
    assert rows.outcome("/lost") == (404, "broken", "http-error")
    assert rows.outcome("/fault") == (500, "broken", "http-error")


def test_a_redirect_is_a_row_and_no_click(crawled):
    site, _, rows, _ = crawled
    assert (*rows.outcome("/was"), rows["/was"]["redirect_to"]) == (
        308,
        "redirect",
        None,
        site / "is",
    )
    assert (rows["/is"]["depth"], rows["/is"]["found_on"]) == (1, site / "was")
    assert rows["/below"]["depth"] == 2


def test_assets_forms_and_other_sites_are_recorded_but_not_requested(crawled):
    site, other, rows, _ = crawled
    assert rows.outcome("/cake.png") == rows.outcome("/list.PDF?v=1") == (None, "skipped", "asset")
    assert rows.outcome(other / "far") == (None, "skipped", "external")
    assert rows["/order"]["result"] == "skipped"
    assert other / "hint" not in rows
    assert not other.log
    assert not {"/cake.png", "/list.PDF?v=1", "/order"} & site.hits.keys()


def test_an_asset_with_a_pages_name_is_sized_from_its_header(crawled):
    row = crawled[2]["/photo"]
    assert (row["result"], row["content_type"], row["size"]) == ("ok", "image/jpeg", 1000)


def test_each_url_is_requested_once_with_an_honest_name(crawled):
    site = crawled[0]
    assert {path for path, count in site.hits.items() if count > 1} == {"/fault"}
    assert all("sitespider/" in asked.headers["user-agent"] for asked in site.log)
    assert site.requests_for("/menu")[0].headers["accept"].startswith("text/html")


def test_the_views_work_in_plain_sqlite(crawled, module_shell):
    site = crawled[0]
    [path] = (module_shell.folder / "crawls").iterdir()
    assert re.fullmatch(r"127\.0\.0\.1-\d{8}T\d{6}Z\.db", path.name)
    with closing(sqlite3.connect(path)) as db:
        assert tuple(each[0] for each in db.execute("SELECT * FROM urls").description) == ROW_FIELDS
        links = db.execute("SELECT * FROM links WHERE source = ?", [site.url]).fetchall()
    assert (site.url, site / "menu", "soups", "a", "Our menu", "nofollow") in links
    assert (site.url, site / "photo", None, "a", "A cake", None) in links
    assert (site.url, site / "order", None, "form", "", None) in links
    assert len(links) == 9


def test_pages_are_stored_byte_for_byte_and_nothing_else_is(crawled, module_shell):
    site = crawled[0]
    with module_shell.open() as crawl:
        bodies = {url: body for _, url, _, body in crawl.bodies()}
    assert bodies[site.url] == site.routes["/"].encode()
    assert set(bodies) == {site / path for path in ("", "menu", "wine", "is", "below")}


def test_the_log_is_a_few_lines(crawled):
    lines = crawled[3].err.splitlines()
    assert "into crawls/127.0.0.1-" in lines[0]
    assert any("6 ok, 1 redirect, 2 broken, 4 skipped" in line for line in lines)
    assert len(lines) < 10
