"""Scrapy's own log lines: not built unless they will be shown, and without the URLs' tokens."""

import logging
from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy.logformatter import LogFormatter

from sitespider.policy.tokens import redact

# Those that name a request.
_LOGGERS = (
    "scrapy.core.engine",
    "scrapy.core.scraper",
    "scrapy.downloadermiddlewares.redirect",
    "scrapy.downloadermiddlewares.retry",
    "scrapy.spidermiddlewares.httperror",
    "sitespider.integration.bodies",
    "sitespider.integration.callbacks",
)


class LazyLogFormatter(LogFormatter):
    """Gives the "Crawled" and "Scraped" lines only at `DEBUG`.

    Scrapy filters by level in its handler, by when each line would have cost a record.
    """

    _is_debug = True

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        formatter = cls()
        formatter._is_debug = crawler.settings["LOG_LEVEL"] in ("DEBUG", logging.DEBUG)
        return formatter

    def crawled(self, *args: Any, **kwargs: Any) -> Any:
        return super().crawled(*args, **kwargs) if self._is_debug else None

    def scraped(self, *args: Any, **kwargs: Any) -> Any:
        return super().scraped(*args, **kwargs) if self._is_debug else None


def redact_scrapys_log() -> None:
    for name in _LOGGERS:
        logging.getLogger(name).addFilter(_redact)


def _redact(record: logging.LogRecord) -> bool:
    message = record.getMessage()
    if (redacted := redact(message)) != message:
        record.msg, record.args = redacted, None
    return True
