"""Small spiders, each of which is run on `CrawlSpider` and on `SiteSpider`.

A scenario's `requests` are yielded by the home page, and `links` are put on that page.
"""

import hashlib
from pathlib import Path
from urllib.parse import urlsplit

from scrapy import FormRequest, Request, exceptions, signals
from scrapy.downloadermiddlewares.retry import get_retry_request
from scrapy.exceptions import DropItem, IgnoreRequest, StopDownload
from scrapy.http import JsonRequest
from scrapy.spidermiddlewares.httperror import HttpError
from scrapy.utils.request import fingerprint

from tests.parity.site import LARGE

SCENARIOS = {}
_META = (
    *("depth", "redirect_times", "redirect_reasons", "retry_times", "is_start_request"),
    *("delayed", "colour", "cookiejar"),
)
_ERRORS = (
    *(HttpError, IgnoreRequest, StopDownload, exceptions.DownloadCancelledError),
    *(exceptions.ResponseDataLossError, exceptions.DownloadTimeoutError),
)
# Each hop of a redirect reaches the spider, to get its row.
_WITH_HOPS = ("response_received_count",)
_STOCK_HANDLER = "scrapy.core.downloader.handlers.http11.HTTP11DownloadHandler"
_DOWNLOADER = "scrapy.downloadermiddlewares"


class Scenario:
    custom_settings = {}
    links = ()
    # Stats, by the start of their names, that docs/extending.md gives a reason to differ.
    other_stats = ()

    def __init_subclass__(cls):
        if cls.__module__ == __name__:
            SCENARIOS[cls.__name__] = cls

    def parse_page(self, response):
        path = urlsplit(response.url).path
        if path == "/":
            yield from self.requests()
        elif path in self.links or path.startswith("/p/"):
            yield self.describe(response) | {"title": response.css("title::text").get()}

    def requests(self):
        return ()

    def get(self, path, callback=None, kind=Request, **options):
        """Make a request. Keywords that `Request` does not take go into its meta."""
        meta = {
            k: options.pop(k)
            for k in list(options)
            if k not in (*kind.attributes, "data", "formdata")
        }
        url = self.origin + path if path.startswith("/") else path
        return kind(url, callback or self.note, errback=self.failed, meta=meta, **options)

    def describe(self, response):
        return {
            "url": response.url,
            "status": response.status,
            "class": type(response).__name__,
            "size": len(response.body),
            "flags": response.flags,
            "address": str(response.ip_address),
            "protocol": response.protocol,
            "agent": str(response.request.headers.get("User-Agent")),
            "meta": {key: response.meta[key] for key in _META if key in response.meta},
        }

    def note(self, response, **keywords):
        yield self.describe(response) | keywords

    def failed(self, failure):
        yield {"url": failure.request.url, "error": failure.check(*_ERRORS).__name__}


class Defaults(Scenario):
    links = ("/status/404", "/once/503", "/moved/301/status/200")
    other_stats = _WITH_HOPS

    def requests(self):
        yield self.get("/json", cb_kwargs={"n": 1}, colour="red")
        yield self.get("/a", headers={"X-Mine": "1", "User-Agent": "Mine", "Accept": None})
        yield self.get("/b", method="HEAD")
        yield self.get("/c", method="PUT", body=b"\xff")
        yield self.get("/d", kind=FormRequest, formdata={"q": "é"})
        yield self.get("/e", kind=JsonRequest, data={"q": 1})
        yield self.get("/f", delay=0.01)
        yield self.get("/status/410")
        yield self.get("data:text/plain,hello")


class Headers(Scenario):
    custom_settings = {
        "USER_AGENT": "Other/1",
        "DEFAULT_REQUEST_HEADERS": {"X-Default": "1"},
        "COMPRESSION_ENABLED": True,
        "HTTPAUTH_USER": "me",
        "HTTPAUTH_PASS": "pw",
        "HTTPAUTH_DOMAIN": None,
        "REFERRER_POLICY": "origin",
        "STICKY_META_KEYS": ["colour"],
    }

    def requests(self):
        yield self.get("/a", self.then, colour="red", http_user="you", http_pass="pw")
        yield self.get("/b", referrer_policy="no-referrer")
        yield self.get("/c", referrer_policy="unsafe-url")
        yield self.get(self.origin.replace("//", "//us:er@") + "/d")

    def then(self, response):
        yield self.get("/then")


class SwitchedOff(Scenario):
    custom_settings = dict.fromkeys(
        ("COOKIES_ENABLED", "REFERER_ENABLED", "RETRY_ENABLED", "REDIRECT_ENABLED"), False
    ) | {"METAREFRESH_ENABLED": False, "DOWNLOADER_STATS": False}
    links = ("/once/503",)

    def requests(self):
        yield self.get("/set/a", self.then, cookies={"b": "2"})
        yield self.get("/moved/302/status/200", method="POST")
        yield self.get("/refresh", method="POST")

    def then(self, response):
        yield self.get("/then")


class MiddlewaresRemoved(Scenario):
    custom_settings = {
        "DOWNLOADER_MIDDLEWARES": {
            f"{_DOWNLOADER}.retry.RetryMiddleware": None,
            f"{_DOWNLOADER}.useragent.UserAgentMiddleware": None,
            f"{_DOWNLOADER}.robotstxt.RobotsTxtMiddleware": None,
            f"{_DOWNLOADER}.cookies.CookiesMiddleware": None,
        },
        "SPIDER_MIDDLEWARES": {"scrapy.spidermiddlewares.httperror.HttpErrorMiddleware": None},
        "ROBOTSTXT_OBEY": True,
    }
    links = ("/status/503", "/p/private")

    def requests(self):
        yield self.get("/private", cookies={"a": "1"})


class Cookies(Scenario):
    other_stats = _WITH_HOPS

    def requests(self):
        yield self.get("/set/a", self.then, cookies={"b": "2"}, cookiejar="first")
        yield self.get("/set/c", self.then, cookiejar="second")

    def then(self, response):
        jar = response.meta["cookiejar"]
        yield self.get(f"/moved/302/{jar}", cookiejar=jar)
        yield self.get(f"/alone?{jar}", cookiejar=jar, dont_merge_cookies=True, cookies={"d": "4"})


class Retries(Scenario):
    custom_settings = {"RETRY_HTTP_CODES": [403, 500], "RETRY_TIMES": 1}
    links = ("/once/403", "/once/503")

    def requests(self):
        yield self.get("/status/500")
        yield self.get("/status/500?a", dont_retry=True)
        yield self.get("/status/500?b", max_retry_times=0, give_up_log_level="INFO")
        yield self.get("/again", self.again)
        yield self.get("/silent", dont_retry=True, download_timeout=0.2)

    def again(self, response):
        yield get_retry_request(response.request, spider=self, reason="again")


class Flaky:
    def process_request(self, request):
        if request.url.endswith("/p/1") and "retry_times" not in request.meta:
            raise LookupError


class RetryExceptions(Scenario):
    custom_settings = {"RETRY_EXCEPTIONS": [LookupError], "DOWNLOADER_MIDDLEWARES": {Flaky: 600}}

    def requests(self):
        yield self.get("/silent", download_timeout=0.2)


class Redirects(Scenario):
    custom_settings = {"REDIRECT_MAX_TIMES": 2}
    other_stats = _WITH_HOPS

    def requests(self):
        yield self.get("/moved/301/moved/302/a")
        yield self.get("/moved/307/moved/307/moved/307/b", method="POST")
        yield self.get("/moved/302/c", method="POST", body="x")
        yield self.get("/moved/307/d", method="POST", body="x")
        yield self.get("/moved/302/e", method="POST", dont_redirect=True)
        yield self.get("/moved/302/f", method="POST", handle_httpstatus_list=[302])
        yield self.get("/moved/302/g", method="POST", redirect_http_codes=[301])
        yield self.get("/refresh", self.refreshed)

    def refreshed(self, response):
        yield {"url": response.url, "reasons": response.meta["redirect_reasons"]}


class Statuses(Scenario):
    custom_settings = {"HTTPERROR_ALLOWED_CODES": [410]}
    links = ("/status/410", "/status/404")

    def requests(self):
        yield self.get("/status/400", handle_httpstatus_all=True)
        yield self.get("/status/404?a", handle_httpstatus_list=[404])
        yield self.get("/status/410?a", handle_httpstatus_list=[404])
        yield Request(f"{self.origin}/status/406", self.note)


class Sizes(Scenario):
    custom_settings = {"RETRY_ENABLED": False}

    def requests(self):
        for method in ("GET", "POST"):
            yield self.get(f"/bytes/{LARGE}", method=method)
            yield self.get("/bytes/500", method=method, download_maxsize=400)
        yield self.get("/cut", method="POST")
        yield self.get("/cut", method="PUT", download_fail_on_dataloss=False)
        yield self.get("/bytes/600", self.saved, body_file=True)

    def saved(self, response):
        file = Path(response.body_file)
        yield {"saved": file.stat().st_size}
        file.unlink()

    # A row's response is downloaded, and only then refused for the callback.
    other_stats = ("downloader/", "response_received_count")


class Files(Scenario):
    custom_settings = {
        "ITEM_PIPELINES": {"scrapy.pipelines.files.FilesPipeline": 1},
        "RETRY_TIMES": 1,
    }

    def requests(self):
        paths = ("/cut", f"/bytes/{LARGE}", "/status/404", "/moved/302/a")
        yield {"file_urls": [*(self.origin + path for path in paths), "data:,abc"]}

    @staticmethod
    def normalised(item):
        digest = hashlib.md5(b"x" * LARGE).hexdigest()
        return [(file["url"], file["checksum"] == digest) for file in item.get("files", ())] or item


class Depth(Scenario):
    custom_settings = {"DEPTH_LIMIT": 2, "URLLENGTH_LIMIT": 60}
    other_stats = ("depth/", "request_depth_max")

    def requests(self):
        yield self.get("/next/1", self.go_on, dont_filter=True)
        yield self.get("/a", self.deeper)
        yield self.get("/" + "long" * 20)

    def go_on(self, response):
        yield self.get(f"{response.url}1", self.go_on, dont_filter=True)

    def deeper(self, response):
        yield self.get("/b", self.deepest)

    def deepest(self, response):
        yield self.get("/too-deep")
        yield self.get("/reset", depth_reset=True)


class Priorities(Scenario):
    custom_settings = {"CONCURRENT_REQUESTS": 1, "CONCURRENT_REQUESTS_PER_DOMAIN": 1}
    order = ()

    def requests(self):
        yield self.get("/first", self.spread, priority=-9)

    def spread(self, response):
        for priority in (9, 1, -1, 3, 2, -2):
            method = "GET" if priority % 2 else "POST"
            yield self.get(f"/rank/{priority}", self.ranked, method=method, priority=priority)

    def ranked(self, response):
        self.order = (*self.order, response.request.priority)
        if len(self.order) == 6:
            yield {"order": list(self.order)}


class Robots(Scenario):
    custom_settings = {"ROBOTSTXT_OBEY": True}

    def requests(self):
        yield self.get("/private/a", method="POST")
        yield self.get("/private/b", method="POST", dont_obey_robotstxt=True)
        yield self.get("/private/c", dont_obey_robotstxt=True)


class ByLanguage:
    def fingerprint(self, request):
        return fingerprint(request, include_headers=["Accept-Language"])


class Fingerprints(Scenario):
    custom_settings = {"REQUEST_FINGERPRINTER_CLASS": ByLanguage}

    def requests(self):
        for language in ("de", "fr", "de"):
            yield self.get("/a", headers={"Accept-Language": language})


class Connections(Scenario):
    custom_settings = {
        "DOWNLOAD_HANDLERS_BY_NAME": {"stock": _STOCK_HANDLER},
        "AUTOTHROTTLE_ENABLED": True,
        "AUTOTHROTTLE_START_DELAY": 0,
        "DOWNLOAD_SLOTS": {"mine": {"concurrency": 1}},
    }

    def requests(self):
        yield self.get("/a", download_handler="stock", autothrottle_dont_adjust_delay=True)
        yield self.get("/b", self.slotted, download_slot="mine")
        yield self.get("http://site.invalid/c", proxy=self.origin, allow_offsite=True)

    def slotted(self, response):
        yield {"slot": response.meta["download_slot"]}


class Cache(Scenario):
    custom_settings = {"HTTPCACHE_ENABLED": True}

    def requests(self):
        yield self.get("/a", self.again)

    def again(self, response):
        yield self.get("/a", dont_filter=True)
        yield self.get("/a", dont_filter=True, dont_cache=True)


class Priced:
    def process_item(self, item):
        if item["title"] == "Two":
            raise DropItem("it is second")
        return item | {"price": 1}


class Pipelines(Scenario):
    custom_settings = {"ITEM_PIPELINES": {Priced: 2000}}


class NoFollowing(Scenario):
    custom_settings = {"CRAWLSPIDER_FOLLOW_LINKS": False}

    def requests(self):
        yield self.get("/a")


class Start(Scenario):
    async def start(self):
        yield self.get("/moved/302/first", self.then, colour="red")
        yield self.get("/second")
        yield Request(f"{self.origin}/")

    def then(self, response):
        yield self.describe(response)
        yield self.get("/then")

    # The first request is tried, and then replayed to the middlewares.
    other_stats = ("downloader/", "response_received_count")


class Signals(Scenario):
    @classmethod
    def from_crawler(cls, crawler, **arguments):
        spider = super().from_crawler(crawler, **arguments)
        crawler.signals.connect(spider.scheduled, signals.request_scheduled)
        crawler.signals.connect(spider.got_headers, signals.headers_received)
        crawler.signals.connect(spider.got_bytes, signals.bytes_received)
        return spider

    def requests(self):
        yield self.get("/bytes/900", method="POST")
        yield self.get("/bytes/901", self.stopped, method="POST")
        yield self.get("/last", method="POST")

    def stopped(self, response):
        yield {"flags": response.flags, "size": len(response.body)}

    def scheduled(self, request):
        if request.url.endswith("/p/3"):
            raise IgnoreRequest

    def got_headers(self, body_length):
        if body_length in (900, 901):
            raise StopDownload(fail=body_length == 900)

    def got_bytes(self, data, request):
        if request.url.endswith("/last"):
            self.crawler.stats.set_value("item_last_bytes", data.decode())


class Marked(Request):
    pass


class Marks:
    def process_request(self, request):
        request.headers["X-Marked"] = str(isinstance(request, Marked))


class Agent:
    def update_settings(self, settings):
        settings.set("USER_AGENT", "AddOn/1", "spider")
        settings["DOWNLOADER_MIDDLEWARES"][Marks] = 543


class AddOns(Scenario):
    custom_settings = {"ADDONS": {Agent: 1}}

    def requests(self):
        yield self.get("/a", kind=Marked)


class OtherHandler(Defaults):
    custom_settings = {"DOWNLOAD_HANDLERS": {"http": _STOCK_HANDLER}}
