"""robots.txt, sitemaps, waiting when asked to, and a site in trouble."""

import gzip

import pytest

from tests.support.server import CLOSE_CONNECTION, ScriptedResponse, moved, page, text, tree
from tests.support.timing import block_until, respects_delay


def sitemap(tag, *urls):
    entries = "".join(f"<{tag}><loc>\n {url} </loc></{tag}>" for url in urls)
    root = "urlset" if tag == "url" else "sitemapindex"
    return f'<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root}>'


def test_robots_txt_is_followed_to_another_host_and_binds_redirects_too(shell, serve):
    rules = b"\xef\xbb\xbfUser-agent: site\nDisallow: /\n\nUser-agent: SITESPIDER/2\nDisallow: /no"
    other = serve({"/rules": text(rules)}, host="127.0.0.2")
    routes = {"/": page("/no", "/yes", "/hop"), "/yes": page(), "/hop": moved("/no/2")}
    site = serve(routes | {"/robots.txt": moved(other / "rules")})
    rows = shell.crawl(site)
    assert rows.paths("skipped") == {"/no", "/no/2"}
    assert set(site.hits) == {*routes, "/robots.txt", "/sitemap.xml"}
    assert site.hits["/robots.txt"] == 1

    shell.sitespider("resume", "--no-robots")
    assert shell.rows().paths("broken") == {"/no", "/no/2"}


def test_crawl_delay_is_a_minimum(shell, serve):
    site = serve(tree(4) | {"/robots.txt": text("User-agent: *\nCrawl-delay: 0.5")})
    shell.crawl(site, "--delay", "0.1")
    assert respects_delay(site, 0.5)


@pytest.mark.both_stores
def test_sitemaps_of_every_kind(shell, serve):
    other = serve(host="127.0.0.2")
    site = serve({"/": page("/linked"), "/orphan": page("/its-child"), "*": page()})
    entity = f'<!DOCTYPE u [<!ENTITY e "{site / "expanded"}">]>' + sitemap("url", "&e;")
    parts = {
        "/a.gz": ScriptedResponse(
            gzip.compress(sitemap("url", site / "orphan", other.url).encode()), type=None
        ),
        "/b.txt": text(f"\ufeff{site / 'from-text'}\r\n\r\n{site / 'linked'}\r\n"),
        "/c": moved("/c.xml"),
        "/entity.xml": entity,
    }
    site.routes |= parts | {
        "/robots.txt": text(f"sitemap: {site / 'index.xml'}"),
        "/index.xml": sitemap("sitemap", site / "index.xml", *(site / path for path in parts)),
        "/c.xml": sitemap("url", site / "q?a=1&amp;b=2&c=3"),
    }
    rows = shell.crawl(site, "--check", "external")
    assert rows.paths() == {"/", "/linked", "/orphan", "/its-child", "/from-text", "/q?a=1&b=2&c=3"}
    assert [rows[path]["depth"] for path in ("/linked", "/orphan", "/its-child")] == [1, None, None]
    assert "/sitemap.xml" not in site.hits
    assert not other.log


def test_a_sitemap_with_as_many_urls_as_the_protocol_allows(shell, serve):
    site = serve({"/": page()})
    site.routes["/sitemap.xml"] = sitemap("url", *(site / f"{n}/{'x' * 50}" for n in range(50_000)))
    assert len(shell.crawl(site, "--max-pages", 1).paths("pending")) == 50_000


def test_an_outage_is_waited_out_behind_scrapys_cache(shell, serve):
    pages = tree(40)

    def down_for_twelve_requests(asked):
        return (
            CLOSE_CONNECTION
            if 20 < len(site.log) <= 32
            else pages.get(asked.path.partition("?")[0])
        )

    site = serve({"*": down_for_twelve_requests, "/robots.txt": text("")})
    cache = "-s", "HTTPCACHE_ENABLED=1", "-s", "HTTPCACHE_DIR=cache"
    assert shell.crawl(site, *cache).paths() == set(pages)


def test_a_long_outage_stops_the_crawl_and_breaks_no_link(shell, serve):
    pages = tree(60)
    site = serve(
        {"*": lambda asked: pages.get(asked.path) if len(site.log) < 20 else CLOSE_CONNECTION}
    )
    done = shell.sitespider("crawl", site.url, "-s", "SITESPIDER_OUTAGE_WAIT=1", status=3)
    assert "has been down" in done.err
    assert not shell.rows().paths("broken")
    site.routes = pages
    shell.sitespider("resume")
    assert shell.rows().paths() == set(pages)


def test_robots_txt_is_waited_for_when_it_is_rate_limited(shell, serve):
    busy = ScriptedResponse(status=429, headers={"Retry-After": "1"})
    site = serve(tree(3))
    site.routes["/robots.txt"] = lambda a: (
        busy if a.attempt == 1 else "User-agent: *\nDisallow: /p/"
    )
    assert shell.crawl(site).paths() == {"/"}
    assert site.log[1].time - site.log[0].time >= 1


def test_a_further_host_of_the_site_gets_time_to_recover(shell, serve):
    other = serve({"/": page()}, host="127.0.0.2")
    other.routes["/robots.txt"] = lambda asked: text("", 503 if asked.attempt < 4 else 404)
    rows = shell.crawl(serve({"/": page(other.url)}), "--allowed-domains", other.host)
    assert rows[other.url]["result"] == "ok"


def test_a_sitemap_that_fails_is_mentioned_and_can_be_retried(shell, serve):
    site = serve({"/": page(), "/orphan": page(), "/sitemap.xml": ScriptedResponse(status=501)})
    assert "Cannot read the sitemap" in shell.sitespider("crawl", site.url).err
    site.routes["/sitemap.xml"] = sitemap("url", site / "orphan")
    shell.sitespider("resume", "--retry")
    assert shell.rows().paths() == {"/", "/orphan"}


def test_a_page_in_a_section_that_only_the_sitemap_leads_to_is_found_on_another(shell, serve):
    def after_a_is_stored(asked):
        block_until(site, lambda: site.hits["/from-a"])
        return page("/a")

    site = serve({"/": page(), "/a": page("/a", "/from-a"), "/b": after_a_is_stored})
    site.routes["/sitemap.xml"] = sitemap("url", site / "a", site / "b")
    assert shell.crawl(site)["/a"]["found_on"] == site / "b"


def test_an_offline_check_leaves_a_sitemap_on_another_site_alone(shell, serve):
    live = serve(host="127.0.0.2")
    site = serve({"/": page(), "/robots.txt": text(f"Sitemap: {live / 'map.xml'}")})
    assert "sitemap" not in shell.sitespider("check", site.url, "--offline").err
    assert not live.log


def test_a_wait_that_robots_txt_asked_for_goes_with_it(shell, serve):
    site = serve(tree(3) | {"/robots.txt": text("User-agent: *\nCrawl-delay: 86400")})
    assert "asks us to wait" in shell.sitespider("crawl", site.url, status=3).err
    assert list(site.hits) == ["/robots.txt", "/"]
    shell.sitespider("resume", "--no-robots")
    assert len(shell.rows().paths()) == 3
