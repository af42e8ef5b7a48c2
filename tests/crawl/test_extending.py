"""A user's own spider, middleware and pipeline. The spiders of docs/extending.md run here too."""

from types import SimpleNamespace

import pytest

from sitespider.integration import serialize
from tests.support.server import ScriptedResponse, moved, page, text
from tests.support.shell import wait_for
from tests.support.subclass import IMPORTS, example, run


def test_parse_page_sees_every_page(shell, serve):
    site = serve(
        {"/": "<h1>One</h1>" + page("/2", "/x", "/t"), "/2": "<h1>Two</h1>", "/t": text("")}
    )
    items, _ = run(shell, site, example(0))
    assert items == [{"url": site.url, "heading": "One"}, {"url": site / "2", "heading": "Two"}]


def test_a_rules_callback_runs_once_a_page_and_the_site_is_still_mapped(shell, serve):
    routes = {"/": page("/product/1", "/product/old", "/about"), "/about": page("/product/1")}
    routes |= {"/product/1": page("/product/2", "/help", title="A"), "/help": page()}
    routes |= {"/product/2": page(title="B"), "/product/old": moved("/3"), "/3": page(title="C")}
    site = serve(routes)
    items, _ = run(shell, site, example(1))
    assert sorted(item["name"] for item in items if "name" in item) == ["A", "B", "C"]
    assert shell.rows().paths() == set(routes) - {"/product/old"}
    assert max(site.hits.values()) == 1


def test_a_users_middleware_and_pipeline_join_ours(shell, serve):
    site = serve({"/": page("/a", title="home"), "/a": ScriptedResponse(status=404)})
    run(shell, site, example(2))
    assert site.requests_for("/a")[0].headers["x-crawl"] == "nightly"
    assert (shell.folder / "broken.txt").read_text() == f"{site / 'a'}\n"
    assert shell.rows().outcome("/a") == (404, "broken", "http-error")


def test_rules_of_ones_own_decide_what_is_followed(shell, serve):
    site = serve({"/": page("/yes/1", "/no", "/stock"), "/yes/1": page("/yes/2"), "*": page()})
    source = """
class Mine(SiteSpider):
    name = "mine"
    max_depth = 1
    colour = "red"
    rules = (Rule(SiteLinkExtractor(allow="/yes/")), Rule(LinkExtractor(allow="/stock")))
    def parse_start_url(self, response):
        yield {"colour": self.colour}
"""
    items, _ = run(shell, site, source, colour="blue")
    assert items[0] == {"colour": "blue"}
    assert shell.rows().paths() == {"/", "/yes/1", "/stock"}
    assert (shell.rows()["/no"]["reason"], shell.rows()["/yes/2"]["reason"]) == (
        "excluded",
        "depth",
    )


POSTING = """
class Mine(SiteSpider):
    name = "mine"
    feed_rows = False
    def parse_page(self, response):
        yield {"first": True}
        meta = {"when": datetime.date(2020, 1, 2), "pair": (1, b"\\xff")}
        yield scrapy.Request(
            response.urljoin("/api"), self.got, "POST", {"X-Key": "k"}, b"q=\\xfe", {"c": "1"},
            meta, cb_kwargs={"n": 7},
        )
        yield response.follow("/missing", self.got, errback=self.failed)
    def got(self, response, n):
        kept = response.meta["when"], response.meta["pair"]
        yield {"n": n, "meta": repr(kept), **response.json()}
    def failed(self, failure):
        yield {"failed": failure.value.response.status}
"""


@pytest.mark.both_stores
def test_own_requests_and_items_survive_a_kill(shell, serve):
    site = serve(
        {"/": page(), "/api": ScriptedResponse(wait=60), "/missing": ScriptedResponse(wait=60)}
    )
    shell.write("mine.py", IMPORTS + POSTING)
    jobdir = ("-s", "JOBDIR=state")
    process = shell.start("scrapy", "runspider", "mine.py", "-a", f"start_url={site.url}", *jobdir)
    wait_for(lambda: site.hits["/api"])
    process.kill()
    process.wait()

    site.routes = {"/api": ScriptedResponse('{"answer": 42}', type="application/json")}
    items, _ = run(shell, site, POSTING, *jobdir)
    meta = "(datetime.date(2020, 1, 2), (1, b'\\xff'))"
    expected = [{"first": True}, {"n": 7, "meta": meta, "answer": 42}, {"failed": 404}]
    assert sorted(items, key=str) == sorted(expected, key=str)
    asked = site.requests_for("/api")[-1]
    assert (asked.method, asked.body) == ("POST", b"q=\xfe")
    assert (asked.headers["x-key"], asked.headers["cookie"]) == ("k", "c=1")


def test_the_filter_guards_requests_that_come_another_way(shell, serve):
    other = serve({"*": page()}, host="127.0.0.2")
    site = serve({"/": page("/next"), "*": page()})
    source = f"""
class Mine(SiteSpider):
    name = "mine"
    feed_rows = False
    async def parse_page(self, response):
        if response.url.endswith("next"):
            for url in ("/", "/a.png", "{other.url}", "/fresh"):
                try:
                    await self.crawler.engine.download_async(response.follow(url))
                except Exception as error:
                    yield {{"dropped": error.reason}}
            yield {{"asked": (await response.follow("/b.png")).status}}
"""
    items, _ = run(shell, site, source)
    assert [each.get("dropped") for each in items] == ["excluded", "asset", "external", None]
    assert (site.hits["/"], site.hits["/a.png"], site.hits["/fresh"], other.log) == (1, 0, 1, [])


def test_no_row_is_lost_to_a_users_code_and_a_failed_pipeline_is_loud(shell, serve):
    paths = ["/ignored", "/replaced", "/dropped", "/pipeline-fails", "/callback-fails"]
    site = serve({"/": page(*paths), "/callback-fails": page("/beyond"), "*": page()})
    source = """
class Meddler:
    def process_request(self, request):
        if request.url.endswith("/ignored"):
            raise IgnoreRequest
        if request.url.endswith("/replaced"):
            return scrapy.Request(request.url + "-by-this")
    def process_item(self, item):
        if item.url.endswith("/dropped"):
            raise DropItem("no")
        assert not item.url.endswith("/pipeline-fails")
        return item

class Mine(SiteSpider):
    name = "mine"
    custom_settings = {"DOWNLOADER_MIDDLEWARES": {Meddler: 543}, "ITEM_PIPELINES": {Meddler: 1}}
    def parse_page(self, response):
        assert not response.url.endswith("/callback-fails")
"""
    _, done = run(shell, site, source, status="traceback")
    assert done.status == 1
    assert "pipeline failed on 1 item" in done.err
    assert shell.rows().paths() == {"/", "/beyond", "/replaced-by-this", *paths[2:]}
    assert shell.rows().paths("skipped") == {"/ignored", "/replaced"}


def test_more_start_urls_and_a_pipeline_that_remakes_rows_and_closes_slowly(shell, serve):
    other = serve({"/": page()}, host="127.0.0.2")
    site = serve({"/": ScriptedResponse(page(), wait=0.3)})
    source = f"""
class Remake:
    def process_item(self, item):
        return {{"url": item.url}}
    async def close_spider(self):
        await asyncio.sleep(0.6)

class Mine(SiteSpider):
    name = "mine"
    start_urls = ["{site.url}", "{other.url}"]
    custom_settings = {{"ITEM_PIPELINES": {{Remake: 1}}}}
"""
    items, _ = run(shell, site, source)
    assert [(row["url"], row["result"]) for row in items] == [(site.url, "ok"), (other.url, "ok")]


def test_a_script_that_only_listens_to_signals_hears_whole_rows(shell, serve):
    site = serve({"/": page("/next", title="Home"), "/next": page(title="Next")})
    script = f"""
from scrapy import signals
from scrapy.crawler import AsyncCrawlerProcess
from sitespider.spiders.site import SiteSpider

def scraped(item):
    print(item.title)

def downloaded(response):
    print(response.status)

process = AsyncCrawlerProcess()
crawler = process.create_crawler(SiteSpider)
process.crawl(crawler, start_url="{site.url}", robots=False, sitemaps=False)
crawler.signals.connect(scraped, signals.item_scraped)
crawler.signals.connect(downloaded, signals.response_downloaded)
process.start()
"""
    assert shell.start("python", "-c", script).finish().out.split() == [
        "200",
        "Home",
        "200",
        "Next",
    ]


def test_a_page_can_be_retried_as_in_scrapy_and_a_failed_middleware_is_loud(shell, serve):
    routes = {"/": page("/once", "/always", "/bug"), "/always": page(title="busy")}
    site = serve(
        routes | {"/once": lambda asked: page(title="busy" if asked.attempt == 1 else "ok")}
    )
    source = """
class Buggy:
    def process_request(self, request):
        assert not request.url.endswith("/bug")

class Mine(SiteSpider):
    name = "mine"
    feed_rows = False
    custom_settings = {"DOWNLOADER_MIDDLEWARES": {Buggy: 543}}
    def parse_page(self, response):
        if "busy" in response.text:
            yield get_retry_request(response.request, spider=self, reason="busy")
        elif response.url.endswith("/once"):
            yield {"title": response.css("title::text").get()}
"""
    items, done = run(shell, site, source, status="traceback")
    assert (items, site.hits["/always"]) == ([{"title": "ok"}], 3)
    assert done.status == 1
    assert "middleware failed on 1 request" in done.err


def test_a_copy_of_a_pages_request_is_stored_without_the_environments_proxy(shell, serve):
    proxy = serve({"http://127.0.0.1:1/": page()})
    shell.env["http_proxy"] = f"http://u:p@{proxy.host}"
    source = """
class Mine(SiteSpider):
    name = "mine"
    def parse_page(self, response):
        yield get_retry_request(response.request, spider=self, max_retry_times=1)
"""
    run(shell, SimpleNamespace(url="http://127.0.0.1:1/"), source)
    logins = [
        each.headers["proxy-authorization"] for each in proxy.requests_for("http://127.0.0.1:1/")
    ]
    assert logins == ["Basic dTpw"] * 2
    [(stored,)] = shell.query("SELECT request FROM aux_requests WHERE kind = 'request'")
    request = serialize.loads(stored)
    assert "proxy" not in request["meta"]
    assert b"Proxy-Authorization" not in request["headers"]


def test_a_rule_for_every_link_fetches_only_the_requests_that_get_through(shell, serve):
    site = serve({"/": page("/private", "/list"), "*": page()})
    source = """
class KeepOut:
    async def process_spider_output(self, response, result):
        async for output in result:
            if "private" not in getattr(output, "url", ""):
                yield output

class Mine(SiteSpider):
    name = "mine"
    feed_rows = False
    custom_settings = {"SPIDER_MIDDLEWARES": {KeepOut: 500}}
    rules = [Rule(SiteLinkExtractor(), "note", follow=True)]
    def note(self, response):
        yield {"path": response.url.rpartition("/")[2]}
        if response.url.endswith("/list"):
            rule = {"rule": response.meta["rule"]}
            yield response.request.replace(url=f"{response.url}2", meta=rule)
"""
    items, _ = run(shell, site, source)
    assert sorted(item["path"] for item in items) == ["list", "list2"]
    assert "/private" not in site.hits


def test_a_middleware_may_queue_a_copy_of_a_request_and_drop_the_original(shell, serve):
    source = """
class Again:
    def __init__(self, crawler):
        self.crawler = crawler
    from_crawler = classmethod(lambda cls, crawler: cls(crawler))
    def process_response(self, request, response):
        if request.url.endswith("/a") and not request.dont_filter:
            self.crawler.engine.crawl(request.replace(dont_filter=True))
            raise IgnoreRequest
        return response

class Mine(SiteSpider):
    name = "mine"
    delay = 0.2
    custom_settings = {"DOWNLOADER_MIDDLEWARES": {Again: 100}}
"""
    run(shell, serve({"/": page("/a"), "/a": page()}), source, sitemaps=0)
    assert shell.rows().paths() == {"/", "/a"}


def test_a_pipeline_sees_each_title_and_its_change_is_stored(shell, serve):
    source = """
class Shout:
    def process_item(self, row):
        row.title = row.title.upper()
        return row

class Mine(SiteSpider):
    name = "mine"
    custom_settings = {"ITEM_PIPELINES": {Shout: 1}}
"""
    late = "<svg><title>icon</title></svg><title>late</title>"
    rows, _ = run(shell, serve({"/": page("/a", title="home"), "/a": late}), source)
    assert [row["title"] for row in rows] == ["HOME", "LATE"]
