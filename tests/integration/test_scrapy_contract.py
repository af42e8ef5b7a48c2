"""What sitespider assumes of Scrapy beyond its documentation. Read these first when upgrading it.

Each spider runs in a process of its own, since a process can start Twisted's reactor only once.
"""

import ast
import re

import pytest
from scrapy.settings import default_settings

from tests.support.server import page
from tests.support.shell import spider_arguments

# Plain Scrapy. A script's `Subject` is crawled, and what it passes to `note` is printed in order.
PRELUDE = """
import asyncio, contextvars, json

import scrapy
from scrapy import Request, signals
from scrapy.core.engine import ExecutionEngine
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.exceptions import CloseSpider, DontCloseSpider, DropItem, IgnoreRequest
from scrapy.utils.defer import deferred_from_coro

def note(event, **facts):
    print(json.dumps({"event": event, **facts}))

async def pass_turns(count=20):
    for _ in range(count):
        await asyncio.sleep(0)

class ListScheduler(BaseScheduler):
    def __init__(self):
        self.requests = []
    def has_pending_requests(self):
        return bool(self.requests)
    def enqueue_request(self, request):
        self.requests.append(request)
        return True
    def next_request(self):
        return self.requests.pop(0) if self.requests else None
"""
RUN = """
process = AsyncCrawlerProcess({
    "ASYNCIO_EVENT_LOOP": "uvloop.Loop", "LOG_ENABLED": False,
    "TELNETCONSOLE_ENABLED": False, "REMOTE_CONTROL_ENABLED": False,
})
crawling = process.crawl(Subject)
process.start()
crawling.result()
"""


def events_of(shell, source):
    shell.write("subject.py", PRELUDE + source + RUN)
    return shell.start("python", "subject.py").finish().entries


def names(events):
    return [each["event"] for each in events]


def only(events, name, **facts):
    wanted = {"event": name, **facts}.items()
    return [each for each in events if wanted <= each.items()]


SCRAPES = """
scrape = contextvars.ContextVar("scrape", default=None)

class First:
    def process_item(self, item):
        note("first pipeline", seen=scrape.get(), **item)
        if item["number"] == "dropped":
            raise DropItem("dropped")
        assert item["number"] != "failed"
        return item

class Slow:
    async def process_item(self, item):
        await pass_turns()
        return item

class Last:
    def process_item(self, item):
        note("last pipeline", seen=scrape.get(), **item)
        return item

class Refuse:
    def process_request(self, request):
        if request.url == "data:,errback":
            raise IgnoreRequest

class Scheduler(ListScheduler):
    def enqueue_request(self, request):
        note("enqueued", page=request.meta.get("parent"), seen=scrape.get())
        return super().enqueue_request(request)

class Subject(scrapy.Spider):
    name = "subject"
    tasks = []
    custom_settings = {
        "SCHEDULER": Scheduler, "ITEM_PIPELINES": {First: 1, Slow: 2, Last: 3},
        "DOWNLOADER_MIDDLEWARES": {Refuse: 1}, "CONCURRENT_ITEMS": 2,
    }
    async def start(self):
        for name in ("one", "two", "raises", "errback"):
            yield Request(f"data:,{name}", errback=self.failed, meta={"page": name})
    def parse(self, response):
        return self.outputs(response.meta["page"])
    def failed(self, failure):
        return self.outputs(failure.request.meta["page"])
    async def outputs(self, name):
        scrape.set(name)
        asyncio.current_task().add_done_callback(lambda task: note(
            "task done", page=name, cancelled=task.cancelled()
        ))
        for number in (0, "dropped", "failed", 1, 2):
            self.tasks.append(asyncio.current_task())  # Kept, so that no id is used again.
            note("callback", page=name, task=id(self.tasks[-1]))
            await pass_turns()
            yield {"page": name, "number": number}
        yield Request(f"data:,child-of-{name}", self.child, meta={"parent": name})
        assert name != "raises"
    def child(self, response):
        note("child", inherited=scrape.get())
"""
PAGES = ("one", "two", "raises", "errback")


@pytest.fixture(scope="module")
def scrapes(module_shell):
    return events_of(module_shell, SCRAPES)


def test_each_callback_and_errback_runs_in_one_task_of_its_own(scrapes):
    tasks = [{each["task"] for each in only(scrapes, "callback", page=name)} for name in PAGES]
    assert [len(each) for each in tasks] == [1] * len(PAGES)
    assert len(set.union(*tasks)) == len(PAGES)
    # The scrapes overlapped, or sharing a task or a context would have gone unnoticed.
    before_any_ended = scrapes[: names(scrapes).index("task done")]
    assert {each["page"] for each in only(before_any_ended, "callback")} == set(PAGES)


@pytest.mark.parametrize("name", PAGES)
def test_the_task_ends_after_all_its_items_and_requests_are_handled(scrapes, name):
    *before, last = [each for each in scrapes if each.get("page") == name]
    assert last == {"event": "task done", "page": name, "cancelled": False}
    assert len(only(before, "first pipeline")) == 5
    assert {each["number"] for each in only(before, "last pipeline")} == {0, 1, 2}
    assert len(only(before, "enqueued")) == 1


@pytest.mark.parametrize("place", ["first pipeline", "last pipeline", "enqueued"])
def test_a_context_variable_set_in_a_callback_reaches_pipelines_and_the_scheduler(scrapes, place):
    seen = {(each["page"], each["seen"]) for each in only(scrapes, place) if each["page"]}
    assert seen == {(name, name) for name in PAGES}


def test_a_context_variable_outlives_the_scrape_that_set_it(scrapes):
    """A later download inherits the context that woke the engine, so a value may be out of date."""
    assert {each["inherited"] for each in only(scrapes, "child")} & set(PAGES)


def test_scheduling_the_next_call_wakes_an_idle_engine(shell):
    source = """
# Without the periodic poll, an engine that is not woken waits until the test times out.
assert ExecutionEngine._SLOT_HEARTBEAT_INTERVAL
ExecutionEngine._SLOT_HEARTBEAT_INTERVAL = 10**6

class Scheduler(ListScheduler):
    is_waiting = True
    def has_pending_requests(self):
        return self.is_waiting or super().has_pending_requests()

class Subject(scrapy.Spider):
    name = "subject"
    custom_settings = {"SCHEDULER": Scheduler}
    async def start(self):
        self.task = asyncio.create_task(self.add_work())
        yield None
    async def add_work(self):
        engine = self.crawler.engine
        await asyncio.sleep(0.05)  # Any shorter or longer wait gives the same events.
        await pass_turns()
        engine.scheduler.requests.append(Request("data:,"))
        await pass_turns()
        note("before waking", queued=len(engine.scheduler.requests), running=engine.running)
        engine.scheduler.is_waiting = False
        engine._slot.nextcall.schedule()
    def parse(self, response):
        note("parsed")
"""
    assert events_of(shell, source) == [
        {"event": "before waking", "queued": 1, "running": True},
        {"event": "parsed"},
    ]


def test_the_engine_checks_for_idleness_only_when_no_request_is_under_way(shell):
    source = """
class Scheduler(ListScheduler):
    def has_pending_requests(self):
        note("checked")
        return super().has_pending_requests()

class Slow:
    async def process_request(self, request):
        await pass_turns()
    async def process_item(self, item):
        await pass_turns()
        note("item")
        return item

class Subject(scrapy.Spider):
    name = "subject"
    custom_settings = {
        "SCHEDULER": Scheduler, "DOWNLOADER_MIDDLEWARES": {Slow: 1}, "ITEM_PIPELINES": {Slow: 1},
    }
    async def start(self):
        self.crawler.signals.connect(self.idle, signals.spider_idle)
        await pass_turns()
        yield Request("data:,")
    def parse(self, response):
        yield {}
    def idle(self):
        note("idle")
        self.crawler.signals.disconnect(self.idle, signals.spider_idle)
        self.crawler.engine.crawl(Request("data:,again"))
        raise DontCloseSpider
"""
    events = names(events_of(shell, source))
    assert events[:2] == ["item", "checked"]
    assert [name for name in events if name != "checked"] == ["item", "idle", "item"]


def test_a_middlewares_request_goes_to_the_scheduler_with_its_meta_unchanged(shell):
    source = """
TASK = object()

class Scheduler(ListScheduler):
    supports_skip_dupefilter_once = True
    def enqueue_request(self, request):
        once = request.meta.get("skip_dupefilter_once")
        note("enqueued", same=request.meta["task"] is TASK, once=once, forced=request.dont_filter)
        return super().enqueue_request(request)

class Repeat:
    def process_response(self, request, response):
        if "skip_dupefilter_once" in request.meta:
            return response
        return request.replace(meta=request.meta | {"skip_dupefilter_once": True})

class Subject(scrapy.Spider):
    name = "subject"
    custom_settings = {"SCHEDULER": Scheduler, "DOWNLOADER_MIDDLEWARES": {Repeat: 1}}
    async def start(self):
        yield Request("data:,", meta={"task": TASK})
    def parse(self, response):
        note("parsed", same=response.meta["task"] is TASK)
"""
    assert events_of(shell, source) == [
        {"event": "enqueued", "same": True, "once": None, "forced": False},
        {"event": "enqueued", "same": True, "once": True, "forced": False},
        {"event": "parsed", "same": True},
    ]


def test_closing_ends_the_scrapes_then_awaits_the_scheduler_then_sends_the_signals(shell):
    source = """
class Scheduler(ListScheduler):
    def close(self, reason):
        # The last task's done callbacks run after this method, but before the coroutine starts.
        return deferred_from_coro(self.commit())
    async def commit(self):
        note("scheduler closing")
        await pass_turns()
        note("scheduler closed")

class Subject(scrapy.Spider):
    name = "subject"
    start_urls = ["data:,"]
    custom_settings = {"SCHEDULER": Scheduler}
    async def parse(self, response):
        engine = self.crawler.engine
        self.crawler.signals.connect(self.stopped, signals.engine_stopped)
        asyncio.current_task().add_done_callback(lambda _: note("task done"))
        self.closing = asyncio.create_task(engine.close_spider_async(reason="limit"))
        await pass_turns()
        note("running" if engine.running else "not running")
    def closed(self, reason):
        note(f"spider closed: {reason}")
    def stopped(self):
        note("engine stopped")
"""
    assert names(events_of(shell, source)) == [
        "not running",
        "task done",
        "scheduler closing",
        "scheduler closed",
        "spider closed: limit",
        "engine stopped",
    ]


# Scrapy enables a new stock component by itself. Before adding one here, decide whether sitespider
# keeps or replaces it. The orders matter too, since ours are placed among them.
STOCK_COMPONENTS = {
    "DOWNLOADER_MIDDLEWARES_BASE": {
        "offsite.OffsiteMiddleware": 50,
        "robotstxt.RobotsTxtMiddleware": 100,
        "uriuserinfo.UriUserInfoMiddleware": 200,
        "httpauth.HttpAuthMiddleware": 300,
        "downloadtimeout.DownloadTimeoutMiddleware": 350,
        "defaultheaders.DefaultHeadersMiddleware": 400,
        "useragent.UserAgentMiddleware": 500,
        "retry.RetryMiddleware": 550,
        "jsonvalidation.JsonValidationMiddleware": 560,
        "redirect.MetaRefreshMiddleware": 580,
        "httpcompression.HttpCompressionMiddleware": 590,
        "redirect.RedirectMiddleware": 600,
        "cookies.CookiesMiddleware": 700,
        "httpproxy.HttpProxyMiddleware": 750,
        "stats.DownloaderStats": 850,
        "httpcache.HttpCacheMiddleware": 900,
    },
    "SPIDER_MIDDLEWARES_BASE": {
        "start.StartSpiderMiddleware": 25,
        "httperror.HttpErrorMiddleware": 50,
        "referer.RefererMiddleware": 700,
        "urllength.UrlLengthMiddleware": 800,
        "depth.DepthMiddleware": 900,
        "metacopy.MetaCopyDetectionMiddleware": 999,
        "stickymeta.StickyMetaParamsMiddleware": 1000,
    },
    "EXTENSIONS_BASE": {
        "corestats.CoreStats": 0,
        "logcount.LogCount": 0,
        "telnet.TelnetConsole": 0,
        "memusage.MemoryUsage": 0,
        "memdebug.MemoryDebugger": 0,
        "closespider.CloseSpider": 0,
        "feedexport.FeedExporter": 0,
        "logstats.LogStats": 0,
        "spiderstate.SpiderState": 0,
        "throttle.AutoThrottle": 0,
        "remote_control.RemoteControl": 0,
        "event_loop_lag.EventLoopLagMonitor": 0,
    },
    "ITEM_PIPELINES_BASE": {},
}
# The tables that are keyed by a scheme or a format.
STOCK_KEYS = {
    "DOWNLOAD_HANDLERS_BASE": {"data", "file", "ftp", "http", "https", "s3"},
    "FEED_EXPORTERS_BASE": {"csv", "jl", "json", "jsonl", "jsonlines", "marshal", "pickle", "xml"},
    "FEED_STORAGES_BASE": {"", "file", "ftp", "ftps", "gs", "s3", "stdout"},
}


def test_scrapy_has_no_other_table_of_components():
    tables = {name for name in vars(default_settings) if name.endswith("_BASE")}
    unused_by_a_crawl = {"MEDIA_STORAGES_BASE", "SPIDER_CONTRACTS_BASE"}
    assert tables == {*STOCK_COMPONENTS, *STOCK_KEYS, *unused_by_a_crawl}


@pytest.mark.parametrize("table", STOCK_COMPONENTS)
def test_the_stock_components_are_those_that_we_know(table):
    package = "scrapy." + table.removesuffix("_BASE").replace("_", "").lower()
    known = {f"{package}.{path}": order for path, order in STOCK_COMPONENTS[table].items()}
    assert getattr(default_settings, table) == known


@pytest.mark.parametrize("table", STOCK_KEYS)
def test_the_stock_schemes_and_formats_are_those_that_we_know(table):
    assert set(getattr(default_settings, table)) == STOCK_KEYS[table]


ALWAYS_ENABLED = {"LogCount", "LogStats", "MemoryUsage", "EventLoopLagMonitor"}
WITH_USER_CODE = {
    *("UriUserInfoMiddleware", "HttpAuthMiddleware", "DownloadTimeoutMiddleware"),
    *("DefaultHeadersMiddleware", "HttpCompressionMiddleware", "DownloaderStats", "CoreStats"),
    *("StartSpiderMiddleware", "HttpErrorMiddleware", "RefererMiddleware"),
    *("UrlLengthMiddleware", "MetaCopyDetectionMiddleware"),
}
SUBCLASS = """
from sitespider.spiders.site import SiteSpider

class Mine(SiteSpider):
    name = "mine"
    def parse_page(self, response):
        yield {}
"""
NO_DELAY = "AUTOTHROTTLE_START_DELAY=0"
OPT_IN = {
    "AUTOTHROTTLE_ENABLED=1": "AutoThrottle",
    "CLOSESPIDER_PAGECOUNT=9": "CloseSpider",
    "STICKY_META_KEYS=key": "StickyMetaParamsMiddleware",
}


@pytest.mark.parametrize(
    ("command", "also_enabled"),
    [
        pytest.param(("crawl", "site"), set(), id="plain"),
        pytest.param(("runspider", "mine.py"), WITH_USER_CODE, id="subclass"),
        pytest.param(
            ("crawl", "site", *(f"--set={setting}" for setting in (*OPT_IN, NO_DELAY))),
            WITH_USER_CODE | set(OPT_IN.values()),
            id="opted-in",
        ),
    ],
)
def test_the_stock_components_that_a_crawl_enables(shell, serve, command, also_enabled):
    shell.write("mine.py", SUBCLASS)
    # A feed and a JOBDIR would each enable a stock extension that we replace.
    given = spider_arguments(start_url=serve({"/": page()}).url)
    log = shell.scrapy(*command, *given, "-O", "out.json", "-s", "JOBDIR=state", "-L", "INFO").err
    lists = dict(re.findall(r"(?s)INFO: Enabled ([a-z ]+):\n(\[.*?\])", log))
    assert {"extensions", "downloader middlewares", "spider middlewares"} <= set(lists)
    del lists["addons"]
    paths = [path for each in lists.values() for path in ast.literal_eval(each)]
    stock = {path.rpartition(".")[2] for path in paths if path.startswith("scrapy.")}
    assert stock == ALWAYS_ENABLED | also_enabled
