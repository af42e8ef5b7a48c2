"""How much of a user's code takes part in a crawl, which decides the short cuts that it takes."""

from enum import Enum, auto

from pydispatch.dispatcher import getAllReceivers
from scrapy import signals
from scrapy.crawler import Crawler

from sitespider.integration.settings import COMPONENT_SETTINGS

# The plain mode would leave these out, or send them before the page is parsed.
_PER_REQUEST_SIGNALS = (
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


def has_user_components(crawler: Crawler) -> bool:
    """Whether a user has added a component, or a script listens to each request's signals."""
    settings = crawler.settings
    components = (component for name in COMPONENT_SETTINGS for component in settings[name])
    paths = (each if isinstance(each, str) else each.__module__ for each in components)
    return (
        bool(settings["ADDONS"] or settings["DOWNLOAD_HANDLERS"])
        or not all(path.startswith("sitespider.") for path in paths)
        or any(any(getAllReceivers(crawler, signal)) for signal in _PER_REQUEST_SIGNALS)
    )
