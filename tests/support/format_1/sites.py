"""The sites and files that were crawled. After changing any, run `make.py` again.

A proxy on loopback answers for every host. Stored URLs, and the request fingerprints and indexes
derived from them, then hold no port and can be restored unchanged.
"""

import zlib
from dataclasses import replace

from tests.support.server import ScriptedResponse, Site, moved, page, text, words

HOME = "http://site.example/"
APP = "http://app.example/"
TRAP = "http://trap.example/"
ACTIONS = {"/do/1", "/do/2", "/do/3/delete"}

# Too few for any version to cut, so that whole crawls can be compared.
_MONTHS = 14


def _article(title, *links, extra=""):
    return page(*links, title=title, text=f"{title} sourdough {words(title, 12)}") + extra


def _calendar(*links):
    return page(*links, title="Calendar", text="No events.")


def _sitemap(root, entry, *paths):
    entries = "".join(f"<{entry}><loc>{HOME}{path}</loc></{entry}>" for path in paths)
    namespace = "http://www.sitemaps.org/schemas/sitemap/0.9"
    return ScriptedResponse(
        f'<{root} xmlns="{namespace}">{entries}</{root}>', type="application/xml"
    )


_IMAGE = ScriptedResponse(b"\x89PNG\r\n\x1a\n", type="image/png")
_SITE = {
    "robots.txt": text(f"User-agent: *\nDisallow: /private\nSitemap: {HOME}sitemaps.xml\n"),
    "sitemaps.xml": _sitemap("sitemapindex", "sitemap", "pages.xml"),
    "pages.xml": _sitemap("urlset", "url", "about", "orphan"),
    "": _article(
        "Home",
        *("/calendar?month=1", "/about#team", "/about#nobody", "/old", "/gone", "/shop"),
        *("/private", "http://other.example/", "http://[invalid"),
        extra='<img src="/logo.png" alt="Logo"><link rel="stylesheet" href="/style.css">',
    ),
    "about": _article(
        "Café", "/", "/gone", "/loop", extra='<h2 id="team">Team</h2><img src="/missing.png">'
    ),
    "old": moved("/older", 301),
    "older": moved("/news#latest"),
    "loop": moved("/loop"),
    "news": _article("News", extra='<a id="latest" rel="next" href="/news/2">More</a>'),
    "news/2": _article("Older news", "/about", extra='<img src="/photo.png" alt="Rye loaf">'),
    "orphan": _article("Orphan", "/beyond"),
    "beyond": _article("Beyond"),
    "shop": _article("Shop", "/product/1", "/product/2", "/later"),
    "product/1": _article("Rye"),
    "product/2": _article("Spelt"),
    "later": _article("Later"),
    "stock": text("12"),
    "api": lambda asked: text(f"{asked.method} {asked.headers.get('x-key')} {asked.body.hex()}"),
    "style.css": ScriptedResponse("body { background: url(/paper.png) }", type="text/css"),
    **dict.fromkeys(("logo.png", "photo.png", "paper.png"), _IMAGE),
    **{f"calendar?month={n}": _calendar(f"/calendar?month={n + 1}") for n in range(1, _MONTHS)},
    f"calendar?month={_MONTHS}": _calendar(),
}
_APP = {
    "": page("/a", "/old", "/gone", "/do/3/delete", title="Home")
    + '<a href="/do/1" data-method="post">One</a><a href="/do/2">Remove it</a>'
    + '<a href="/bye">Log out</a><form action="/search"></form><img src="/i.png">',
    "a": page(text=words(1)),
    "old": moved("/a", 301),
}
_TRAP = {"": _article("Events", "/?month=1")} | {
    f"?month={n}": _calendar(f"/?month={n + 1}") for n in range(1, 2000)
}
_ROUTES = {"http://other.example/": _article("Other")} | {
    root + path: route
    for root, routes in ((HOME, _SITE), (APP, _APP), (TRAP, _TRAP))
    for path, route in routes.items()
}

_SPIDER = """
import datetime

import scrapy
from scrapy.downloadermiddlewares.retry import get_retry_request
from scrapy.spiders import Rule

from sitespider.linkextractors import SiteLinkExtractor
from sitespider.spiders.site import SiteSpider


class Shop(SiteSpider):
    name = "shop"
    feed_rows = False
    rules = (*SiteSpider.rules, Rule(SiteLinkExtractor(allow="/product/"), "parse_product"))

    def parse_start_url(self, response):
        self.state["opened"] = datetime.date(2020, 1, 2)
        yield {"home": (1, datetime.date(2020, 1, 2))}

    def parse_page(self, response):
        if response.url.endswith("/later"):
            yield self.order(response)  # A duplicate, known by its fingerprint.
        elif response.meta.get("retry_times"):
            yield {"retried": response.url}
        elif response.url.endswith("/shop"):
            yield {"shop": response.url}
            yield response.follow("/stock", self.parse_stock, cb_kwargs={"sizes": (1, 2)})
            yield response.follow("/sold-out", self.parse_stock, errback=self.failed)
            yield self.order(response)
            copy = get_retry_request(response.request, spider=self, reason="again")
            del copy.meta["proxy"], copy.meta["_scheme_proxy"]  # A resume has another proxy.
            yield copy

    def order(self, response):
        return scrapy.Request(
            response.urljoin("/api"), self.parse_order, "POST", {"X-Key": "k"}, b"q=\\xfe",
            meta={"tag": b"\\xff"},
        )

    def parse_product(self, response):
        yield {"product": response.css("title::text").get()}

    def parse_stock(self, response, sizes):
        yield {"stock": response.text, "sizes": repr(sizes), "state": repr(self.state["opened"])}

    def parse_order(self, response):
        yield {"order": response.text, "tag": repr(response.meta["tag"])}

    def failed(self, failure):
        yield {"failed": failure.value.response.status}
"""
_FILES = {
    "shop.py": _SPIDER,
    "urls.txt": "\n".join(
        [*(HOME + path for path in ("about", "old", "gone", "about", "shop")), APP + "a"]
    ),
    "site/index.html": _article("Home", "a.html#top", "a.html#none", "guide/", "gone.html"),
    "site/a.html": _article("A", "/", extra='<img src="logo.png"><img src="missing.png">'),
    "site/guide/index.html": _article("Guide", "../a.html"),
    "site/unlinked.html": _article("Unlinked"),
    "site/logo.png": _IMAGE.body,
}


class Proxy(Site):
    """Answers for all the sites, with ETags. `unchanged` has the URLs that were answered 304."""

    def __init__(self):
        self.unchanged = set()
        super().__init__(_ROUTES)

    def answer(self, asked):
        answer = super().answer(asked)
        if not answer.body or not answer.type.startswith("text/html"):
            return answer
        tag = f'"{zlib.crc32(answer.body.encode())}"'
        if asked.headers.get("if-none-match") == tag:
            self.unchanged.add(asked.path)
            return ScriptedResponse(status=304, type=None)
        return replace(answer, headers={"ETag": tag})


def set_up(shell, proxy):
    """Send the shell's requests to the proxy, and write the files that its commands name."""
    shell.env |= {"http_proxy": proxy.origin, "https_proxy": proxy.origin}
    for name, content in _FILES.items():
        shell.write(name, content)
