"""How much of a user's code takes part in a crawl, which decides the short cuts that it takes."""

from enum import Enum, auto

from pydispatch.dispatcher import getAllReceivers
from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.spiders import CrawlSpider

_SPIDER_MODULE = "sitespider.spiders.site"

# The plain mode would leave these out, or send them before the page is parsed.
PER_REQUEST_SIGNALS = (
    signals.request_reached_downloader,
    signals.response_downloaded,
    signals.request_left_downloader,
    signals.item_scraped,
)


class Mode(Enum):
    """Every mode stores the same rows and links, and sends the same headers."""

    # No user's code runs. Requests skip the downloader's slots, and rows have no title yet.
    PLAIN = auto()
    # A user's code sees requests or rows, so Scrapy's whole route is taken, with each title read.
    OBSERVED = auto()
    # A user's callbacks or rules also read each page, so `since` fetches unchanged pages too.
    CALLBACKS = auto()


def is_subclass(kind: type[Spider]) -> bool:
    return kind.__module__ != _SPIDER_MODULE


def overrides(kind: type[Spider], *methods: str) -> bool:
    """Whether a subclass of our spider defines one of these methods."""
    inherited = (_SPIDER_MODULE, CrawlSpider.__module__)
    return any(getattr(kind, name).__module__ not in inherited for name in methods)


def has_listeners(crawler: Crawler, *sent: object) -> bool:
    """Whether anything is connected to one of these signals."""
    return any(any(getAllReceivers(crawler, signal)) for signal in sent)
