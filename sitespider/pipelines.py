"""The item pipeline that writes to the crawl's database."""

from typing import Any, Self

from scrapy.crawler import Crawler

from sitespider.integration import serialize
from sitespider.integration.run import frontier_of, run_of
from sitespider.items import UrlRow


class DatabasePipeline:
    """Hands each URL's row, with its page and links, to the writer, and a subclass's items too.

    A page's row and all that its callbacks yielded are committed together. A row that an earlier
    pipeline drops is stored all the same, or its URL would be fetched for ever.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._frontier = frontier_of(crawler)
        self._stats = crawler.stats
        self._counts_items = run_of(crawler).is_plain  # See `extensions.corestats`.

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_item(self, item: Any) -> Any:
        if isinstance(item, UrlRow):
            self._frontier.add_row(item)
        else:
            self._frontier.add_item(serialize.dumps(item, or_as_text=True))
        if self._counts_items:
            self._stats.inc_value("item_scraped_count")
        return item
