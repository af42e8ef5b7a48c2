"""Putting our components in place of Scrapy's, for one spider.

This is not left to `settings.py`, for two reasons. A user's `ITEM_PIPELINES` replaces the project's
and must not drop ours. And other spiders in the project, and `scrapy shell`, need stock Scrapy.
"""

from urllib.request import getproxies

from pydispatch.dispatcher import getAllReceivers
from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings
from scrapy.utils.misc import load_object

from sitespider import settings as project

# Requests that the frontier has paced go through one slot that never holds them back.
SLOT = "sitespider"

_COMPONENTS = ("DOWNLOADER_MIDDLEWARES", "SPIDER_MIDDLEWARES", "ITEM_PIPELINES", "EXTENSIONS")
_CURL = "sitespider.download.handler.CurlDownloadHandler"
_DEFAULTS = {
    "SCHEDULER": "sitespider.scheduler.DatabaseScheduler",
    "LOG_FORMATTER": "sitespider.logformatter.QuietLogFormatter",
    # The frontier bounds both, for each host and in bytes waiting to be written.
    "CONCURRENT_REQUESTS": 2000,
    "RESPONSE_MAX_ACTIVE_SIZE": 0,
}
_FROM_PROJECT = (
    "USER_AGENT", "DOWNLOAD_VERIFY_CERTIFICATES", "TELNETCONSOLE_ENABLED", "REMOTE_CONTROL_ENABLED",
    "FEED_EXPORT_ENCODING", "SITESPIDER_OUTAGE_WAIT",
)  # fmt: skip

# The modules of Scrapy's components whose work ours do.
_REPLACED = {
    "DOWNLOADER_MIDDLEWARES": (
        "offsite robotstxt uriuserinfo downloadtimeout defaultheaders useragent retry redirect"
        " httpcompression cookies stats"
    ),
    "SPIDER_MIDDLEWARES": "start httperror referer urllength depth metacopy",
    "EXTENSIONS": "corestats feedexport logstats spiderstate",
}
# Those that cost time, to import or for each request, even when their setting leaves them idle.
_NEEDED_BY = {
    "telnet": "TELNETCONSOLE_ENABLED",
    "remote_control": "REMOTE_CONTROL_ENABLED",
    "httpcache": "HTTPCACHE_ENABLED",
    "httpauth": "HTTPAUTH_USER",
    "stickymeta": "STICKY_META_KEYS",
}
# Those that the short cuts for a crawl with no user's code would leave out, or send too early.
_SIGNALS = (
    signals.request_reached_downloader, signals.response_downloaded,
    signals.request_left_downloader, signals.item_scraped,
)  # fmt: skip


def has_own_components(settings: BaseSettings) -> bool:
    added = (set(settings[name]) - set(getattr(project, name, ())) for name in _COMPONENTS)
    return bool(settings["ADDONS"] or settings["DOWNLOAD_HANDLERS"]) or any(added)


def has_listeners(crawler: Crawler) -> bool:
    """A script that runs the crawl can watch it with no component at all."""
    return any(any(getAllReceivers(crawler, signal)) for signal in _SIGNALS)


def wire(settings: BaseSettings, *, has_own_code: bool) -> None:
    for name, value in (_DEFAULTS | {n: getattr(project, n) for n in _FROM_PROJECT}).items():
        settings.set(name, value, "default")
    if not has_own_code:
        settings.set("DOWNLOADER", "sitespider.download.downloader.PacedDownloader", "default")
        settings.set("WARN_ON_GENERATOR_RETURN_VALUE", False, "default")
    _drop_stock_components(settings, may_use_proxy=has_own_code or bool(getproxies()))

    for name in _COMPONENTS:
        for path, order in getattr(project, name, {}).items():
            settings.setdefault_in_component_priority_dict(name, load_object(path), order)
    for path in ("corestats.CoreStats", "feeds.WholeCrawlFeedExporter"):
        settings["EXTENSIONS_BASE"][f"sitespider.extensions.{path}"] = 0
    settings["FEED_EXPORTERS_BASE"].update(
        {"csv": "sitespider.exporters.CsvExporter", "xml": "sitespider.exporters.XmlExporter"}
    )
    settings["DOWNLOAD_HANDLERS_BASE"].clear()
    settings["DOWNLOAD_HANDLERS_BASE"].update({"http": _CURL, "https": _CURL})
    if not (settings.getbool("AUTOTHROTTLE_ENABLED") or settings.getdict("DOWNLOAD_SLOTS")):
        settings["DOWNLOAD_SLOTS"][SLOT] = {"concurrency": 10**6, "delay": 0}


def quieten(settings: BaseSettings) -> None:
    """Unless a log level was chosen, leave out Scrapy's account of itself."""
    priority = settings.getpriority("LOG_LEVEL") or 0
    is_ours = priority <= SETTINGS_PRIORITIES["project"] and settings["LOG_LEVEL"] == "INFO"
    if is_ours or not priority:
        levels = {"scrapy": "WARNING"} | settings.getdict("LOG_LEVELS")
        settings.setdict({"LOG_LEVEL": "INFO", "LOG_VERSIONS": [], "LOG_LEVELS": levels}, "spider")


def _drop_stock_components(settings: BaseSettings, may_use_proxy: bool) -> None:
    idle = {module for module, name in _NEEDED_BY.items() if not _is_on(settings, name)}
    if not may_use_proxy:
        idle.add("httpproxy")
    # Mapping a component to None would still import it.
    for name, replaced in _REPLACED.items():
        stock = settings[f"{name}_BASE"]
        for path in list(stock):
            if path.split(".")[-2] in {*replaced.split(), *idle}:
                del stock[path]


def _is_on(settings: BaseSettings, name: str) -> bool:
    return settings.getbool(name) if name.endswith("_ENABLED") else bool(settings[name])
