"""Runs the named scenarios, or all, with both spiders, and prints what each did as a JSON line."""

import asyncio
import json
import sys
from pathlib import Path

from scrapy.crawler import AsyncCrawlerRunner
from scrapy.downloadermiddlewares import cookies
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule
from scrapy.utils.defer import deferred_from_coro
from scrapy.utils.reactor import install_reactor
from twisted.internet.task import react

from sitespider.spiders.site import SiteSpider
from tests.parity.scenarios import SCENARIOS
from tests.parity.site import routes
from tests.support.server import Site

cookies._split_domain.suffix_list_urls = ()  # Or it would be downloaded.

_AT_ONCE = 4
# The two differ in these defaults.
_SETTINGS = {
    "USER_AGENT": "Parity/1",
    "ROBOTSTXT_OBEY": False,
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
}


class Stock(CrawlSpider):
    rules = (Rule(LinkExtractor(), "parse_page", follow=True),)

    def parse_start_url(self, response):
        return self.parse_page(response)


class Ours(SiteSpider):
    feed_rows = False
    sitemaps = False


async def crawl(name, base, turns):
    scenario, site = SCENARIOS[name], Site(routes(*SCENARIOS[name].links))
    label = f"{name}-{base.__name__}"
    attributes = {"name": label, "origin": site.origin, "start_urls": [site.url]}
    feed = {f"{label}.json": {"format": "json"}}
    runner = AsyncCrawlerRunner(
        _SETTINGS
        | {"FEEDS": feed, "FILES_STORE": label, "HTTPCACHE_DIR": str(Path(label).absolute())}
    )
    crawler = runner.create_crawler(
        type(label, (scenario, base), attributes | {"__module__": __name__})
    )
    async with turns:
        await runner.crawl(crawler)
    site.stop()
    scraped = json.loads(Path(f"{label}.json").read_text())
    items = list(map(getattr(scenario, "normalised", dict), scraped))
    for asked in site.log:
        asked.headers.pop("proxy-connection", None)  # It concerns only the connection.
    requests = [[each.method, each.path, each.headers, each.body.hex()] for each in site.log]
    seen = {
        "label": label,
        "requests": requests,
        "items": items,
        "stats": crawler.stats.get_stats(),
    }
    print(json.dumps(seen, default=str).replace(site.host, "site"))


async def main():
    turns, names = asyncio.Semaphore(_AT_ONCE), sys.argv[1:] or SCENARIOS
    await asyncio.gather(*(crawl(name, base, turns) for name in names for base in (Stock, Ours)))


if __name__ == "__main__":
    install_reactor("twisted.internet.asyncioreactor.AsyncioSelectorReactor")
    react(lambda reactor: deferred_from_coro(main()))
