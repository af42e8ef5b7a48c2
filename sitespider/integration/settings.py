"""Putting our components in place of Scrapy's, for one spider.

This is not left to `sitespider.settings`, for two reasons. A user's `ITEM_PIPELINES` replaces the
project's and must not drop ours. And other spiders in the project need stock Scrapy.
"""

import logging

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings
from scrapy.utils.misc import load_object

from sitespider import log
from sitespider import settings as project

COMPONENT_SETTINGS = (
    "DOWNLOADER_MIDDLEWARES",
    "SPIDER_MIDDLEWARES",
    "ITEM_PIPELINES",
    "EXTENSIONS",
)

# The frontier has throttled its requests already, so they share one slot that never delays them.
_SLOT = "sitespider"
_CURL = "sitespider.download.handler.CurlDownloadHandler"
_DEFAULTS = {
    "SCHEDULER": "sitespider.scheduler.DatabaseScheduler",
    "DOWNLOADER": "sitespider.download.downloader.DirectDownloader",
    "LOG_FORMATTER": "sitespider.logformatter.QuietLogFormatter",
    # The frontier bounds both, for each host and in bytes waiting to be written.
    "CONCURRENT_REQUESTS": 2000,
    "RESPONSE_MAX_ACTIVE_SIZE": 0,
    # Scrapy would only inspect our own callback.
    "WARN_ON_GENERATOR_RETURN_VALUE": False,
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
# Stock components that are slow to import, and the setting without which each does nothing.
_NEEDED_BY = {
    "telnet": "TELNETCONSOLE_ENABLED",
    "remote_control": "REMOTE_CONTROL_ENABLED",
    "httpcache": "HTTPCACHE_ENABLED",
    "httpauth": "HTTPAUTH_USER",
    "stickymeta": "STICKY_META_KEYS",
}


def install_components(settings: BaseSettings) -> None:
    for name, value in (_DEFAULTS | {n: getattr(project, n) for n in _FROM_PROJECT}).items():
        settings.set(name, value, "default")
    _drop_stock_components(settings)

    for name in COMPONENT_SETTINGS:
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
        settings["DOWNLOAD_SLOTS"][_SLOT] = {"concurrency": 10**6, "delay": 0}


def download_slot_meta(settings: BaseSettings) -> dict[str, object]:
    """Give the meta for our shared slot, unless the user's settings need a slot for each host."""
    return {"download_slot": _SLOT} if _SLOT in settings["DOWNLOAD_SLOTS"] else {}


def set_log_levels(settings: BaseSettings) -> None:
    """Leave out Scrapy's own log unless a level was chosen, and ours below `INFO` unless asked."""
    priority = settings.getpriority("LOG_LEVEL") or 0
    is_ours = priority <= SETTINGS_PRIORITIES["project"] and settings["LOG_LEVEL"] == "INFO"
    if is_ours or not priority:
        levels = {"scrapy": "WARNING"} | settings.getdict("LOG_LEVELS")
        settings.setdict({"LOG_LEVEL": "INFO", "LOG_VERSIONS": [], "LOG_LEVELS": levels}, "spider")
    # Scrapy filters in its handler, by when each debug line would have cost a record.
    if settings["LOG_LEVEL"] not in ("DEBUG", logging.DEBUG) and not log.logger.level:
        log.logger.setLevel(logging.INFO)


def _drop_stock_components(settings: BaseSettings) -> None:
    unused = {module for module, name in _NEEDED_BY.items() if not _is_on(settings, name)}
    # Mapping a component to None would still import it.
    for name, replaced in _REPLACED.items():
        stock = settings[f"{name}_BASE"]
        for path in list(stock):
            if path.split(".")[-2] in {*replaced.split(), *unused}:
                del stock[path]


def _is_on(settings: BaseSettings, name: str) -> bool:
    return settings.getbool(name) if name.endswith("_ENABLED") else bool(settings[name])
