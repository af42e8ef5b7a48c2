"""Which of Scrapy's components a crawl keeps, and which of ours it adds.

This is not left to `sitespider.settings`, for two reasons. A user's `ITEM_PIPELINES` replaces the
project's and must not drop ours. And other spiders in the project need stock Scrapy.
"""

from collections.abc import Iterator
from typing import Any

from scrapy.settings import BaseSettings

_DOWNLOADER = "scrapy.downloadermiddlewares"
_SPIDER = "scrapy.spidermiddlewares"
_OURS = "sitespider.middlewares"
_EXTENSIONS = "sitespider.extensions"

CURL = "sitespider.download.handler.CurlDownloadHandler"
OFFSITE = f"{_DOWNLOADER}.offsite.OffsiteMiddleware"
ROBOTS = f"{_DOWNLOADER}.robotstxt.RobotsTxtMiddleware"
RETRY = f"{_DOWNLOADER}.retry.RetryMiddleware"
REDIRECT = f"{_DOWNLOADER}.redirect.RedirectMiddleware"
META_REFRESH = f"{_DOWNLOADER}.redirect.MetaRefreshMiddleware"
COOKIES = f"{_DOWNLOADER}.cookies.CookiesMiddleware"

_SETTINGS = ("DOWNLOADER_MIDDLEWARES", "SPIDER_MIDDLEWARES", "ITEM_PIPELINES", "EXTENSIONS")

# Next to the downloader, so that no cache, redirect or user's middleware sees the secrets.
_FOR_SECRETS = {"DOWNLOADER_MIDDLEWARES": {f"{_OURS}.secrets.SecretsMiddleware": 990}}
_FOR_EVERY_CRAWL = {
    "DOWNLOADER_MIDDLEWARES": {
        f"{_OURS}.dedupe.DedupeAndAssetFilterMiddleware": 50,
        f"{_OURS}.folder.FolderMiddleware": 90,
        f"{_OURS}.outside_cache.OutsideCacheMiddleware": 92,
        f"{_OURS}.login.LoginMiddleware": 95,
        f"{_OURS}.robots.RobotsTxtMiddleware": 100,
        f"{_OURS}.redirect.RedirectMiddleware": 540,
        f"{_OURS}.retry.RetryMiddleware": 550,
        # Responses reach it before those two, while their tasks still hold a connection.
        f"{_OURS}.lockout.LockoutMiddleware": 560,
    },
    # Last, so that it stores what the user's pipelines have made of an item.
    "ITEM_PIPELINES": {"sitespider.pipelines.DatabasePipeline": 10**6},
    "EXTENSIONS": {f"{_EXTENSIONS}.progress.ProgressLog": 0},
}
_FOR_USER_CODE = {
    "DOWNLOADER_MIDDLEWARES": {
        # Before the jar's cookies are added, which are no sign of a login.
        f"{_OURS}.session.SessionMiddleware": 690,
        f"{_OURS}.handler_guard.HandlerGuardMiddleware": 950,
        f"{_OURS}.trial.TrialReplayMiddleware": 960,
        f"{_OURS}.sitemap.MissingSitemapMiddleware": 970,
    },
    "SPIDER_MIDDLEWARES": {f"{_OURS}.start_login.StartLoginMiddleware": 0},
}

# Ours do their work, at orders of their own. The last is the scheduler's.
_REPLACED = {
    *(OFFSITE, ROBOTS, RETRY, REDIRECT, META_REFRESH),
    "scrapy.extensions.spiderstate.SpiderState",
}
# Each of these subclasses takes its base's place, also where a user has moved or disabled that.
_FOR_IDENTITY = {
    f"{_DOWNLOADER}.useragent.UserAgentMiddleware": f"{_OURS}.stock.UserAgentMiddleware",
    f"{_DOWNLOADER}.httpproxy.HttpProxyMiddleware": f"{_OURS}.stock.HttpProxyMiddleware",
    COOKIES: f"{_OURS}.cookies.CookiesMiddleware",
}
_SUBCLASSES = _FOR_IDENTITY | {
    f"{_DOWNLOADER}.httpcache.HttpCacheMiddleware": f"{_OURS}.cache.HttpCacheMiddleware",
    f"{_SPIDER}.depth.DepthMiddleware": f"{_OURS}.stock.DepthMiddleware",
    "scrapy.extensions.feedexport.FeedExporter": f"{_EXTENSIONS}.feeds.WholeCrawlFeedExporter",
}
_PLAIN_SUBCLASSES = {"scrapy.extensions.corestats.CoreStats": f"{_EXTENSIONS}.corestats.CoreStats"}
# By module. With no user's code, our handler does their work or there is none.
_NOT_IN_PLAIN = {
    *("uriuserinfo", "httpauth", "downloadtimeout", "defaultheaders", "useragent"),
    *("httpcompression", "cookies", "stats", "jsonvalidation"),
    *("start", "httperror", "referer", "urllength", "depth", "metacopy", "stickymeta"),
}
# Settings that need those components, as a user's code does.
_NOT_PLAIN_FLAGS = (
    "AUTOTHROTTLE_ENABLED", "HTTPCACHE_ENABLED", "COOKIES_DEBUG", "JSONVALIDATION_ENABLED",
    "DEPTH_STATS_VERBOSE",
)  # fmt: skip
_NOT_PLAIN_VALUES = ("HTTPAUTH_USER", "DOWNLOAD_HANDLERS", "DOWNLOAD_HANDLERS_BY_NAME")
# Modules that are slow to import, and the setting without which each does nothing.
_NEEDED_BY = {
    "telnet": "TELNETCONSOLE_ENABLED",
    "remote_control": "REMOTE_CONTROL_ENABLED",
    "httpcache": "HTTPCACHE_ENABLED",
}


def needs_stock_components(settings: BaseSettings) -> bool:
    """Whether a user has added a component, or set something that only a stock one does."""
    paths = (_path_of(each) for name in (*_SETTINGS, "ADDONS") for each in settings[name])
    return (
        not all(path.startswith("sitespider.") for path in paths)
        or any(map(settings.getbool, _NOT_PLAIN_FLAGS))
        or any(settings[name] for name in _NOT_PLAIN_VALUES)
    )


def is_disabled(settings: BaseSettings, path: str) -> bool:
    """Whether the user has mapped this stock downloader middleware to None."""
    paths = path, _SUBCLASSES.get(path)
    chosen = settings.getdict("DOWNLOADER_MIDDLEWARES")
    return any(_path_of(each) in paths and order is None for each, order in chosen.items())


def other_handlers(settings: BaseSettings) -> dict[str, str]:
    """Give the path of each handler that may download http(s) in libcurl's place, by its id."""
    by_scheme = settings.getdict("DOWNLOAD_HANDLERS")
    handlers = {scheme: by_scheme.get(scheme) for scheme in ("http", "https")}
    handlers |= settings.getdict("DOWNLOAD_HANDLERS_BY_NAME")
    paths = {name: _path_of(handler) for name, handler in handlers.items() if handler}
    return {name: path for name, path in paths.items() if path != CURL}


def install_for_crawl(settings: BaseSettings, *, is_plain: bool) -> None:
    unused = {module for module, name in _NEEDED_BY.items() if not settings.getbool(name)}
    unused |= _NOT_IN_PLAIN if is_plain else set()
    # They are deleted, since mapping a component to None would still import it.
    for table, key, path in _entries(settings):
        is_unused = path.startswith("scrapy.") and path.split(".")[-2] in unused
        if table[key] is not None and (is_unused or path in _REPLACED):
            del table[key]
    _substitute(settings, _SUBCLASSES | (_PLAIN_SUBCLASSES if is_plain else {}))
    _add(settings, _FOR_EVERY_CRAWL, _FOR_SECRETS, {} if is_plain else _FOR_USER_CODE)
    settings["FEED_EXPORTERS_BASE"].update(
        {"csv": "sitespider.exporters.CsvExporter", "xml": "sitespider.exporters.XmlExporter"}
    )
    # A page could name a local file or a private FTP server, so those schemes must be asked for.
    for scheme in set(settings["DOWNLOAD_HANDLERS_BASE"]) - {"data"}:
        del settings["DOWNLOAD_HANDLERS_BASE"][scheme]
    # Not in the base, which Scrapy changes after this when there is no reactor.
    for scheme in ("http", "https"):
        settings["DOWNLOAD_HANDLERS"].setdefault(scheme, CURL)


def install_for_command(settings: BaseSettings) -> None:
    """Leave Scrapy as it is but for the spider's identity, for a command such as `shell`."""
    # Our `allowed_domains` adds to the start URL's host, which the stock filter would leave out.
    del settings["DOWNLOADER_MIDDLEWARES_BASE"][OFFSITE]
    _substitute(settings, _FOR_IDENTITY)
    _add(settings, _FOR_SECRETS)


def _entries(settings: BaseSettings) -> Iterator[tuple[BaseSettings, Any, str]]:
    """Yield each stock or chosen component's table, key and path. The caller may change them."""
    for name in _SETTINGS:
        for table in (settings[f"{name}_BASE"], settings[name]):
            yield from [(table, key, _path_of(key)) for key in table]


def _substitute(settings: BaseSettings, subclasses: dict[str, str]) -> None:
    for table, key, path in _entries(settings):
        if path in subclasses:
            table[subclasses[path]] = table[key]
            del table[key]


def _add(settings: BaseSettings, *groups: dict[str, dict[str, int]]) -> None:
    for group in groups:
        for name, orders in group.items():
            settings[f"{name}_BASE"].update(orders)


def _path_of(component: Any) -> str:
    is_path = isinstance(component, str)
    return component if is_path else f"{component.__module__}.{component.__qualname__}"
