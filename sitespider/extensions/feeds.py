"""Feeds that hold the whole crawl, however many runs it took."""

import asyncio
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.extensions.feedexport import FeedExporter
from w3lib.url import file_uri_to_path

from sitespider.errors import CrawlError
from sitespider.integration import serialize
from sitespider.integration.run import run_of
from sitespider.store.crawl import Crawl
from sitespider.store.sqlite import is_sqlite_file


class WholeCrawlFeedExporter(FeedExporter):
    """Writes each feed from the database when the run ends, and not at all if it was refused.

    A row is not final while the crawl goes on: a shorter path to it may yet be found.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._run = run_of(crawler)
        try:
            super().__init__(crawler)
        except NotConfigured:
            if self.feeds and self._run.job:
                self._fail("see the error above")
            raise
        self._items_before = 0
        # Feeds that are appended to have had the items of earlier runs.
        job = self._run.job
        if job and not job.export_only and all(f["mode"] == "append" for f in self.feeds.values()):
            self._items_before = job.crawl.last_item()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        exporter = super().from_crawler(crawler)
        crawler.signals.disconnect(exporter.item_scraped, signals.item_scraped)
        return exporter

    async def close_spider(self, spider: Spider) -> None:
        if not (self._run.job and self._run.has_results):
            return
        crawl = self._run.job.crawl
        if any(map(_is_a_database, self.feeds)):
            self._fail("it would overwrite a database")
            return
        lacks_a_feed = len(self.slots) < len(self.feeds)
        try:
            with crawl.db.snapshot():
                for number, item in enumerate(self._items(crawl, spider), start=1):
                    await self.item_scraped(item, spider)
                    if number % 1000 == 0:
                        await asyncio.sleep(0)  # Let a signal be heard.
            await super().close_spider(spider)
        except CrawlError as error:
            self._run.fail(error)
        except OSError as error:
            self._fail(error.strerror or str(error))
        else:
            problems = ("feedexport/failed_count/", "feedexport/conflicts/")
            stats = self.crawler.stats.get_stats()
            if lacks_a_feed or any(name.startswith(problems) for name in stats):
                self._fail("see the error above")

    def _items(self, crawl: Crawl, spider: Spider) -> Iterator[Any]:
        yield from map(serialize.loads, crawl.items(after=self._items_before))
        if getattr(spider, "feed_rows", True):
            yield from crawl.rows()

    def _fail(self, cause: str) -> None:
        assert self._run.job
        self._run.fail(
            CrawlError(
                f"Cannot write the feed {' or '.join(self.feeds)} ({cause}): the crawl is stored, "
                f"so export it again with -a db={self._run.job.crawl.db.name}."
            )
        )


def _is_a_database(uri: str) -> bool:
    return is_sqlite_file(Path(file_uri_to_path(uri) if uri.startswith("file:") else uri))
