"""Hops, loops and gates. One crawl visits them all, on each store."""

import pytest

from tests.support.server import ScriptedResponse, moved, page, text, tree


def gate(cookie, otherwise):
    return lambda asked: page() if cookie in asked.headers.get("cookie", "") else otherwise


def chain(name, hops):
    return {f"/{name}{n}": moved(f"/{name}{n + 1}") for n in range(hops)} | {
        f"/{name}{hops}": page()
    }


@pytest.mark.both_stores
def test_redirects(shell, serve):
    other = serve({"/": page("/not-followed")}, host="127.0.0.2")
    linked = {
        "/folder": moved("folder/", 301),
        "/self": moved("/self"),
        "/ping": moved("/pong"),
        "/gate": gate("a=1", moved("/gate", Set_Cookie="a=1")),
        "/door": gate("b=1", moved("/porter")),
        "/tagged": moved("/tagged?utm_source=self"),
        "/session": moved("/landing?PHPSESSID=77#part"),
        "/latin": moved("/caf\xe9 x"),
        "/utf-8": moved("/naïve".encode().decode("latin-1")),
        "/false-gzip": ScriptedResponse(
            "x", 301, headers={"Location": "/a", "Content-Encoding": "gzip"}
        ),
        "/nowhere": ScriptedResponse(page(), 302),
        "/nonsense": moved("http://[/"),
        "/app": moved("whatsapp://send"),
        "/away": moved(other.url),
        "/twenty0": moved("/twenty1"),
        "/long0": moved("/long1"),
    }
    routes = chain("twenty", 20) | chain("long", 21) | linked
    routes |= {"/pong": moved("/ping"), "/porter": moved("/door", Set_Cookie="b=1")}
    routes["/a"] = ScriptedResponse(
        wire=b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nEtag: \0\r\n\r\n"
    )
    site = serve(routes | {"/": page(*linked), "/folder/": page("inside"), "*": page()})
    rows = shell.crawl(site, "--check", "external")

    assert rows["/folder/inside"]["depth"] == 2
    for path in ("/self", "/ping", "/long0"):
        assert rows.outcome(path) == (302, "broken", "redirect-loop")
    assert (rows["/pong"]["result"], rows["/twenty0"]["result"]) == ("redirect", "redirect")
    for path in (
        "/gate",
        "/door",
        "/tagged",
        "/landing",
        "/twenty20",
        "/caf%E9%20x",
        "/na%C3%AFve",
    ):
        assert rows.outcome(path) == (200, "ok", None), path
    assert "/tagged?utm_source=self" not in rows
    assert rows.outcome("/nowhere") == (302, "broken", "http-error")
    assert rows.outcome("/nonsense") == (302, "broken", "invalid-url")
    assert rows["/false-gzip"]["redirect_to"] == site / "a"
    assert rows.outcome("/app") == (302, "redirect", None)
    assert (rows[other.url]["status"], rows[other.url]["internal"]) == (200, False)
    assert "/not-followed" not in other.hits
    assert all("cookie" not in asked.headers for asked in other.log)


def test_a_resumed_crawl_passes_the_sites_gate_again(shell, serve):
    pages = tree(30)
    site = serve({"/robots.txt": text(""), "/gate": moved("/", Set_Cookie="in=1")})
    site.routes["*"] = lambda a: pages.get(a.path) if "cookie" in a.headers else moved("/gate")
    shell.crawl(site, "--max-pages", 6)
    shell.sitespider("resume", "--max-pages", "none")
    assert shell.rows().paths() == set(pages)


@pytest.mark.both_stores
def test_a_retry_sees_that_redirects_have_been_mended(shell, serve):
    routes = {"/": page("/old", "/ping", "/still", "/fine", "/on"), "/on": page("/end")}
    routes |= {"/old": moved("/mid"), "/mid": moved("/gone"), "/fine": moved("/")}
    routes |= {"/ping": moved("/pong"), "/pong": moved("/ping")}
    site = serve(routes | {"/still": moved("/via"), "/via": moved("/end")})
    assert shell.crawl(site).paths("broken") == {"/gone", "/ping", "/end"}
    site.routes |= {"/old": moved("/new"), "/new": page(), "/pong": page()}
    shell.sitespider("resume", "--retry")
    retried, rows = shell.graph(), shell.rows()
    assert site.hits["/fine"] == 1
    assert all(row["found_on"] for url, row in rows.items() if url != site.url)
    assert f"{len(rows)} found" in shell.sitespider("status").out
    shell.crawl(site)
    assert shell.graph() == retried


def test_a_resumed_crawl_gets_the_cookie_that_the_home_page_gave(shell, serve):
    pages, refusal = tree(30), ScriptedResponse(status=403)
    site = serve({"*": lambda a: pages.get(a.path) if "cookie" in a.headers else refusal})
    site.routes["/"] = ScriptedResponse(page(*pages), headers={"Set-Cookie": "in=1"})
    shell.crawl(site, "--max-pages", 3)
    shell.sitespider("resume", "--max-pages", "none")
    assert (shell.rows().paths(), site.hits["/"]) == (set(pages), 2)
