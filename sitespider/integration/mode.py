"""How much of a user's code takes part in a crawl, which decides the short cuts that it takes."""

from enum import Enum, auto

from pydispatch.dispatcher import getAllReceivers
from scrapy import signals
from scrapy.crawler import Crawler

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


def has_listeners(crawler: Crawler, *sent: object) -> bool:
    """Whether anything is connected to one of these signals."""
    return any(any(getAllReceivers(crawler, signal)) for signal in sent)
