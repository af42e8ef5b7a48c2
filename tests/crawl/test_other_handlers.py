"""The identity, secrets and guards of a crawl with a user's code, by either download handler."""

import gzip
from itertools import repeat

import pytest

from tests.support.server import ScriptedResponse, moved, page
from tests.support.subclass import LISTS_PAGES, run

STOCK = 'DOWNLOAD_HANDLERS={"http": "scrapy.core.downloader.handlers.http11.HTTP11DownloadHandler"}'
either_handler = pytest.mark.parametrize("handler", [(), ("-s", STOCK)], ids=["libcurl", "stock"])


@either_handler
def test_secrets_reach_the_site_alone_and_are_not_stored(shell, serve, handler):
    other = serve({"*": page()}, "127.0.0.2")
    site = serve({"/": page(other / "link"), "/away": moved(other / "hop")})
    shell.write(
        "jar.txt",
        "127.0.0.1\tFALSE\t/\tFALSE\t0\tjar\tSECRET\n127.0.0.2\tFALSE\t/\tFALSE\t0\tb\tSECRET",
    )
    source = """
class Mine(SiteSpider):
    name = "mine"
    header = ["X-Key: SECRET", "Cookie: given=SECRET"]
    def parse_page(self, response):
        yield get_retry_request(response.request, spider=self, max_retry_times=1)
        yield response.follow("/away", method="POST", dont_filter=True)
"""
    options = {"auth": "me:pw", "cookies": "jar.txt", "user_agent": "Mine/1", "check": "external"}
    _, done = run(shell, site, source, *handler, "-L", "DEBUG", db="a.db", **options)
    assert site.hits["/"] == 2
    for asked in site.log:
        assert asked.headers["authorization"] == "Basic bWU6cHc="
        assert asked.headers["x-key"] == "SECRET"
        assert asked.headers["cookie"] == "jar=SECRET; given=SECRET"
    assert {"/link", "/hop"} <= other.hits.keys()
    for asked in other.log:
        assert asked.headers["user-agent"] == "Mine/1"
        assert asked.headers.keys().isdisjoint({"authorization", "x-key", "cookie"})
    stored = shell.query("SELECT request FROM aux_requests WHERE kind = 'request'", "a.db")
    assert not any(name in str(stored) for name in ("Q29va2ll", "QXV0aG9yaXph", "WC1LZXk"))
    assert "SECRET" not in done.err
    assert ("makes its own connections" in done.err) == bool(handler)


@either_handler
def test_rows_of_dead_links_and_of_bodies_that_are_not_whole(shell, serve, dead_origin, handler):
    bomb = gzip.compress(page("/beyond").encode() + b" " * 10**6)
    routes = {
        "/endless": ScriptedResponse(repeat(b"<p>" * 1000)),
        "/bomb": ScriptedResponse(bomb, headers={"Content-Encoding": "gzip"}),
        "/cut": ScriptedResponse(wire=b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n<html>"),
    }
    site = serve(routes | {"/": page(*routes, dead_origin), "/beyond": page()})
    options = {"max_size": "20KB", "check": "external"}
    run(shell, site, LISTS_PAGES, *handler, "-s", "RETRY_TIMES=0", **options)
    rows = shell.rows()
    assert {rows.outcome(path) for path in routes} == {(200, "ok", "truncated")}
    assert rows["/bomb"]["size"] == rows["/endless"]["size"] <= 20 * 1024
    assert rows.outcome(f"{dead_origin}/") == (None, "broken", "refused")
    assert "/beyond" in rows.paths()


@either_handler
def test_a_public_sites_link_to_a_private_address_is_not_sent(shell, serve, handler):
    private = serve({"*": page()}, "127.0.0.2")
    proxy = serve({"http://site.example/": page(private.url)})
    shell.env |= {"http_proxy": proxy.origin, "no_proxy": "127.0.0.2"}
    proxy.url = "http://site.example/"
    run(shell, proxy, LISTS_PAGES, *handler, check="external")
    assert (shell.rows()[private.url]["reason"], private.log) == ("private-address", [])
