"""Gathering options from spider arguments, a subclass's attributes and Scrapy's settings."""

from collections.abc import Mapping
from typing import Any

from scrapy import Spider
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings

from sitespider.options import OPTIONS, read_options

# What 0 means in these settings.
_UNLIMITED = {"max_depth": None, "max_size": "900MB"}


def gather_options(
    spider: Spider, arguments: Mapping[str, Any], settings: BaseSettings
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the options that this command gives, and the defaults for a new crawl."""
    given: dict[str, Any] = {}
    defaults: dict[str, Any] = {}
    for name, (value, priority) in _from_settings(settings).items():
        (given if priority >= SETTINGS_PRIORITIES["cmdline"] else defaults)[name] = value
    if spider.start_urls and "urls" not in arguments:
        given["start_url"] = spider.start_urls[0]
    for name, option in OPTIONS.items():
        if name not in arguments and (value := getattr(spider, name, None)) is not None:
            (defaults if option.life == "crawl" else given)[name] = value
    given |= {k: v for k, v in arguments.items() if k in OPTIONS or not _is_attribute(spider, k)}
    return read_options(given), read_options(defaults)


def _from_settings(settings: BaseSettings) -> dict[str, tuple[Any, int]]:
    found = {}
    for name, option in OPTIONS.items():
        if option.setting and (priority := settings.getpriority(option.setting)):
            value = settings[option.setting]
            found[name] = _UNLIMITED.get(name, value) if str(value) == "0" else value, priority
    if not settings.getbool("DOWNLOAD_VERIFY_CERTIFICATES"):
        found["insecure"] = True, settings.getpriority("DOWNLOAD_VERIFY_CERTIFICATES") or 0
    return found


def _is_attribute(spider: Spider, name: str) -> bool:
    """Whether an argument is a subclass's own, or one that Scrapyd adds."""
    declared = (vars(each).get("__annotations__", ()) for each in type(spider).__mro__)
    return name.startswith("_") or hasattr(spider, name) or any(name in names for names in declared)
