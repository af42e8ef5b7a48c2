"""The spider: it makes each task's request, reads the response into a row, and runs a subclass."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from functools import cached_property
from typing import Any, Self, cast

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadCancelledError, IgnoreRequest
from scrapy.http import HtmlResponse, Response
from scrapy.linkextractors import LinkExtractor
from scrapy.settings import BaseSettings
from scrapy.spiders import CrawlSpider, Rule
from twisted.python.failure import Failure

from sitespider.errors import CrawlError, SlowPatternError
from sitespider.frontier.frontier import Frontier
from sitespider.frontier.task import Task
from sitespider.integration import callbacks, meta, responses, serialize
from sitespider.integration.arguments import gather_options
from sitespider.integration.mode import Mode, has_user_components
from sitespider.integration.run import Run
from sitespider.integration.settings import download_slot_meta, install_components, set_log_levels
from sitespider.ipc.results import FetchResult, UserRequest
from sitespider.linkextractors import SiteLinkExtractor
from sitespider.options import OPTIONS
from sitespider.policy.admission import Role
from sitespider.policy.urls import origin_of
from sitespider.policy.verdicts import FetchError
from sitespider.rules import RuleSet


class SiteSpider(CrawlSpider):
    """Maps a site. docs/extending.md shows how to subclass it.

    Every request has `read_response` and `read_failure` for its callback and errback, and they
    call a subclass's. Stored requests name them, so they cannot be renamed.
    """

    name = "site"
    rules: Sequence[Rule] = (Rule(cast(LinkExtractor, SiteLinkExtractor()), follow=True),)
    # Whether feeds hold the URL rows, or only what a subclass yields.
    feed_rows = True

    crawl_run: Run
    _frontier: Frontier

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        rules = self.rules
        self._rule_set = RuleSet(rules)
        self.rules = self._rule_set.request_rules
        # Arguments become attributes only once they have been checked.
        super().__init__(*args, name=kwargs.get("name"))
        self.rules = rules
        self._arguments = kwargs
        self._codec = serialize.RequestCodec(self)
        self.state = {}

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        super().update_settings(settings)
        set_log_levels(settings)

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **kwargs)
        # Not in `update_settings`, after which the runner lays its own settings over these again.
        install_components(crawler.settings)
        spider.crawl_run = Run(crawler)
        try:
            spider._open_crawl()
        except CrawlError as error:
            # Raised from here, it would be a traceback. The run ends with it instead.
            spider.crawl_run.fail(error)
        return spider

    async def start(self) -> AsyncIterator[Any]:
        """Yield any `start_urls` after the first, which is in the database already."""
        for url in self.start_urls[1:]:
            yield Request(url, dont_filter=True)

    def parse_page(self, response: HtmlResponse) -> Any:
        """Called for each HTML page of the site. It may yield items and requests."""
        return ()

    def request_for(self, task: Task) -> Request:
        """Make the request that the scheduler hands to the engine."""
        claim = task.claim
        request_meta = {meta.TASK: task, "depth": claim.depth, **self._shared_meta}
        if task.is_probe:
            request_meta["dont_cache"] = True
        referer = self._referer_for(task)
        if claim.request:
            return self._request_for_user(task, referer, request_meta)
        headers = {b"Referer": referer} if referer else {}
        if claim.previous and self._mode is not Mode.CALLBACKS:
            name, _, value = claim.previous.validator.encode("latin-1").partition(b": ")
            headers[name] = value
        return Request(
            claim.url,
            self.read_response,
            errback=self.read_failure,
            headers=headers,
            meta=request_meta,
        )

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
        return self._codec.encode(request, role, is_repeat=is_repeat)

    async def read_response(self, response: Response, **_: Any) -> AsyncIterator[Any]:
        self.crawler.stats.inc_value("response_received_count")
        task: Task = response.meta[meta.TASK]
        if not task.awaits_response:
            return  # A user's middleware has queued a copy of the request, which takes its place.
        result = responses.from_response(task.claim, response)
        self._begin_scrape(task, result)
        responses.read_body(result, response)
        is_page = bool(task.claim.internal and result.unparsed)
        is_scraped = is_page and self._mode is Mode.CALLBACKS
        if self._mode is not Mode.PLAIN:
            result.read_title()
        task.calls_user = is_scraped or task.user_request is not None
        try:
            if is_scraped and not self._rule_set.follows_all and (page := result.parse()):
                result.followed = self._rule_set.followed(page.links())
            if task.claim.kind == "row":
                yield result.row
            if task.calls_user:
                for returned in self._call_user(task, response, is_page=is_scraped):
                    async for output in callbacks.iterate_output(returned):
                        yield output
        except SlowPatternError as error:
            self._abandon(task, error)

    async def read_failure(self, failure: Failure) -> AsyncIterator[Any]:
        task: Task = cast(Any, failure).request.meta[meta.TASK]
        if isinstance(failure.value, DownloadCancelledError | asyncio.CancelledError):
            return  # The run is ending, and the next one will fetch the URL.
        if not task.awaits_response:
            return
        if isinstance(failure.value, SlowPatternError):
            self._abandon(task, failure.value)
            return
        assert failure.value
        if not isinstance(failure.value, FetchError | IgnoreRequest):
            self.crawl_run.failed_requests += 1
        result = responses.from_error(task.claim, failure.value)
        self._begin_scrape(task, result)
        task.calls_user = task.user_request is not None
        if task.claim.kind == "row":
            yield result.row
        if task.calls_user:
            returned = callbacks.call_errback(task.user_request, failure)
            async for output in callbacks.iterate_output(returned):
                yield output

    @cached_property
    def _mode(self) -> Mode:
        """Decided at the first request, by when a script has connected its listeners."""
        has_hooks = any(
            getattr(type(self), hook) is not getattr(SiteSpider, hook)
            for hook in ("parse_page", "parse_start_url")
        )
        if has_hooks or self._rule_set.makes_requests or not self._rule_set.follows_all:
            return Mode.CALLBACKS
        if type(self) is not SiteSpider or has_user_components(self.crawler):
            return Mode.OBSERVED
        return Mode.PLAIN

    @cached_property
    def _shared_meta(self) -> dict[str, Any]:
        slot = download_slot_meta(self.settings)
        # Naming the handler saves parsing the URL for its scheme.
        direct = {meta.DIRECT: True, "download_handler": "http"}
        return {
            "verbatim_url": True,
            **slot,
            **(direct if slot and self._mode is Mode.PLAIN else {}),
        }

    def _open_crawl(self) -> None:
        arguments, self._arguments = self._arguments, {}
        job = self.crawl_run.open(*gather_options(self, arguments, self.settings))
        vars(self).update({k: v for k, v in arguments.items() if k not in OPTIONS})
        vars(self).update(job.options.kept, start_url=job.crawl.info().start_url)
        self.state = serialize.loads(job.crawl.spider_state() or "{}")
        if self.crawl_run.frontier:
            self._frontier = self.crawl_run.frontier
        self._sends_referer = self.settings.getbool("REFERER_ENABLED")

    def _referer_for(self, task: Task) -> bytes | None:
        """Give the linking page, which hotlink guards expect. Other sites are told nothing."""
        source = task.claim.found_on
        if self._sends_referer and source and origin_of(source) == task.host.origin:
            return source.encode()
        return None

    def _request_for_user(
        self, task: Task, referer: bytes | None, request_meta: dict[str, Any]
    ) -> Request:
        claim = task.claim
        assert claim.request
        user = task.user_request = self._codec.decode(claim.request, claim.url)
        if user.callback == self.read_response:  # It is a copy of a page's own, as for a retry.
            # A row's page goes to `parse_page` anyway.
            user.callback = None if claim.kind == "row" else cast(Any, self.parse_page)
            user.errback = None
        request = user.replace(
            callback=self.read_response, errback=self.read_failure, meta=request_meta | user.meta
        )
        if referer and user.meta.get("referrer_policy") != "no-referrer":
            request.headers.setdefault(b"Referer", referer)
        return request

    def _begin_scrape(self, task: Task, result: FetchResult) -> None:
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

    def _call_user(self, task: Task, response: Response, *, is_page: bool) -> Iterator[Any]:
        """Yield what each of a subclass's callbacks returns, calling each only when it is due."""
        assert task.result
        if task.user_request:
            yield callbacks.call_back(
                self, task.user_request, response, task.result.row.redirect_to
            )
        if is_page:
            yield self.parse_page(cast(HtmlResponse, response))
            is_start = task.claim.role == Role.START
            # With a rule that maps the site, a page is never a dead end for the other rules.
            if is_start or self._rule_set.follows_any or not task.user_request:
                yield self.parse_with_rules(
                    response, self.parse_start_url if is_start else None, {}
                )
