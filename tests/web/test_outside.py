"""Checking other sites' URLs, and what those sites are and are not told."""

import base64
import sqlite3
from contextlib import closing

import pytest

from tests.support.server import ScriptedResponse, moved, page, text
from tests.support.timing import block_until


@pytest.mark.both_stores
def test_verdicts(shell, serve, dead_origin):
    answers = {
        "/fine": ('<title>Fine</title><p id="here"><a href="/deeper">x</a>', "ok", None),
        "/gone": (ScriptedResponse(status=404), "broken", "http-error"),
        "/no-bots": (ScriptedResponse(status=403), "unverified", "blocked"),
        "/999": (ScriptedResponse(status=999), "unverified", "blocked"),
        "/private": (page(), "skipped", "robots"),
    }
    routes = {path: answer for path, (answer, *_) in answers.items()}
    other = serve(routes | {"/robots.txt": text("User-agent: *\nDisallow: /private")}, "127.0.0.2")
    busy = serve({"/": ScriptedResponse(status=429, headers={"Retry-After": "3600"})}, "127.0.0.2")
    ailing = serve({"/robots.txt": text("", 500)}, "127.0.0.2")

    def in_pairs(asked):
        block_until(crowded, lambda: asked.path == "/robots.txt" or crowded.peak_concurrency > 1)
        return ScriptedResponse(wait=0.05)

    def last_of_all(asked):
        """Were the slow host to hold up another, it would time out."""
        block_until(slow, lambda: len(crowded.log) > 12)
        return page()

    crowded, slow = serve({"*": in_pairs}, "127.0.0.2"), serve({"*": last_of_all}, "127.0.0.2")
    expected = {other / path: tuple(outcome) for path, (_, *outcome) in answers.items()}
    expected |= {
        busy.url: ("unverified", "rate-limited"),
        ailing.url: ("skipped", "robots"),
        f"{dead_origin}/": ("broken", "refused"),
        **{slow / str(n): ("ok", None) for n in range(30)},
        **{crowded / str(n): ("ok", None) for n in range(12)},
    }
    site = serve({"/": page(*expected) + f'<form action="{other / "form"}"></form>'})
    rows = shell.crawl(site, "--check", "external")

    assert {url: rows.outcome(url)[1:] for url in expected} == expected
    assert not {"/deeper", "/private", "/form"} & other.hits.keys()
    assert (crowded.peak_concurrency, busy.hits["/"]) == (2, 1)
    assert all("referer" not in asked.headers for asked in other.log)
    assert shell.query("SELECT count(*) FROM pages WHERE anchors LIKE '%here%'") == [(1,)]


def test_a_silent_host_is_waited_for_only_once(shell, serve):
    silent = serve({"*": ScriptedResponse(wait=60)}, "127.0.0.2")
    urls = [silent / str(n) for n in range(30)]
    shell.crawl(serve({"/": page(*urls)}))
    shell.sitespider("resume", "--check", "external", "--timeout", 0.5)
    assert set(map(shell.rows().outcome, urls)) == {(None, "broken", "timeout")}
    assert len(silent.log) <= 1


def test_secrets_reach_the_site_and_nothing_else(shell, serve):
    # Cookies ignore ports, so a neighbour on the same address is the hard case.
    neighbour = serve({"*": page()})
    login = "Basic " + base64.b64encode(b"me:s3cret-pw").decode()
    home = page("/in", "/out", "/logout", neighbour.url) + '<a href="/bye">Sign out</a>'
    routes = {
        "/": ScriptedResponse(home, headers={"Set-Cookie": "new=s3cret-session"}),
        "/in": page(),
    }
    routes["/out"] = moved(neighbour / "hop")

    def members_only(asked):
        is_in = asked.headers.get("authorization") == login
        return routes.get(asked.path) if is_in else ScriptedResponse(status=401)

    site = serve({"*": members_only})
    shell.write("jar.txt", "#HttpOnly_127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\ts3cret-cookie\r\n")
    secrets = {"header": "X-Token: s3cret-token", "cookies": "jar.txt"}
    start = f"http://me:s3cret-pw@{site.host}/"
    flags = ("-L", "DEBUG", "-O", "feed.csv", "-s", "JOBDIR=state")
    first = shell.spider(*flags, start_url=start, check="all", max_pages=1, **secrets)

    assert "auth and header and cookies" in shell.sitespider("resume", "--more", 9, status=2).err
    shell.env["SITESPIDER_AUTH"] = "me:s3cret-pw"
    second = shell.spider(*flags, more=9, **secrets)

    sent = site.requests_for("/in")[0].headers
    assert sent["x-token"] == "s3cret-token"
    assert set(sent["cookie"].split("; ")) == {"sid=s3cret-cookie", "new=s3cret-session"}
    assert not {"/logout", "/bye"} & site.hits.keys()
    assert neighbour.hits["/hop"] == 1
    assert not any({"authorization", "cookie", "x-token"} & a.headers.keys() for a in neighbour.log)
    files = [p.read_bytes() for p in shell.folder.rglob("*") if p.is_file() and p.name != "jar.txt"]
    for written in (first.err.encode(), second.err.encode(), *files):
        assert b"s3cret" not in written
        assert login.encode() not in written


def test_a_public_site_cannot_lead_to_a_private_address(shell, serve):
    """The site is a name that only our proxy knows, and the guard judges each link's address."""
    inside = serve({"*": page()}, host="127.0.0.2")
    by_name = f"http://localhost:{inside.port}/"
    home = page(inside.url, by_name, "/hop", f"http://2130706434:{inside.port}/number")
    proxy = serve({"http://site.test/": home, "http://site.test/hop": moved(inside / "hop")})
    shell.env["http_proxy"] = proxy.origin
    rows = shell.crawl("http://site.test/", "--check", "all")
    for url in (inside.url, by_name, inside / "hop", inside / "number"):
        assert rows.outcome(url) == (None, "skipped", "private-address")
    assert all(path.startswith("http://site.test/") for path in proxy.hits)
    assert not inside.log


def test_the_guard_judges_the_address_that_is_connected_to(shell, serve):
    inside = serve({"*": page()})
    site = serve({"/": page(f"http://localhost:{inside.port}/")})
    shell.sitespider("crawl", site.url, "--db", "site.db")
    with closing(sqlite3.connect(shell.folder / "site.db")) as db, db:
        db.execute("UPDATE crawl SET private_site = 0")  # As if the site had been public.
    shell.sitespider("resume", "--db", "site.db", "--check", "all")
    assert shell.rows("site.db")[f"http://localhost:{inside.port}/"]["reason"] == "private-address"
    assert not inside.log


def test_a_logged_in_crawl_knows_a_log_out_link_however_it_is_dressed(shell, serve):
    links = (
        "<a href=/s/1><svg/></a><a href=/s/1>Log out</a><a href=/s/2>Sign out alice</a>"
        "<a href=/s/3><i>exit_to_app</i> Logout</a><a href=/next>Why we log out idle users</a>"
    )
    site = serve({"/": links, "/next": "<a href=/s/1><svg/></a>"})
    assert shell.crawl(site, "--auth", "a:b").paths("skipped") == {"/s/1", "/s/2", "/s/3"}


def test_secrets_with_no_clear_place_to_go_are_refused(shell, serve):
    first, mine = serve({"/": page()}, "127.0.0.2"), serve({"/": page()})
    listed = ("crawl", "--urls", shell.write("list", f"{first.url}\n{mine.url}"), "--auth", "a:b")
    assert "allowed_domains" in shell.sitespider(*listed, status=2).err
    shell.sitespider(*listed, "--allowed-domains", mine.host)
    assert "authorization" in mine.requests_for("/")[0].headers
    assert all("authorization" not in asked.headers for asked in first.log)

    cookies = shell.write("cookies.txt", "a.example FALSE / FALSE 0 session 1")
    assert (
        "no cookie for" in shell.sitespider("crawl", mine.url, "--cookies", cookies, status=2).err
    )
    assert "secret" not in shell.sitespider("status", "postgresql://u:secret@h/db", status=2).err
