"""Endless URL spaces are cut, and large finite ones are not."""

import calendar
import re
import shlex
from random import Random
from urllib.parse import parse_qsl, urlencode
from uuid import UUID

import pytest

from tests.support.server import ScriptedResponse, page, text, words

FACETS = {
    name: [f"{name}{letter}" for letter in "abcdefg"]
    for name in ("hue", "size", "fit", "make", "age")
}


def number_in(path):
    return int(re.search(r"-?\d+", path)[0])


def noise(*seed):
    """Unlike `hash`, the same in every run."""
    return Random(str(seed)).getrandbits(60)


def months(path):
    year, month = divmod(n := number_in(path), 12)
    name = f"{calendar.month_name[month + 1]} {year}"
    return page(
        f"/x/{n - 1}",
        f"/x/{n + 1}",
        title=name,
        text=f"No events in {name}. Request {UUID(int=Random(n).getrandbits(128))}",
    )


def days(path):
    if "day" in path:
        return page("/", text=f"Nothing on day {path}")
    return months(path) + "".join(f'<a href="{path}/day{d}">{d}</a>' for d in range(1, 29))


def facets(path):
    chosen = dict(parse_qsl(path.partition("?")[2]))
    links = (
        f'<a href="/x/1?{urlencode(chosen | {name: value})}">{value}</a>'
        for name, values in FACETS.items()
        for value in values
    )
    return page(title="Shirts " + " ".join(chosen.values()), text="No shirts match") + "".join(
        links
    )


# How each page of the space under /x/ is made, and the most requests that it may take.
ENDLESS = {
    "calendar": (months, 1000),
    "growing-path": (lambda path: page("more/", text="Not found"), 1000),
    "unknown-session-id": (
        lambda path: (
            page(f"/x/1?s={noise(path)}", text="Welcome") + f'<img src="/a.gif?t={noise(path)}">'
        ),
        1000,
    ),
    "calendar-with-days": (days, 3000),
    "facets": (facets, 3000),
}
LAST = 600


def onward(path):
    return [f"/x/{number_in(path) + 1}"] * (number_in(path) < LAST)


FINITE = {
    "readings": lambda path: page(
        *onward(path), text=" ".join(f"{noise(path, n) % 300 / 10}" for n in range(24))
    ),
    "downloads": lambda path: (
        ScriptedResponse(b"%PDF", type="application/pdf")
        if "get" in path
        else page(*onward(path), f"{path}/get")
    ),
    "articles": lambda path: page(*onward(path), text=words(path)),
    "gallery": lambda path: page(*onward(path)) + f'<img src=/blank.gif data-src="{path}.jpg">',
    "listing": lambda path: (
        page(text=words(path)) if "item" in path else page(*onward(path), f"{path}/item")
    ),
    "figures": lambda path: page(
        *onward(path), text=" ".join(f"SKU{noise(path, n)}" for n in range(20))
    ),
}


def site_with(serve, make):
    return serve(
        {"/": page("/x/1"), "*": lambda a: make(a.path) if a.path.startswith("/x/") else None}
    )


@pytest.mark.parametrize("name", ENDLESS)
def test_an_endless_space_is_cut(shell, serve, name):
    make, most = ENDLESS[name]
    site = site_with(serve, make)
    done = shell.sitespider("crawl", site.url, "--max-pages", most + 1)
    assert len(site.log) <= most
    assert re.search(rf"(?m)^ +[\d,]+  {site.origin}/x/\*", done.out)


def test_assets_that_prove_to_be_pages_that_name_assets_are_cut_too(shell, serve):
    fallback = '<link rel=stylesheet href="css/app.css"><script src="js/app.js"></script>'
    site = serve({"*": fallback, "/robots.txt": text("")})
    rows = shell.crawl(site, "--check", "assets", "--no-sitemaps", "--max-pages", 3000)
    assert not rows.paths("pending")
    assert {rows[path]["reason"] for path in rows.paths("skipped")} == {"trap"}


@pytest.mark.parametrize("name", FINITE)
def test_a_long_chain_that_yields_something_is_not(shell, serve, name):
    rows = shell.crawl(site_with(serve, FINITE[name]))
    assert rows[f"/x/{LAST}"]["result"] == "ok"
    assert "trap" not in {row["reason"] for row in rows.values()}


def test_what_was_cut_is_listed_and_can_be_fetched(shell, serve):
    site = site_with(serve, lambda path: page(*onward(path)))
    assert f"/x/{LAST}" not in shell.crawl(site)
    [cut] = shell.listing("report", "skipped")
    assert (cut["reason"], cut["pattern"]) == ("trap", f"{site.origin}/x/*")
    shell.sitespider("resume", "--no-traps")
    assert shell.rows()[f"/x/{LAST}"]["result"] == "ok"


@pytest.mark.both_stores
def test_a_pattern_that_was_cut_is_named_with_the_flag_that_fetches_it(shell, serve):
    def answer(asked):
        if "history" in asked.path:
            return ScriptedResponse(
                page(text=words(asked.path)), headers={"X-Robots-Tag": "noindex"}
            )
        return page("?action=history", text=words(asked.path))

    site = serve({"/": page(*(f"/wiki/{n}" for n in range(30))), "*": answer})
    done = shell.sitespider("crawl", site.url, "--no-sitemaps")
    assert f"20  {site.origin}/wiki/*?action=history\n" in done.out
    [cut] = shell.listing("report", "skipped")
    assert re.search(shlex.split(cut["to_exclude"])[1], cut["example"])
    shell.sitespider("resume", *shlex.split(cut["to_fetch"]))
    assert len(shell.rows().paths()) == 61


def test_a_retry_restores_a_pattern_that_was_cut_while_it_was_closed(shell, serve):
    site = serve({"/": page(*(f"/?tab={n}" for n in range(30))), "/?sitespider=probe": page()})
    site.routes["*"] = ScriptedResponse(status=403)
    assert len(shell.crawl(site, "--no-sitemaps").paths("skipped")) == 20
    site.routes["*"] = lambda asked: page(text=words(asked.path))
    shell.sitespider("resume", "--retry")
    assert len(shell.rows().paths()) == 31


def test_static_files_behind_nofollow_links_are_all_fetched(shell, serve):
    links = "".join(f"<a rel=nofollow href=/src/{n}/reset.txt>Source</a>" for n in range(30))
    site = serve(
        {"/": links, "*": ScriptedResponse("", type="text/plain", headers={"ETag": '"1"'})}
    )
    assert len(shell.crawl(site, "--no-sitemaps").paths()) == 31


def test_a_canonical_url_is_a_page_to_fetch(shell, serve):
    in_a_header = ScriptedResponse(page(), headers={"Link": '</b>; rel="canonical"'})
    routes = {"/x/a": "<link rel=canonical href=/a>", "/x/b": in_a_header}
    site = serve(routes | {"/": page(*routes), "/a": page(), "/b": page()})
    assert shell.crawl(site).paths() >= {"/a", "/b"}


def test_a_start_page_that_says_nofollow_is_followed_and_the_summary_says_so(shell, serve):
    site = serve({"/": "<meta name=robots content=nofollow>" + page("/a"), "/a": page()})
    assert "start page says nofollow" in shell.sitespider("crawl", site.url).out
    assert site.hits["/a"] == 1
