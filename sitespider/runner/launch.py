"""Running the spider from Python, in any folder, with no Scrapy project around it."""

from collections.abc import Mapping
from typing import Any, cast

from scrapy.crawler import AsyncCrawlerProcess, Crawler
from scrapy.settings import Settings

from sitespider.errors import CrawlError
from sitespider.integration.run import Run
from sitespider.spiders.site import SiteSpider


class Launch:
    """One run, in this process. Connect to `crawler`'s signals, and then call `run`, once."""

    def __init__(self, overrides: Mapping[str, Any], spider: type[SiteSpider] = SiteSpider) -> None:
        settings = Settings()
        settings.setmodule("sitespider.settings", "project")
        settings.setdict(dict(overrides), "cmdline")
        self._process = AsyncCrawlerProcess(settings)
        self.crawler: Crawler = self._process.create_crawler(spider)

    @property
    def current(self) -> Run:
        return cast(SiteSpider, self.crawler.spider).crawl_run

    @property
    def was_interrupted(self) -> bool:
        return str(self.crawler.stats.get_value("finish_reason", "shutdown")) == "shutdown"

    def run(self, arguments: Mapping[str, Any]) -> Run:
        crawling = self._process.crawl(self.crawler, **arguments)
        self._process.start()
        if crawling.done() and not crawling.cancelled() and (error := crawling.exception()):
            raise CrawlError(f"Scrapy could not start ({error}): check the -s settings.")
        return self.current
