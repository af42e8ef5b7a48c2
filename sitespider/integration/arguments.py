"""Gathering options from spider arguments, a subclass's attributes and Scrapy's settings."""

import inspect
from annotationlib import Format, get_annotations
from collections.abc import Collection, Mapping
from typing import Any

from scrapy import Spider
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings

from sitespider.errors import UsageError, suggest
from sitespider.integration import components
from sitespider.integration.mode import is_subclass
from sitespider.options import OPTIONS, read_options

# What 0 means in these settings.
_UNLIMITED = {"max_depth": None, "max_size": "900MB"}


def gather_options(
    spider: Spider | type[Spider], arguments: Mapping[str, Any], settings: BaseSettings
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the options that this command gives, and the defaults for a new crawl."""
    given: dict[str, Any] = {}
    defaults: dict[str, Any] = {}
    for name, (value, priority) in _from_settings(settings).items():
        (given if priority >= SETTINGS_PRIORITIES["cmdline"] else defaults)[name] = value
    if (start_urls := getattr(spider, "start_urls", None)) and "urls" not in arguments:
        given["start_url"] = start_urls[0]
    for name, option in OPTIONS.items():
        value = getattr(spider, name, None)
        if name not in arguments and value is not None and not callable(value):
            (defaults if option.life == "crawl" else given)[name] = value
    kind = spider if isinstance(spider, type) else type(spider)
    for name in arguments if is_subclass(kind) else ():
        if not (name in OPTIONS or is_attribute(spider, name)):
            raise UsageError(
                f"There is no option '{name}', and {kind.__name__} has no such attribute to take "
                f"it: {suggest(name, OPTIONS)}"
            )
    given |= {k: v for k, v in arguments.items() if not is_attribute(spider, k)}
    return read_options(given), read_options(defaults)


def _from_settings(settings: BaseSettings) -> dict[str, tuple[Any, int]]:
    found = {}
    for name, option in OPTIONS.items():
        if option.setting and (priority := settings.getpriority(option.setting)):
            value = settings[option.setting]
            found[name] = _UNLIMITED.get(name, value) if str(value) == "0" else value, priority
    if not settings.getbool("DOWNLOAD_VERIFY_CERTIFICATES"):
        found["insecure"] = True, settings.getpriority("DOWNLOAD_VERIFY_CERTIFICATES") or 0
    if components.is_disabled(settings, components.ROBOTS):
        found["robots"] = False, settings.getpriority("DOWNLOADER_MIDDLEWARES") or 0
    return found


def is_attribute(spider: Spider | type[Spider], name: str) -> bool:
    """Whether an argument is a subclass's own, or one that Scrapyd adds."""
    if name in OPTIONS:
        return False
    classes = inspect.getmro(spider if isinstance(spider, type) else type(spider))
    is_annotated = any(name in _annotated_in(each) for each in classes)
    return name.startswith("_") or hasattr(spider, name) or is_annotated


def _annotated_in(kind: type) -> Collection[str]:
    # Annotations are evaluated on demand, and may name what is imported only for a type checker.
    return get_annotations(kind, format=Format.FORWARDREF)
