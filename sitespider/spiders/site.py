"""The spider: it reads each response into a row, and runs whatever a subclass adds."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from inspect import isawaitable
from typing import Any, Self, cast

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadCancelledError, IgnoreRequest
from scrapy.http import HtmlResponse, Response
from scrapy.linkextractors import LinkExtractor
from scrapy.settings import BaseSettings
from scrapy.spidermiddlewares.httperror import HttpError
from scrapy.spiders import CrawlSpider, Rule
from scrapy.utils.misc import arg_to_iter
from twisted.python.failure import Failure

from sitespider import limits
from sitespider.errors import CrawlError
from sitespider.frontier.frontier import Frontier
from sitespider.frontier.host import Task
from sitespider.integration import meta, responses, serialize
from sitespider.integration.arguments import gather_options
from sitespider.integration.run import Run
from sitespider.integration.settings import SLOT, has_listeners, has_own_components, quieten, wire
from sitespider.ipc import results
from sitespider.ipc.messages import FetchResult
from sitespider.linkextractors import SiteLinkExtractor
from sitespider.options import OPTIONS
from sitespider.parse.mime import HTML_TYPES
from sitespider.policy.admission import Role
from sitespider.policy.urls import origin_of
from sitespider.policy.verdicts import FetchError


class SiteSpider(CrawlSpider):
    """Maps a site. docs/extending.md shows how to subclass it.

    A rule that only follows a `SiteLinkExtractor` makes no requests: its links go to the database
    in bulk, where nearly all prove to be known. Any other rule works as in a `CrawlSpider`.
    """

    name = "site"
    rules: Sequence[Rule] = (Rule(cast(LinkExtractor, SiteLinkExtractor()), follow=True),)
    # Whether feeds hold the URL rows, or only what a subclass yields.
    feed_rows = True

    crawl_run: Run
    _has_own_code: bool
    _frontier: Frontier

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        rules = self.rules
        self._followers = [cast(SiteLinkExtractor, r.link_extractor) for r in rules if _is_bulk(r)]
        self._follows_all = any(each.takes_all for each in self._followers)
        self.rules = own_rules = [rule for rule in rules if not _is_bulk(rule)]
        # Arguments become attributes only once they have been checked.
        super().__init__(*args, name=kwargs.get("name"))
        self.rules = rules
        self._arguments = kwargs
        self._is_extended = bool(own_rules) or any(
            getattr(type(self), hook) is not getattr(SiteSpider, hook)
            for hook in ("parse_page", "parse_start_url")
        )
        self.codec = serialize.RequestCodec(self)
        self.state = {}

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        super().update_settings(settings)
        quieten(settings)

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **kwargs)
        # Not in `update_settings`, after which the runner lays its own settings over these again.
        spider._has_own_code = cls is not SiteSpider or has_own_components(crawler.settings)
        wire(crawler.settings, has_own_code=spider._has_own_code)
        spider.crawl_run = Run(crawler)
        try:
            spider._open_crawl()
        except CrawlError as error:
            # Raised from here, it would be a traceback. The run ends with it instead.
            spider.crawl_run.fail(error)
        return spider

    def _open_crawl(self) -> None:
        arguments, self._arguments = self._arguments, {}
        job = self.crawl_run.open(*gather_options(self, arguments, self.settings))
        vars(self).update({k: v for k, v in arguments.items() if k not in OPTIONS})
        vars(self).update(job.options.kept, start_url=job.crawl.info().start_url)
        self.state = serialize.loads(job.crawl.spider_state() or "{}")
        if self.crawl_run.frontier:
            self._frontier = self.crawl_run.frontier
        self._sends_referer = self.settings.getbool("REFERER_ENABLED")
        self._slot = SLOT if SLOT in self.settings["DOWNLOAD_SLOTS"] else None

    async def start(self) -> AsyncIterator[Any]:
        """The start URL is in the database already. Any other `start_urls` join it."""
        self._has_own_code |= has_listeners(self.crawler)
        for url in self.start_urls[1:]:
            yield Request(url, dont_filter=True)

    def parse_page(self, response: HtmlResponse) -> Any:
        """Called for each HTML page of the site. It may yield items and requests."""
        return ()

    def request_for(self, task: Task) -> Request:
        claim = task.claim
        shared = {meta.TASK: task, "verbatim_url": True, "depth": claim.depth}
        if claim.kind == "probe":
            shared["dont_cache"] = True
        if self._slot:
            shared["download_slot"] = self._slot
        if self._slot and not self._has_own_code:
            # Naming the handler saves parsing the URL for its scheme.
            shared |= {meta.DIRECT: True, "download_handler": "http"}
        if claim.request:
            own = task.own_request = self.codec.decode(claim.request, claim.url)
            if own.callback == self.read_response:  # It is a copy of a page's own, as for a retry.
                again = None if claim.kind == "row" else cast(Any, self.parse_page)
                own.callback, own.errback = again, None
            return own.replace(
                callback=self.read_response, errback=self.read_failure, meta=shared | own.meta
            )
        headers = {}
        # As a browser would, for the sake of hotlink guards. Other sites are told nothing.
        if self._sends_referer and claim.found_on and origin_of(claim.found_on) == task.host.origin:
            headers[b"Referer"] = claim.found_on.encode()
        # A subclass's callbacks and rules need the page itself, changed or not.
        if claim.before and self._follows_all and not self._is_extended:
            name, _, value = claim.before.validator.encode("latin-1").partition(b": ")
            headers[name] = value
        return Request(
            claim.url,
            self.read_response,
            errback=self.read_failure,
            headers=headers,
            meta=shared,
        )

    async def read_response(self, response: Response, **_: Any) -> AsyncIterator[Any]:
        self.crawler.stats.inc_value("response_received_count")
        task: Task = response.meta[meta.TASK]
        visit = self._begin_reading(task, responses.visit_of(task.claim, response))
        responses.read_body(visit, response)
        if self._has_own_code:
            results.parse(visit)
        is_page = bool(visit.page and task.claim.internal) and visit.row.content_type in HTML_TYPES
        if visit.page and is_page and not self._follows_all:
            links = visit.page.links()
            visit.followed = {x.url for each in self._followers for x in each.select(links)}
        task.has_output = task.own_request is not None or (is_page and self._is_extended)
        if task.claim.kind == "row":
            yield visit.row
        if task.has_output:
            for result in self._own_results(task, visit, response, is_page):
                async for output in _outputs_of(result):
                    yield output

    async def read_failure(self, failure: Failure) -> AsyncIterator[Any]:
        task: Task = cast(Any, failure).request.meta[meta.TASK]
        if isinstance(failure.value, DownloadCancelledError | asyncio.CancelledError):
            return  # We are stopping, and the next run will fetch it.
        assert failure.value
        if not isinstance(failure.value, FetchError | IgnoreRequest):
            self.crawl_run.failed_requests += 1
        visit = self._begin_reading(task, responses.failed_visit(task.claim, failure.value))
        own = cast(Request | None, task.own_request)
        task.has_output = own is not None
        if task.claim.kind == "row":
            yield visit.row
        if own and own.errback:
            cast(Any, failure).request = own
            async for output in _outputs_of(own.errback(failure)):
                yield output

    def _begin_reading(self, task: Task, visit: FetchResult) -> FetchResult:
        frontier, scrape = self._frontier, asyncio.current_task()
        assert scrape
        frontier.begin_reading(task, visit)
        # The scrape ends once every pipeline has seen all that the callbacks yielded.
        scrape.add_done_callback(lambda _: None if scrape.cancelled() else frontier.finish(task))
        return visit

    def _own_results(
        self, task: Task, visit: FetchResult, response: Response, is_page: bool
    ) -> Any:
        """What a subclass's callbacks return, calling each only when the last is used up."""
        own = cast(Request | None, task.own_request)
        if own:
            assert response.request
            response.request = response.request.replace(callback=own.callback, errback=own.errback)
            yield self._answer(own, visit, response)
        if is_page:
            yield self.parse_page(cast(HtmlResponse, response))
            is_start = task.claim.role == Role.START
            # With a rule that maps the site, a page is never a dead end for the other rules.
            if is_start or self._followers or not own:
                yield self.parse_with_rules(
                    response, self.parse_start_url if is_start else None, {}
                )

    def _answer(self, own: Request, visit: FetchResult, response: Response) -> Any:
        """Give a subclass's request its response, as Scrapy's stock middlewares would."""
        handled = own.meta.get("handle_httpstatus_all") or response.status in (
            *own.meta.get("handle_httpstatus_list", getattr(self, "handle_httpstatus_list", ())),
            *map(int, self.settings.getlist("HTTPERROR_ALLOWED_CODES")),
        )
        if handled or 200 <= response.status < 300 or self.settings.getbool("HTTPERROR_ALLOW_ALL"):
            return own.callback(response, **own.cb_kwargs) if own.callback else None
        if (target := visit.row.redirect_to) and not own.meta.get("dont_redirect"):
            return _next_hop(own, target)
        failure = Failure(HttpError(response, "Ignoring non-200 response"))  # type: ignore[no-untyped-call]
        cast(Any, failure).request = response.request
        return own.errback(failure) if own.errback else None


def _is_bulk(rule: Rule) -> bool:
    plain = vars(Rule(rule.link_extractor, follow=True))
    return type(cast(object, rule.link_extractor)) is SiteLinkExtractor and vars(rule) == plain


def _next_hop(request: Request, target: str) -> Request | None:
    before = request.meta.get("redirect_urls", [])
    if len(before) >= limits.REDIRECTS:
        return None
    hop = request.replace(url=target, meta=request.meta | {"redirect_urls": [*before, request.url]})
    if origin_of(target) != origin_of(request.url):
        hop.cookies = None
        for name in (b"Authorization", b"Cookie"):
            hop.headers.pop(name, None)
    return hop


async def _outputs_of(result: Any) -> AsyncIterator[Any]:
    if isinstance(result, AsyncIterator):
        async for output in result:
            yield output
    else:
        result = await result if isawaitable(result) and not isinstance(result, Request) else result
        if isinstance(result, Failure):
            result.raiseException()
        for output in arg_to_iter(result):
            yield output
