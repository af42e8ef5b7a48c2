"""Reporting each response and error to its host, and retrying when the host says so."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from sitespider.frontier.health import TransientFailure
from sitespider.frontier.task import Task
from sitespider.integration import meta
from sitespider.integration.responses import header, target_of
from sitespider.integration.run import frontier_of
from sitespider.policy import verdicts
from sitespider.policy.tokens import redact

logger = logging.getLogger(__name__)


class RetryMiddleware:
    """Sends a failed request back to the scheduler. `HostQueue` holds it for its backoff.

    It follows `RETRY_ENABLED`, `RETRY_TIMES`, `RETRY_HTTP_CODES`, `dont_retry`, `max_retry_times`.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._frontier = frontier_of(crawler)
        settings = crawler.settings
        self._retries = settings.getint("RETRY_TIMES") if settings.getbool("RETRY_ENABLED") else 0
        self._is_transient: Callable[[int], bool] = verdicts.is_transient_status
        if settings.getpriority("RETRY_HTTP_CODES"):
            self._is_transient = set(map(int, settings.getlist("RETRY_HTTP_CODES"))).__contains__

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_response(self, request: Request, response: Response) -> Request | Response:
        if self._is_transient(status := response.status):
            reason = verdicts.failure_reason(status, response.headers.__contains__) or "http-error"
            if reason != "blocked":  # A bot challenge gives the same answer every time.
                wait = verdicts.retry_after(header(response, b"Retry-After"))
                return self._retry(request, TransientFailure(reason, status, wait)) or response
        task: Task | None = request.meta.get(meta.TASK)
        if task is None:
            return response
        if "cached" not in response.flags:
            task.host.record_response(
                task,
                self._frontier.clock(),
                redirect=target_of(response) if status in verdicts.TEMPORARY_REDIRECTS else None,
                is_cached=task.is_probe and verdicts.is_from_cache(partial(header, response)),
            )
        if status not in verdicts.REDIRECTS:  # A redirect may need the connection for a cookie.
            self._frontier.release(task)
        if meta.CUT_SHORT in response.flags and self._is_worth_refetching(request, task):
            logger.debug("Retrying %s: its body was cut short", task)
            request.meta[meta.REFETCHED] = True
            return request
        return response

    def process_exception(self, request: Request, exception: Exception) -> Request | None:
        task: Task | None = request.meta.get(meta.TASK)
        if not isinstance(exception, verdicts.FetchError) or not exception.is_transient:
            return None
        failure = TransientFailure(exception.reason, exception.status, exception.retry_after)
        retry = self._retry(request, failure)
        if task and not retry and isinstance(exception, verdicts.RobotsError):
            task.host.refusal = exception
        return retry

    def _retry(self, request: Request, failure: TransientFailure) -> Request | None:
        retries = self._retries_for(request)
        attempts = request.meta.get("retry_times", 0) + 1
        if task := request.meta.get(meta.TASK):
            is_retried = task.host.record_failure(
                task, failure, self._frontier.clock(), retries=retries
            )
            self._frontier.release(task)
            # Waiting out an outage must not repeat what may have been done, such as a POST.
            is_retried &= not request.meta.get("dont_retry")
        else:
            is_retried = attempts <= retries
        verb = "Retrying" if is_retried else "Not retrying"
        logger.debug("%s %s after attempt %d: %s", verb, redact(request.url), attempts, failure)
        if not is_retried:
            return None
        self._crawler.stats.inc_value("retry/count")
        return request.replace(meta=request.meta | {"retry_times": attempts, "dont_cache": True})

    def _retries_for(self, request: Request) -> int:
        if request.meta.get("dont_retry"):
            return 0
        return int(request.meta.get("max_retry_times", self._retries))

    def _is_worth_refetching(self, request: Request, task: Task) -> bool:
        is_read = task.claim.internal or task.claim.kind == "sitemap"
        return bool(is_read and self._retries_for(request)) and meta.REFETCHED not in request.meta
