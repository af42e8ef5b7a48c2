"""The Scrapy settings that a crawl changes, and those that it must refuse."""

import logging

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings, default_settings

from sitespider import limits, log
from sitespider import settings as project
from sitespider.errors import UsageError
from sitespider.integration import components
from sitespider.integration.environment import allow_many_requests
from sitespider.logformatter import redact_scrapys_log
from sitespider.options import DEFAULTS, Options

# The frontier has throttled its requests already, so they share one slot that never delays them.
SHARED_SLOT = "sitespider"

_SCHEDULER = "sitespider.scheduler.DatabaseScheduler"
_FROM_PROJECT = (
    "USER_AGENT", "DOWNLOAD_VERIFY_CERTIFICATES", "TELNETCONSOLE_ENABLED", "REMOTE_CONTROL_ENABLED",
    "FEED_EXPORT_ENCODING", "SITESPIDER_OUTAGE_WAIT",
)  # fmt: skip
_FOR_A_CRAWL = {
    "DOWNLOADER": "sitespider.download.downloader.DirectDownloader",
    "LOG_FORMATTER": "sitespider.logformatter.LazyLogFormatter",
    # The frontier bounds the bytes that wait to be written.
    "RESPONSE_MAX_ACTIVE_SIZE": 0,
    "URLLENGTH_LIMIT": limits.URL_LENGTH,
    # Scrapy would only inspect our own callback.
    "WARN_ON_GENERATOR_RETURN_VALUE": False,
}
_SETTING_OF_OPTION = {
    "user_agent": "USER_AGENT",
    "timeout": "DOWNLOAD_TIMEOUT",
    "delay": "DOWNLOAD_DELAY",
    "concurrency": "CONCURRENT_REQUESTS_PER_DOMAIN",
}
# Settings that name a class which a crawl cannot use, and why.
_QUEUE = "the crawl's database is its queue"
_UNSUPPORTED = {
    "SCHEDULER": _QUEUE,
    "SCHEDULER_PRIORITY_QUEUE": _QUEUE,
    "SCHEDULER_DISK_QUEUE": _QUEUE,
    "SCHEDULER_MEMORY_QUEUE": _QUEUE,
    "DUPEFILTER_CLASS": "each URL has one row",
    "ROBOTSTXT_PARSER": "robots.txt is also applied where links are recorded",
    "TWISTED_REACTOR": "the crawl runs on asyncio",
    "CONCURRENT_REQUESTS_PER_IP": "connections are limited for each host name",
}
_UNSUPPORTED_BY_CURL = {
    "DOWNLOADER_CLIENTCONTEXTFACTORY": "libcurl makes the connections",
    "DNS_RESOLVER": "libcurl looks names up",
    "TWISTED_DNS_RESOLVER": "libcurl looks names up",
}
_TLS_VERSIONS = ("TLSv1.0", "TLSv1.1", "TLSv1.2", "TLSv1.3")
# Scrapy's other queues and resolver only change the order and add IPv6, as a crawl does anyway.
_HARMLESS_MODULES = ("scrapy.pqueues.", "scrapy.squeues.", "scrapy.resolver.", "sitespider.")


def set_defaults(settings: BaseSettings) -> None:
    """Give the spider the project's defaults, in whichever project it runs."""
    settings.setdict({name: getattr(project, name) for name in _FROM_PROJECT}, "default")


def set_for_crawl(settings: BaseSettings, *, has_user_code: bool) -> None:
    redact_scrapys_log()
    settings.setdict(_FOR_A_CRAWL, "default")
    settings.set("CONCURRENT_REQUESTS", allow_many_requests(), "default")
    settings.set("SCHEDULER", _SCHEDULER, "cmdline")
    if not settings["DOWNLOADER_MIDDLEWARES"]:  # Or Scrapy warns when one of ours ends a request.
        settings.set("DOWNLOADER_MIDDLEWARE_RESPONSE_EXCEPTIONS", True, "default")
    if not has_user_code:  # A URL that keeps failing is a finding, and has its row.
        settings.set("RETRY_GIVE_UP_LOG_LEVEL", "DEBUG", "default")
    if not (settings.getbool("AUTOTHROTTLE_ENABLED") or settings.getdict("DOWNLOAD_SLOTS")):
        settings["DOWNLOAD_SLOTS"][SHARED_SLOT] = {"concurrency": 10**6, "delay": 0}


def set_from_options(settings: BaseSettings, options: Options) -> None:
    """Tell stock components the options, for the requests that the frontier does not send."""
    for name, setting in _SETTING_OF_OPTION.items():
        if (value := getattr(options, name)) != getattr(DEFAULTS, name):
            settings.set(setting, value, "cmdline")


def check_settings(settings: BaseSettings) -> None:
    """Refuse a setting that the crawl would ignore."""
    for name in ("DOWNLOAD_TLS_MIN_VERSION", "DOWNLOAD_TLS_MAX_VERSION"):
        if settings[name] and settings[name] not in _TLS_VERSIONS:
            raise UsageError(f"The setting {name} needs one of {', '.join(_TLS_VERSIONS)}.")
    is_curl_used = "https" not in components.other_handlers(settings)
    for name, why in (_UNSUPPORTED | (_UNSUPPORTED_BY_CURL if is_curl_used else {})).items():
        value = settings[name] if settings.getpriority(name) else None
        is_stock = not value or str(value) == "0" or value == vars(default_settings).get(name)
        if not (is_stock or str(value).startswith(_HARMLESS_MODULES)):
            raise UsageError(
                f"A SiteSpider cannot follow the setting {name}, since {why}: "
                "remove it, or give it Scrapy's default in custom_settings."
            )


def check_options(settings: BaseSettings, options: Options) -> None:
    """Refuse an option that would have no effect under these settings."""
    has_no_jar = components.is_disabled(settings, components.COOKIES)
    is_off = not settings.getbool("COOKIES_ENABLED")
    if (options.cookies and has_no_jar) or ((options.cookies or options.login) and is_off):
        raise UsageError(
            f"The option {'cookies' if options.cookies else 'login'} needs Scrapy's "
            "CookiesMiddleware, which the settings disable: enable it, or use header."
        )
    if handler := components.other_handlers(settings).get("https"):
        is_verified = settings.getbool("DOWNLOAD_VERIFY_CERTIFICATES")
        if options.ca_file or (options.insecure and is_verified):
            raise UsageError(
                f"The option {'ca_file' if options.ca_file else 'insecure'} cannot be passed to "
                f"{handler}: leave it out, and use that handler's own settings."
            )


def download_slot_meta(settings: BaseSettings) -> dict[str, object]:
    """Give the meta for our shared slot, unless the user's settings need a slot for each host."""
    return {"download_slot": SHARED_SLOT} if SHARED_SLOT in settings["DOWNLOAD_SLOTS"] else {}


def set_log_levels(settings: BaseSettings, *, is_subclass: bool) -> None:
    """Log at `INFO` unless a level was chosen, and show only our lines for the plain spider."""
    priority = settings.getpriority("LOG_LEVEL") or 0
    is_ours = priority <= SETTINGS_PRIORITIES["project"] and settings["LOG_LEVEL"] == "INFO"
    if is_ours or not priority:
        settings.set("LOG_LEVEL", "INFO", "spider")
        if not (is_subclass or settings["LOG_FILE"]):
            levels = {"scrapy": "WARNING"} | settings.getdict("LOG_LEVELS")
            settings.setdict({"LOG_VERSIONS": [], "LOG_LEVELS": levels}, "spider")
    # Scrapy filters in its handler, by when each debug line would have cost a record.
    if settings["LOG_LEVEL"] not in ("DEBUG", logging.DEBUG) and not log.logger.level:
        log.logger.setLevel(logging.INFO)
