"""Scrapy's core stats, without the two signals for each page, which can cost a third of a crawl."""

from typing import Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.extensions import corestats


class CoreStats(corestats.CoreStats):
    """With no user's code, leaves the spider to count responses, and the pipeline items."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        stats = super().from_crawler(crawler)
        crawler.signals.disconnect(stats.item_scraped, signals.item_scraped)
        crawler.signals.disconnect(stats.response_received, signals.response_received)
        return stats
