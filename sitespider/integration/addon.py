"""The add-on that sets Scrapy up for our spider, after a user's add-ons have run."""

from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.settings import BaseSettings

from sitespider import log
from sitespider.errors import CrawlError
from sitespider.integration import components
from sitespider.integration.arguments import gather_options
from sitespider.integration.credentials import Credentials
from sitespider.integration.mode import is_subclass
from sitespider.integration.run import Run
from sitespider.integration.settings import (
    check_settings,
    set_defaults,
    set_for_crawl,
    set_from_options,
)
from sitespider.job.seeds import read_seeds
from sitespider.options import DEFAULTS
from sitespider.parse.cookies import read_cookies
from sitespider.policy.scope import Site


class SiteAddon:
    """Opens the crawl and installs its components. A command for one URL gets no crawl."""

    def __init__(self, crawler: Crawler) -> None:
        self.credentials: Credentials | None = None
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    @classmethod
    def install(cls, settings: BaseSettings) -> None:
        settings["ADDONS"][f"{cls.__module__}.{cls.__name__}"] = 10**6

    def update_settings(self, settings: BaseSettings) -> None:
        set_defaults(settings)
        spider: Any = self._crawler.spider
        # `shell` makes its spider later. `fetch`, `view`, `parse` and `check` replace `start`.
        if spider is None or spider.start.__module__.startswith("scrapy.commands."):
            self._set_up_command(spider or self._crawler.spidercls, settings)
        else:
            self._set_up_crawl(spider, settings)

    def _set_up_crawl(self, spider: Any, settings: BaseSettings) -> None:
        run = spider.crawl_run = Run(self._crawler)
        has_user_code = is_subclass(type(spider)) or components.needs_stock_components(settings)
        try:
            check_settings(settings)
            spider.open_crawl()
        except CrawlError as error:
            # Raised from here, it would be a traceback. The run ends with it instead.
            run.fail(error)
        if (job := run.job) and (frontier := run.frontier):
            set_from_options(settings, job.options)
            self.credentials = Credentials(job.options, job.cookies, lambda: frontier.policy.site)
        # The browser's cookies go into Scrapy's jar.
        run.is_plain = not (has_user_code or (job and job.options.render))
        set_for_crawl(settings, has_user_code=has_user_code)
        components.install_for_crawl(settings, is_plain=run.is_plain)

    def _set_up_command(self, spider: Any, settings: BaseSettings) -> None:
        components.install_for_command(settings)
        try:
            given, defaults = gather_options(
                spider, getattr(spider, "crawl_arguments", {}), settings
            )
            seeds = read_seeds(given)
            options = DEFAULTS.updated(defaults | given)
            if seeds:
                site = Site(seeds.start_url, None, options.scope, options.allowed_domains)
                cookies = read_cookies(options.cookies) if options.cookies else []
                self.credentials = Credentials(options, cookies, lambda: site)
        except CrawlError as error:
            log.logger.error("The spider's options are not applied. %s", error)
            return
        set_from_options(settings, options)
        settings.set("ROBOTSTXT_OBEY", options.robots, "cmdline")
        settings.set("DOWNLOAD_VERIFY_CERTIFICATES", not options.insecure, "cmdline")


def credentials_of(crawler: Crawler) -> Credentials:
    """Give a component the credentials. Where there is no site, this disables the component."""
    addon = crawler.get_addon(SiteAddon)
    if addon is None or addon.credentials is None:
        raise NotConfigured
    return addon.credentials
