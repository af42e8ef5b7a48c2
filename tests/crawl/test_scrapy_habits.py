"""What a Scrapy developer expects that `tests/parity` cannot compare with a stock spider."""

import re

import pytest
import trustme

from tests.support.server import ScriptedResponse, page, tree
from tests.support.subclass import IMPORTS, LISTS_PAGES, run

CACHE = ("-s", "HTTPCACHE_ENABLED=1", "-s", "HTTPCACHE_DIR=cache")


def test_the_plain_spiders_log_file_has_scrapys_lines_and_stats_but_no_token(shell, serve):
    site = serve({"/": page("/gone"), "/robots.txt": page(), "*": page()})
    site.routes["/gone"] = ScriptedResponse(status=404)
    start = f"{site.url}?access_token=0123456789abcdef0123"
    site.routes[start.removeprefix(site.origin)] = site.routes["/"]
    shell.spider("--logfile", "crawl.log", "-L", "DEBUG", start_url=start, sitemaps=0)
    log = (shell.folder / "crawl.log").read_text()
    assert f"Crawled (404) <GET {site / 'gone'}>" in log
    assert "INFO: Crawled 0 pages (at 0 pages/min)" in log
    assert "0123456789abcdef0123" not in log
    stats = {name: int(count) for name, count in re.findall(r"'([\w/]+)': (\d+),", log)}
    assert stats["downloader/request_count"] == len(site.log)
    assert stats["downloader/response_status_count/404"] == 1
    assert stats["scheduler/enqueued"] == stats["scheduler/dequeued"] == 2


@pytest.mark.parametrize(
    ("setting", "has_items"), [("ITEMCOUNT=3", True), ("PAGECOUNT_NO_ITEM=3", False)]
)
def test_limits_count_the_subclasss_items_alone(shell, serve, setting, has_items):
    source = LISTS_PAGES if has_items else LISTS_PAGES.replace("yield", "_ =")
    items, done = run(shell, serve(tree(40)), source, "-s", f"CLOSESPIDER_{setting}", concurrency=1)
    assert f"closespider_{setting.partition('=')[0].lower()}" in done.err
    assert (len(items) >= 3) == has_items
    assert shell.rows().paths("pending")


def test_the_cache_keeps_only_what_would_serve_any_crawl(shell, serve):
    def home(asked):
        status = 304 if "if-none-match" in asked.headers else 200
        return ScriptedResponse(page("/long", "/gone"), status, headers={"ETag": '"1"'})

    site = serve({"/": home, "/long": "<p>text" * 2000 + page("/end"), "/end": page()})
    shell.write("scrapy.cfg", "")  # The cache is kept beside it.
    shell.spider(start_url=site.url, max_size="2KB")
    shell.spider(*CACHE, start_url=site.url, max_size="2KB", since="last")
    shell.spider(*CACHE, start_url=site.url)
    assert shell.rows().paths() == {"/", "/long", "/end"}
    assert site.hits["/gone"] == 2


def test_max_time_does_not_wait_for_autothrottle(shell, serve):
    settings = ("ENABLED=1", "START_DELAY=3600", "MAX_DELAY=3600", "DEBUG=0")
    flags = [f"--set=AUTOTHROTTLE_{each}" for each in settings]
    shell.spider(
        *flags, "-s", "DOWNLOAD_DELAY_JITTER=0", start_url=serve(tree(9)).url, max_time=0.5
    )
    assert shell.rows().paths("pending")


def test_a_middleware_sees_no_empty_body_or_guessed_sitemap_to_take_for_a_ban(shell, serve):
    image = ScriptedResponse(b"x" * 10**6, type="image/png")
    site = serve({"/": '<img src="/a.png"><a href="/b">b</a>', "/a.png": image})
    source = """
class Bans:
    def process_response(self, request, response):
        assert response.body
        assert response.status == 200 or "sitemap" not in request.url
        return response

class Mine(SiteSpider):
    name = "mine"
    custom_settings = {"DOWNLOADER_MIDDLEWARES": {Bans: 620}}
"""
    run(shell, site, source, check="assets")
    row = shell.rows()["/a.png"]
    assert (row["result"], row["reason"], row["size"]) == ("ok", None, 10**6)


def test_parse_alone_gets_each_page_once_and_names_may_be_those_of_options(shell, serve):
    source = """
class Mine(SiteSpider):
    name = "mine"
    feed_rows = False
    colour: "NotImported"
    def __init__(self, **arguments):
        super().__init__(**arguments)
        self.shade = self.colour.upper()
    def parse(self, response):
        yield self.check(response)
        yield from response.follow_all(["/p/1", "/p/5"], self.parse)
    def check(self, response):
        return {"url": response.url, "shade": self.shade}
    render = retry = check
"""
    site = serve(tree(6))
    items, _ = run(shell, site, source, colour="red")
    assert sorted(item["url"] for item in items) == sorted(site / path for path in tree(6))
    assert {item["shade"] for item in items} == {"RED"}


def test_a_parse_that_no_page_reaches_is_warned_of(shell, serve):
    source = """
class Mine(SiteSpider):
    name = "mine"
    def parse_start_url(self, response):
        pass
    def parse(self, response):
        pass
"""
    _, done = run(shell, serve({"/": page()}), source)
    assert "Mine.parse gets only the requests that name it" in done.err


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("-s", "SCHEDULER=scrapy_redis.scheduler.Scheduler"), "the setting SCHEDULER, since"),
        (("-s", "COOKIES_ENABLED=0", "-a", "login=/", "-a", "auth=a:b"), "login needs Scrapy's"),
        (("-s", "DOWNLOAD_TLS_MIN_VERSION=1.2"), "needs one of TLSv1.0"),
        (("-a", "tag=x"), "Mine has no such attribute"),
        (("-a", "start_url="), "has a start() but no site"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_sent(shell, serve, flags, cause):
    site = serve({"*": page()})
    start = f"    async def start(self):\n        yield await scrapy.Request('{site.url}')\n"
    shell.write("mine.py", IMPORTS + LISTS_PAGES + start)
    done = shell.scrapy("runspider", "mine.py", "-a", f"start_url={site.url}", *flags, status=1)
    assert cause in done.err
    assert (site.log, list(shell.folder.rglob("*.db"))) == ([], [])


def test_a_folder_as_db_resumes_its_unfinished_crawl_and_then_begins_another(shell, serve):
    site = serve(tree(5))
    shell.spider("-s", "CLOSESPIDER_PAGECOUNT=1", start_url=site.url, db="nightly/", robots=0)
    for count in (1, 2):
        shell.spider(start_url=site.url, db="nightly/", since="last")
        assert len(list(shell.folder.glob("nightly/*.db"))) == count
    assert shell.rows("nightly").paths() == set(tree(5))


@pytest.mark.both_stores
def test_a_requests_priority_is_stored_with_it(shell, serve):
    site = serve({"/": page(*(f"/{number}" for number in range(9))), "*": page()})
    source = """
class Mine(SiteSpider):
    name = "mine"
    def parse_start_url(self, response):
        yield response.follow("/7", priority=10**12)
        yield response.follow("/5", priority=1)
"""
    run(shell, site, source, max_pages=1)
    site.log.clear()
    shell.sitespider("resume", "--more", 2, "--concurrency", 1, "--no-sitemaps")
    assert [asked.path for asked in site.log] == ["/7", "/5"]


def test_tls_versions_and_a_reactorless_crawl(shell, serve):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(shell.folder / "ca.pem")
    site = serve({"/": page()}, certificate=authority.issue_cert("127.0.0.1"))
    given = {"start_url": site.url, "ca_file": "ca.pem"}
    shell.spider(
        "-s", "TWISTED_REACTOR_ENABLED=0", "-s", "DOWNLOAD_TLS_MIN_VERSION=TLSv1.3", **given
    )
    assert shell.rows().paths() == {"/"}
    old = ("-s", "DOWNLOAD_TLS_MIN_VERSION=TLSv1.0", "-s", "DOWNLOAD_TLS_MAX_VERSION=TLSv1.1")
    assert ": tls (" in shell.spider(*old, **given, status=1).err
