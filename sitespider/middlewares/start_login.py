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
from scrapy.spidermiddlewares.referer import RefererMiddleware
from twisted.python.failure import Failure

from sitespider.errors import CrawlError, StartError
from sitespider.frontier.frontier import Frontier
from sitespider.integration import callbacks, meta
from sitespider.integration.errors import as_fetch_error
from sitespider.integration.mode import overrides
from sitespider.integration.responses import document_of
from sitespider.integration.run import frontier_of, run_of
from sitespider.integration.user_requests import copy_request
from sitespider.middlewares.addresses import learn_site_address
from sitespider.middlewares.session import has_password, has_unsafe_method, is_for_site
from sitespider.parse.barriers import is_login_url
from sitespider.parse.login_form import find_login_form
from sitespider.policy import logout
from sitespider.policy.admission import Role
from sitespider.policy.tokens import redact
from sitespider.policy.urls import absolute

logger = logging.getLogger(__name__)

_MAX_STEPS = 10
_MAX_TRIED = 3
# As with the option `login`, since most sites keep robots from their login page.
_STEP_META = {"dont_obey_robotstxt": True, "dont_cache": True}


class _LoginFailedError(Exception):
    """The run has been failed, and nothing more of `start()` is wanted."""


class StartLoginMiddleware:
    """A spider middleware that sends the *steps* of a login one by one, while the pages wait.

    Steps are sent in every run, and are not stored. What else their callbacks yield goes on as the
    output of `start()`.

    A first request that is no step may still log in, or lead to a step. So it is *tried*: sent, and
    given to its callback. If it does neither, it is queued as usual, and its task replays that.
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
        may_log_in, is_first = overrides(self._crawler.spidercls, "start"), True
        with suppress(_LoginFailedError):
            async for output in start:
                outputs = [output]
                if may_log_in and isinstance(output, Request):
                    if is_first or self._is_later_step(output):
                        with self._frontier.holding_tasks():
                            outputs = await self._log_in_with(output, is_first=is_first)
                    is_first = False
                for each in outputs:
                    yield each

    @property
    def _frontier(self) -> Frontier:
        return frontier_of(self._crawler)

    async def _log_in_with(self, request: Request, *, is_first: bool) -> list[Any]:
        """Run any login that the request begins, and return what is to be yielded in its place."""
        response = None
        if not self._is_step(request):
            if (response := await self._try(request)) is None:
                return [request]
            assert response.request
            request = response.request
        self._run.trial.discard_pages()  # They are what a visitor sees.
        steps, others = deque([request]), []
        while steps:
            step = steps.popleft()
            # A later GET may be only one of a list of URLs.
            must_work = is_first or step is not request or has_unsafe_method(step)
            next_steps, rest = await self._take_step(step, response, must_work=must_work)
            steps += next_steps
            others += rest
            response = None
        if not self._is_repeat:
            return others
        return [_filtered(each) for each in others if isinstance(each, Request)]

    def _is_step(self, request: Request) -> bool:
        is_possible = self._steps_left > 0 and absolute(request.url) is not None
        return is_possible and (has_password(request) or is_login_url(request.url))

    def _is_later_step(self, request: Request) -> bool:
        may_read_form = request.callback and is_for_site(request, self._frontier.policy.site)
        return bool(may_read_form or has_unsafe_method(request)) and self._is_step(request)

    def _steps_among(
        self, outputs: list[Any], source: Request, response: Response | None
    ) -> list[Request]:
        """Find a callback's steps. Among several requests, only one with a password is."""
        requests = [each for each in outputs if isinstance(each, Request)]
        if len(requests) != 1:
            return list(filter(has_password, requests))[: self._steps_left]
        # It may answer the form under other names, or give a second factor.
        goes_on = has_unsafe_method(requests[0]) and (
            has_password(source) or _has_login_form(response)
        )
        return requests if self._is_step(requests[0]) or (goes_on and self._steps_left) else []

    async def _try(self, request: Request) -> Response | None:
        """Try the request, and any one request that is all its callback yields, and so on.

        Returns the response that has logged in or leads to a step, if one does. The callback of its
        request then replays the user's.
        """
        trial = self._run.trial
        for _ in range(_MAX_TRIED):
            if not self._is_worth_trying(request):
                break
            trial.mark(request)
            if (response := await self._download_for_trial(request)) is None:
                break
            assert response.request
            had_session = self._frontier.policy.has_session
            outputs, replay = await _record(request.callback or _ignore, response)
            has_logged_in = has_unsafe_method(request) and meta.LOGS_IN in response.meta
            if has_logged_in or self._steps_among(outputs, request, response):
                response.request = copy_request(response.request, callback=replay)
                return response
            if self._frontier.policy.has_session != had_session:  # The callback awaited a login.
                trial.discard_pages()
            trial.keep_callback(response.request, replay)
            if (
                has_unsafe_method(request)
                or len(outputs) != 1
                or not isinstance(outputs[0], Request)
            ):
                break
            request = outputs[0]
            request.meta["depth"] = response.meta["depth"] + 1
            if referer := self._crawler.get_spider_middleware(RefererMiddleware):
                referer.get_processed_request(request, response)
        return None

    def _is_worth_trying(self, request: Request) -> bool:
        policy, url = self._frontier.policy, absolute(request.url)
        if (
            url is None
            or "body_file" in request.meta
            or (self._is_repeat and not policy.has_session)
        ):
            return False
        if has_unsafe_method(request):
            return is_for_site(request, policy.site)
        role = Role.SEED if request.dont_filter or request.meta.get("allow_offsite") else Role.PAGE
        is_skipped = policy.why_skipped(url, role, request.meta.get("depth", 0))
        return bool(request.callback or request.cookies) and not is_skipped

    async def _download_for_trial(self, request: Request) -> Response | None:
        """Give None if no callback would get it. The request's task will report why."""
        try:
            response = await self._download(request, {})
        except CloseSpider:
            raise
        except Exception:
            return None
        return response if 200 <= response.status < 300 else None

    async def _take_step(
        self, request: Request, response: Response | None, *, must_work: bool
    ) -> tuple[list[Request], list[Any]]:
        """Send a step, unless it has its response. Return the next steps, and other output."""
        self._steps_left -= 1
        outputs: list[Any] = []
        if has_unsafe_method(request):
            await self._frontier.begin_session()
        try:
            response = response or await self._download(request, _STEP_META)
            await self._scrape(response, outputs)
            problem = _problem_with(request, response)
        except CloseSpider:
            raise
        except Exception as error:
            if failed := None if response else as_fetch_error(error):
                problem = f"{failed.reason} ({failed}); check the address, and that the site is up"
            else:
                logger.exception("Error on %s", redact(str(request)))
                problem = f"{error!r}; see the error above"
            if response is None:
                await _collect(callbacks.call_errback(request, Failure()), outputs)  # type: ignore[no-untyped-call]
        steps = self._steps_among(outputs, request, response)
        if problem and must_work and not steps:
            kind = CrawlError if self._frontier.policy.site.is_home_known else StartError
            url = redact(request.url)
            self._frontier.fail(kind(f"Cannot log in with start() at {url}: {problem}."))
            raise _LoginFailedError
        return steps, [each for each in outputs if not any(each is step for step in steps)]

    async def _scrape(self, response: Response, outputs: list[Any]) -> None:
        """Add the output of the response's callback, as the spider middlewares leave it."""
        assert response.request
        scraper = self._crawler.engine.scraper
        scraped = await scraper.spidermw.scrape_response_async(
            scraper.call_spider_async, response, response.request
        )
        await _collect(scraped, outputs, response)

    async def _download(self, request: Request, added_meta: dict[str, bool]) -> Response:
        """Send the request past the filters. Its callback sees no sign of that."""
        await learn_site_address(self._frontier, request.url)
        sent = copy_request(
            request,
            dont_filter=True,
            callback=request.callback or _ignore,
            meta={"depth": 0} | added_meta | request.meta,
        )
        response = await self._crawler.engine.download_async(sent)
        assert response.request
        response.request.dont_filter = request.dont_filter
        for key in added_meta.keys() - request.meta.keys():
            response.meta.pop(key, None)
        return response


async def _record(
    callback: Callable[..., Any], response: Response
) -> tuple[list[Any], Callable[..., AsyncIterator[Any]]]:
    """Call the callback. Return its outputs, and a callback that repeats them and any error."""
    outputs: list[Any] = []
    failure = None
    try:
        await _collect(callback(response, **response.cb_kwargs), outputs, response)
    except Exception as error:
        failure = error

    async def replay(response: Response, **_: Any) -> AsyncIterator[Any]:
        for output in outputs:
            yield output
        if failure:
            raise failure

    return outputs, replay


async def _collect(returned: Any, outputs: list[Any], response: Response | None = None) -> None:
    """Add to `outputs` as they come, so that those before an error are kept."""
    async for output in callbacks.iterate_output(returned):
        from_jar = response and response.meta.get(meta.JAR_COOKIES)
        if isinstance(output, Request) and from_jar and output.headers.get(b"Cookie") == from_jar:
            del output.headers[b"Cookie"]  # It was copied, and would be stored.
        outputs.append(output)


def _ignore(response: Response, **_: Any) -> None:
    pass


def _problem_with(request: Request, response: Response) -> str | None:
    if response.status >= 400:
        return f"it answers HTTP {response.status}; check the address and the form's fields"
    if has_password(request) and _has_login_form(response) and not logout.in_markup(response.body):
        return "the site asks for the password again; check it, and the user name"
    return None


def _has_login_form(response: Response | None) -> bool:
    return response is not None and find_login_form(document_of(response)) is not None


def _filtered(request: Request) -> Request:
    """Have a request dropped if an earlier run has made it, and still let it leave the site."""
    if request.dont_filter:
        request.dont_filter, request.meta["allow_offsite"] = False, True
    return request
