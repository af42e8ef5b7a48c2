"""The spider: it makes each task's request, reads the response into a row, and runs a subclass."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, Self, cast

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadCancelledError, IgnoreRequest, StopDownload
from scrapy.http import HtmlResponse, Response
from scrapy.linkextractors import LinkExtractor
from scrapy.settings import BaseSettings
from scrapy.spidermiddlewares.httperror import HttpError
from scrapy.spiders import CrawlSpider, Rule
from twisted.python.failure import Failure

from sitespider import log
from sitespider.errors import CrawlError, SlowPatternError, UsageError
from sitespider.frontier.frontier import Frontier
from sitespider.frontier.task import Task
from sitespider.integration import callbacks, meta, responses, serialize
from sitespider.integration.addon import SiteAddon
from sitespider.integration.arguments import gather_options, is_attribute
from sitespider.integration.errors import as_fetch_error
from sitespider.integration.mode import (
    PER_REQUEST_SIGNALS,
    Mode,
    has_listeners,
    is_subclass,
    overrides,
)
from sitespider.integration.run import Run
from sitespider.integration.settings import set_log_levels
from sitespider.integration.task_requests import TaskRequests
from sitespider.integration.user_requests import RequestCodec
from sitespider.ipc.results import FetchResult, UserRequest
from sitespider.linkextractors import SiteLinkExtractor
from sitespider.policy.admission import Role
from sitespider.policy.scope import Site
from sitespider.policy.urls import absolute, origin_of, with_scheme
from sitespider.rules import RuleSet


class SiteSpider(CrawlSpider):
    """Maps a site. docs/extending.md shows how to subclass it.

    Every request has `read_response` and `read_failure` for its callback and errback, and they
    call a subclass's. Stored requests name them, so they cannot be renamed.
    """

    name = "site"
    rules: Sequence[Rule] = (Rule(cast(LinkExtractor, SiteLinkExtractor()), follow=True),)
    # Whether the URL rows are items, or only what a subclass yields.
    feed_rows = True

    crawl_run: Run
    _frontier: Frontier

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        rules = self.rules
        self._rule_set = RuleSet(rules)
        self.rules = self._rule_set.request_rules
        # Options become attributes only once they have been checked, and so does an argument that
        # a subclass's `__init__` has yet to declare.
        self._undeclared = [name for name in kwargs if not is_attribute(self, name)]
        super().__init__(*args, **{k: v for k, v in kwargs.items() if k not in self._undeclared})
        # `scrapy parse --rules` takes the first that matches.
        self.rules = sorted(rules, key=lambda rule: rule.callback is None)
        self.crawl_arguments = kwargs
        self.state = {}

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        super().update_settings(settings)
        set_log_levels(settings, is_subclass=is_subclass(cls))
        SiteAddon.install(settings)

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        if not crawler.settings.frozen:  # A runner may have laid its own `ADDONS` over ours.
            SiteAddon.install(crawler.settings)
        return super().from_crawler(crawler, *args, **kwargs)

    @classmethod
    def handles_request(cls, request: Request) -> bool:
        """Also claim the site of `start_url`, for commands that look for a URL's spider."""
        start = absolute(with_scheme(getattr(cls, "start_url", None) or "about:"))
        url = absolute(request.url)
        is_on_site = bool(start and url and Site(start).owns(origin_of(url)))
        return is_on_site or super().handles_request(request)

    async def start(self) -> AsyncIterator[Any]:
        """Yield any `start_urls` after the first, which is in the database already."""
        for url in self.start_urls[1:]:
            yield Request(url, dont_filter=True)

    def parse_page(self, response: HtmlResponse) -> Any:
        """Called for each HTML page of the site. It may yield items and requests."""
        return ()

    def parse(self, response: Response, **kwargs: Any) -> Any:
        """What `scrapy parse` calls. In a subclass with no other callback, it is `parse_page`."""
        return self.parse_page(cast(HtmlResponse, response))

    def open_crawl(self) -> None:
        """Open the crawl that the arguments, attributes and settings give. Raises CrawlError."""
        if not self._follow_links:
            self._rule_set = RuleSet(())
        arguments, self.crawl_arguments = self.crawl_arguments, {}  # They may hold secrets.
        given, defaults = gather_options(self, arguments, self.settings)
        if not self._rule_set.maps_site:  # Only what the rules follow is fetched.
            defaults.setdefault("sitemaps", False)
        self._check_start(given)
        job = self.crawl_run.open(given, defaults)
        attributes = {k: arguments[k] for k in self._undeclared if is_attribute(self, k)}
        attributes |= job.options.kept | {"start_url": job.crawl.info().start_url}
        vars(self).update(
            {k: v for k, v in attributes.items() if not callable(getattr(self, k, None))}
        )
        self.state = serialize.loads(job.crawl.spider_state() or "{}")
        if self.crawl_run.frontier:
            self._frontier = self.crawl_run.frontier
        self._codec = RequestCodec(self, self._page_hook)

    def request_for(self, task: Task) -> Request:
        """Make the request that the scheduler hands to the engine."""
        claim = task.claim
        if not claim.request:
            return self._task_requests.for_link(task)
        user = task.user_request = self._codec.decode(claim.request, claim.url)
        if user.callback == self.read_response:  # It is a copy of a page's own, as for a retry.
            # A row's page goes to the hook anyway.
            user.callback = None if claim.kind == "row" else cast(Any, self._page_hook)
            user.errback = None
        return self._task_requests.for_user(task)

    def encode_request(self, request: Request, *, is_repeat: bool) -> UserRequest | None:
        """Make a subclass's request ready to store. None if it is not for an http(s) URL."""
        if request.dont_filter or request.meta.get("allow_offsite"):
            role = Role.SEED
        elif request.callback == self._callback and self._rule_set.is_catch_all(
            request.meta.get("rule")
        ):
            role = Role.SUSPECT
        else:
            role = Role.PAGE
        return self._codec.encode(request, self._frontier.scraping, role, is_repeat=is_repeat)

    def read_response(self, response: Response, **_: Any) -> AsyncIterator[Any]:
        return self._scrape_response(response, None)

    def read_failure(self, failure: Failure) -> AsyncIterator[Any]:
        if isinstance(failure.value, HttpError):
            return self._scrape_response(failure.value.response, failure)
        return self._scrape_failure(failure)

    async def _scrape_response(
        self, response: Response, rejection: Failure | None
    ) -> AsyncIterator[Any]:
        """`rejection` is the `HttpError` with which Scrapy's middleware has turned it down."""
        if self.crawl_run.is_plain:  # See `extensions.corestats`.
            self.crawler.stats.inc_value("response_received_count")
        task: Task = response.meta[meta.TASK]
        if not task.awaits_response:
            return  # A user's middleware has queued a copy of the request, which takes its place.
        assert response.request
        result = responses.from_response(task.claim, response)
        self._begin_scrape(task, result, response.request)
        responses.read_body(result, response)
        is_row = task.claim.kind == "row"
        is_page = bool(task.claim.internal and result.unparsed) and self._mode is Mode.CALLBACKS
        task.calls_user = is_page or task.user_request is not None
        try:
            if is_page and not self._rule_set.follows_all and (page := result.parse()):
                result.followed = self._rule_set.followed(page.links())
            if is_row and self.feed_rows:
                if self._mode is not Mode.PLAIN:
                    result.read_title()
                yield result.row
            if task.calls_user or (is_row and response.status >= 400):
                for returned in self._call_user(task, response, rejection, is_page=is_page):
                    async for output in callbacks.iterate_output(returned):
                        yield output
        except SlowPatternError as error:
            self._abandon(task, error)

    async def _scrape_failure(self, failure: Failure) -> AsyncIterator[Any]:
        request: Request = cast(Any, failure).request
        task: Task = request.meta[meta.TASK]
        error = failure.value
        assert error
        is_download_error = as_fetch_error(error) is not None
        is_cancelled = isinstance(error, DownloadCancelledError | asyncio.CancelledError)
        if is_cancelled and not is_download_error:
            return  # The run is ending, and the next one will fetch the URL.
        if not task.awaits_response:
            return
        if isinstance(error, SlowPatternError):
            self._abandon(task, error)
            return
        if not (is_download_error or isinstance(error, IgnoreRequest | StopDownload)):
            self.crawl_run.failed_requests += 1
        result = responses.from_error(task.claim, error)
        self._begin_scrape(task, result, request)
        task.calls_user = task.user_request is not None
        if task.claim.kind == "row" and self.feed_rows:
            yield result.row
        if task.calls_user:
            returned = callbacks.call_errback(callbacks.with_user_callbacks(request, task), failure)
            async for output in callbacks.iterate_output(returned):
                yield output

    @cached_property
    def _mode(self) -> Mode:
        """Decided at the first request, by when a script has connected its listeners."""
        has_hooks = overrides(type(self), "parse_page", "parse_start_url")
        has_hooks = has_hooks or self._page_hook == self.parse
        if has_hooks or self._rule_set.makes_requests or not self._rule_set.follows_all:
            return Mode.CALLBACKS
        is_plain = self.crawl_run.is_plain and not has_listeners(self.crawler, *PER_REQUEST_SIGNALS)
        return Mode.PLAIN if is_plain else Mode.OBSERVED

    @cached_property
    def _page_hook(self) -> Callable[[HtmlResponse], Any]:
        """The callback for every page. A subclass's `parse` is, if nothing else could call it."""
        kind, of_rules = type(self), [rule.callback for rule in self._rules if rule.callback]
        if not overrides(kind, "parse") or self.parse in of_rules:
            return self.parse_page
        if not (of_rules or overrides(kind, "start", "parse_page", "parse_start_url")):
            return self.parse
        if not overrides(kind, "parse_page"):
            log.logger.warning(
                "%s.parse gets only the requests that name it as their callback: to have it "
                "called for every page, name it parse_page.",
                kind.__name__,
            )
        return self.parse_page

    @cached_property
    def _task_requests(self) -> TaskRequests:
        return TaskRequests(self.settings, self._mode, self.read_response, self.read_failure)

    def _check_start(self, given: dict[str, Any]) -> None:
        """Refuse a `start()` with no site, for which the newest crawl would only be exported."""
        names_a_crawl = any(map(given.get, ("start_url", "urls", "folder", "db")))
        if overrides(type(self), "start") and not (names_a_crawl or self.settings["JOBDIR"]):
            raise UsageError(
                f"{type(self).__name__} has a start() but no site to map: give it a start_url too."
            )

    def _begin_scrape(self, task: Task, result: FetchResult, request: Request) -> None:
        task.sent_headers = request.headers
        frontier, scrape = self._frontier, asyncio.current_task()
        assert scrape
        frontier.begin_scrape(task, result)
        # The asyncio task ends once every pipeline has seen all that the callbacks yielded.
        scrape.add_done_callback(
            lambda _: None if scrape.cancelled() or not task.result else frontier.finish(task)
        )

    def _abandon(self, task: Task, error: CrawlError) -> None:
        """End the run and store nothing of the task, so that the next run fetches it again."""
        task.result = None
        self._frontier.fail(error)

    def _call_user(
        self, task: Task, response: Response, rejection: Failure | None, *, is_page: bool
    ) -> Iterator[Any]:
        """Yield what each of a subclass's callbacks returns, calling each only when it is due."""
        if user := task.user_request:
            yield callbacks.call_back(self.crawler, task, response, rejection)
        # An error page that the settings or the subclass let through is a page too.
        is_handled_error = (
            response.status >= 400 and task.claim.internal and not (rejection or user)
        )
        if is_page or (is_handled_error and isinstance(response, HtmlResponse)):
            task.calls_user = self._mode is Mode.CALLBACKS or task.calls_user
            if not (user and user.callback == self._page_hook):
                yield self._page_hook(cast(HtmlResponse, response))
        is_start = task.claim.role == Role.START
        # With a rule that maps the site, a page is never a dead end for the other rules.
        if is_page and (is_start or self._rule_set.follows_any or not user):
            yield self.parse_with_rules(response, self.parse_start_url if is_start else None, {})
