"""Running the login with which a subclass's `start()` begins, before any page is asked for."""

import logging
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Any, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import Response
from twisted.python.failure import Failure

from sitespider.errors import CrawlError, StartError
from sitespider.integration import callbacks, meta
from sitespider.integration.errors import as_fetch_error
from sitespider.integration.run import frontier_of, run_of
from sitespider.integration.user_requests import copy_request
from sitespider.middlewares.addresses import learn_site_address
from sitespider.middlewares.login import document_of
from sitespider.middlewares.session import has_password, is_a_post, is_for_site
from sitespider.parse.barriers import is_login_url
from sitespider.parse.login_form import find_login_form
from sitespider.policy import logout
from sitespider.policy.admission import Role
from sitespider.policy.tokens import redact
from sitespider.policy.urls import absolute

logger = logging.getLogger(__name__)

_MAX_STEPS = 10


class _LoginFailedError(Exception):
    """The run has been failed, and nothing more of `start()` is wanted."""


class StartLoginMiddleware:
    """A spider middleware that sends the *steps* of a login one by one, in every run.

    A step has a password. Or it comes alone, and posts to the site or is for a login URL. Steps
    are not stored. What else their callbacks yield goes on as the output of `start()`.

    A first request that is no step may still lead to one, so it is *tried*: downloaded, and given
    to its callback. If no step comes of it, it is queued as usual, and its task replays the trial.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._run = run = run_of(crawler)
        self._steps_left = _MAX_STEPS
        # An earlier run has stored what the login's callbacks yield.
        self._is_repeat = bool(
            run.job and (run.job.crawl.counts().fetched or run.job.crawl.last_item())
        )

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        if self._run.frontier is None:  # The command was refused, or only exports.
            return
        is_first = self._crawler.spidercls.overrides("start")  # type: ignore[attr-defined]
        with suppress(_LoginFailedError):
            async for output in start:
                outputs = None
                if isinstance(output, Request):
                    outputs, is_first = await self._log_in_with(output, is_first), False
                for each in [output] if outputs is None else outputs:
                    yield each

    async def _log_in_with(self, request: Request, is_first: bool) -> list[Any] | None:
        """Run the login that the request begins, and return its other output. None if no login."""
        response = None
        if not self._is_step(request, is_alone=is_first):
            response = await self._try(request) if is_first else None
            if response is None:
                return None
        steps, others = deque([request]), []
        while steps:
            next_steps, rest = await self._take_step(steps.popleft(), response)
            steps += next_steps
            others += rest
            response = None
        if not self._is_repeat:
            return others
        return [_filtered(each) for each in others if isinstance(each, Request)]

    def _is_step(self, request: Request, *, is_alone: bool) -> bool:
        if self._steps_left <= 0 or absolute(request.url) is None:
            return False
        site = frontier_of(self._crawler).policy.site
        may_log_in = is_login_url(request.url) or (
            is_a_post(request) and is_for_site(request, site)
        )
        return has_password(request) or (is_alone and may_log_in)

    def _split(self, outputs: list[Any]) -> tuple[list[Request], list[Any]]:
        """Separate the steps among a callback's outputs from the rest."""
        requests = [each for each in outputs if isinstance(each, Request)]
        steps = [each for each in requests if self._is_step(each, is_alone=len(requests) == 1)]
        steps = steps[: self._steps_left]
        return steps, [each for each in outputs if not any(each is step for step in steps)]

    async def _try(self, request: Request) -> Response | None:
        """Return the response if it leads to a step, with a callback that replays the user's."""
        if not self._is_worth_trying(request):
            return None
        trial, frontier = self._run.trial, frontier_of(self._crawler)
        tried = copy_request(request, dont_filter=True, meta=request.meta | {meta.TRIAL: True})
        try:
            response = await self._crawler.engine.download_async(tried)
        except CloseSpider:
            raise
        except Exception:
            return None  # Its task will meet the error too, and report it.
        assert response.request
        del response.meta[meta.TRIAL]
        response.request.dont_filter = request.dont_filter
        if not (request.callback and 200 <= response.status < 300):
            return None
        had_session = frontier.policy.has_session
        response.meta.setdefault("depth", 0)
        outputs, replay = await _record(request.callback, response)
        leads_to_step = bool(self._split(outputs)[0])
        if leads_to_step or frontier.policy.has_session != had_session:
            trial.responses.clear()  # They are what a visitor sees.
        if not leads_to_step:
            trial.callbacks[absolute(response.url) or ""] = replay
            return None
        response.request = copy_request(response.request, callback=replay)
        return response

    def _is_worth_trying(self, request: Request) -> bool:
        policy, url = frontier_of(self._crawler).policy, absolute(request.url)
        if url is None or request.method != "GET" or request.body or "body_file" in request.meta:
            return False
        is_forced = request.dont_filter or request.meta.get("allow_offsite")
        if policy.why_skipped(url, Role.SEED if is_forced else Role.PAGE, 0):
            return False
        may_log_in = bool(request.callback or request.cookies)
        return may_log_in and (policy.has_session or not self._is_repeat)

    async def _take_step(
        self, request: Request, response: Response | None
    ) -> tuple[list[Request], list[Any]]:
        """Send a step, unless it has its response. Return the next steps, and other output."""
        self._steps_left -= 1
        outputs: list[Any] = []
        try:
            problem = await self._scrape(request, response, outputs)
        except CloseSpider:
            raise
        except Exception as error:
            logger.exception("Error in the callback of %s", redact(str(request)))
            problem = f"its callback raises {type(error).__name__}; see the error above"
        steps, others = self._split(outputs)
        if problem and not steps and (has_password(request) or is_login_url(request.url)):
            frontier = frontier_of(self._crawler)
            kind = CrawlError if frontier.policy.site.is_home_known else StartError
            frontier.fail(kind(f"Cannot log in with start() at {redact(request.url)}: {problem}."))
            raise _LoginFailedError
        return steps, others

    async def _scrape(
        self, request: Request, response: Response | None, outputs: list[Any]
    ) -> str | None:
        """Add the output of the step's callback or errback. Return what went wrong, if anything."""
        scraper = self._crawler.engine.scraper
        try:
            response = response or await self._download(request)
        except CloseSpider:
            raise
        except Exception as error:
            returned = callbacks.call_errback(request, Failure())  # type: ignore[no-untyped-call]
            await _collect(returned, outputs)
            return f"{as_fetch_error(error) or repr(error)}; check the address, and that it is up"
        scraped = await scraper.spidermw.scrape_response_async(
            scraper.call_spider_async, response, request
        )
        await _collect(scraped, outputs)
        if response.status >= 400:
            return f"it answers HTTP {response.status}; check the address and the form's fields"
        if has_password(request) and _asks_again(response):
            return "the site asks for the password again; check it, and the user name"
        return None

    async def _download(self, request: Request) -> Response:
        await learn_site_address(frontier_of(self._crawler), request.url)
        # As with the option `login`, since most sites keep robots from their login page.
        flags = {"dont_obey_robotstxt": True, "dont_cache": True}
        request.meta.update(flags | request.meta)
        sent = copy_request(request, dont_filter=True, callback=request.callback or _ignore)
        response = await self._crawler.engine.download_async(sent)
        assert response.request
        response.request.dont_filter = request.dont_filter
        return response


async def _record(
    callback: Callable[..., Any], response: Response
) -> tuple[list[Any], Callable[..., AsyncIterator[Any]]]:
    """Call the callback. Return its outputs, and a callback that repeats them and any error."""
    outputs: list[Any] = []
    failure = None
    try:
        await _collect(callback(response, **response.cb_kwargs), outputs)
    except Exception as error:
        failure = error

    async def replay(response: Response, **_: Any) -> AsyncIterator[Any]:
        for output in outputs:
            yield output
        if failure:
            raise failure

    return outputs, replay


async def _collect(returned: Any, outputs: list[Any]) -> None:
    async for output in callbacks.iterate_output(returned):
        outputs.append(output)  # noqa: PERF401 (what comes before an error is kept)


def _ignore(response: Response, **_: Any) -> None:
    pass


def _asks_again(response: Response) -> bool:
    has_form = find_login_form(document_of(response)) is not None
    return has_form and not logout.in_markup(response.body)


def _filtered(request: Request) -> Request:
    """Have a request dropped if an earlier run has made it, and still let it leave the site."""
    if request.dont_filter:
        request.dont_filter, request.meta["allow_offsite"] = False, True
    return request
