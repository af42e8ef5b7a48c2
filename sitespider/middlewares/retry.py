"""Telling each host's pace how its requests went, and trying again when it says so."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from sitespider.frontier.host import Task, TransientFailure
from sitespider.integration import meta
from sitespider.integration.responses import header, redirect_target
from sitespider.integration.run import frontier_of
from sitespider.policy import verdicts
from sitespider.policy.urls import InvalidUrlError


class RetryMiddleware:
    """The wait before a retry is the frontier's, so that it holds no connection and no other host.

    It follows `RETRY_ENABLED`, `RETRY_TIMES`, `RETRY_HTTP_CODES`, `dont_retry`, `max_retry_times`.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._frontier = frontier_of(crawler)
        settings = crawler.settings
        self._retries = settings.getint("RETRY_TIMES") if settings.getbool("RETRY_ENABLED") else 0
        self._is_trouble: Callable[[int], bool] = verdicts.is_passing_trouble
        if settings.getpriority("RETRY_HTTP_CODES"):
            self._is_trouble = set(map(int, settings.getlist("RETRY_HTTP_CODES"))).__contains__

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_response(self, request: Request, response: Response) -> Request | Response:
        if self._is_trouble(status := response.status):
            reason = verdicts.fault_in(status, response.headers.__contains__) or "http-error"
            if reason != "blocked":  # A bot challenge gives the same answer every time.
                wait = verdicts.retry_after(header(response, b"Retry-After"))
                return self._retry(request, TransientFailure(reason, status, wait)) or response
        if task := request.meta.get(meta.TASK):
            if "cached" not in response.flags:
                from_cache = task.claim.kind == "probe" and verdicts.is_from_a_cache(
                    partial(header, response)
                )
                task.host.answered(task, monotonic(), _detour_in(response), from_cache)
            if status not in verdicts.REDIRECTS:  # A redirect may need the connection for a gate.
                self._frontier.fetched(task)
            if meta.CUT_SHORT in response.flags and self._is_worth_refetching(request, task):
                request.meta[meta.REFETCHED] = True
                return request
        return response

    def process_exception(self, request: Request, exception: Exception) -> Request | None:
        task: Task | None = request.meta.get(meta.TASK)
        if not isinstance(exception, verdicts.FetchError) or not exception.may_pass:
            return None
        trouble = TransientFailure(exception.reason, exception.status, exception.retry_after)
        again = self._retry(request, trouble)
        if task and not again and isinstance(exception, verdicts.RobotsError):
            task.host.refusal = exception
        return again

    def _retry(self, request: Request, trouble: TransientFailure) -> Request | None:
        retries = self._retries_for(request)
        tries = request.meta.get("retry_times", 0)
        if task := request.meta.get(meta.TASK):
            again = task.host.failed(task, trouble, retries, monotonic())
            self._frontier.fetched(task)
            # Waiting out an outage must not repeat what may have been done, such as a POST.
            again &= not request.meta.get("dont_retry")
        else:
            again = tries < retries
        if not again:
            return None
        self._crawler.stats.inc_value("retry/count")
        return request.replace(meta=request.meta | {"retry_times": tries + 1, "dont_cache": True})

    def _retries_for(self, request: Request) -> int:
        if request.meta.get("dont_retry"):
            return 0
        return int(request.meta.get("max_retry_times", self._retries))

    def _is_worth_refetching(self, request: Request, task: Task) -> bool:
        is_read = task.claim.internal or task.claim.kind == "sitemap"
        return bool(is_read and self._retries_for(request)) and meta.REFETCHED not in request.meta


def _detour_in(response: Response) -> str | None:
    if response.status in verdicts.TEMPORARY_REDIRECTS:
        with suppress(InvalidUrlError):
            return redirect_target(response)
    return None
