"""Renders pages in Chromium. This package is imported only when the option `render` is on.

    middleware ─▶ browser ─▶ tab ─▶ subrequests ─▶ fetcher ─▶ cache, host_slots ─▶ downloader

Chromium has no network access of its own. It is given the HTML that the crawl fetched. Each
*subrequest* that the page then makes, for a script, a style sheet or data, is intercepted and sent
through Scrapy's downloader, under the crawl's rules.
"""

import os
import shutil
from importlib.util import find_spec

from scrapy.settings import BaseSettings

from sitespider.errors import CrawlError, UsageError

CHROMIUM_SETTING = "SITESPIDER_CHROMIUM"
TABS_SETTING = "SITESPIDER_RENDER_TABS"

_EXECUTABLES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
# macOS keeps applications off the PATH.
_APPLICATIONS = [
    f"{folder}/{name}.app/Contents/MacOS/{name}"
    for name in ("Chromium", "Google Chrome")
    for folder in ("/Applications", "~/Applications")
]
_MIDDLEWARE = "sitespider.render.middleware.RenderMiddleware"
# Closer to the engine than the redirect and retry middlewares, so only final responses are
# rendered.
_MIDDLEWARE_PRIORITY = 530


def install(settings: BaseSettings) -> None:
    """Add the render middleware to a crawl's settings.

    Raises CrawlError if Playwright or Chromium is missing.
    """
    if find_spec("playwright") is None:
        raise CrawlError(
            "Rendering needs Playwright: install sitespider again, with its extra [render]."
        )
    settings.set(
        CHROMIUM_SETTING, _find_chromium(settings), settings.getpriority(CHROMIUM_SETTING) or 0
    )
    # Enough that the cores stay busy while some tabs wait for the site.
    settings.set(TABS_SETTING, min((os.process_cpu_count() or 1) + 2, 8), "default")
    if not str(settings[TABS_SETTING]).isdecimal() or settings.getint(TABS_SETTING) < 1:
        raise UsageError(
            f"The setting {TABS_SETTING} needs a whole number from 1, "
            f"not '{settings[TABS_SETTING]}'."
        )
    settings["DOWNLOADER_MIDDLEWARES_BASE"][_MIDDLEWARE] = _MIDDLEWARE_PRIORITY


def _find_chromium(settings: BaseSettings) -> str:
    named = settings[CHROMIUM_SETTING] or os.environ.get(CHROMIUM_SETTING)
    for candidate in [named] if named else (*_EXECUTABLES, *_APPLICATIONS):
        if path := shutil.which(os.path.expanduser(candidate)):  # noqa: PTH111 (keeps `./`)
            return str(path)
    problem = (
        f"{CHROMIUM_SETTING} names '{named}', which is no program" if named else "none is on PATH"
    )
    raise CrawlError(
        f"Rendering needs Chromium, and {problem}: run apt install chromium, "
        f"or set {CHROMIUM_SETTING} to the path of Chromium or Chrome."
    )
