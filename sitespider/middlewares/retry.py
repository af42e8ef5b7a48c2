"""Reporting each response and error to its host, and retrying when the host says so."""

import logging
import sys
from functools import cached_property, partial
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.retry import get_retry_request
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.utils.misc import load_object
from scrapy.utils.response import response_status_message

from sitespider.frontier.health import TransientFailure
from sitespider.frontier.task import Task
from sitespider.integration import components, meta
from sitespider.integration.errors import as_fetch_error
from sitespider.integration.responses import failure_reason, header, target_of
from sitespider.integration.run import frontier_of
from sitespider.policy import verdicts
from sitespider.policy.tokens import redact

logger = logging.getLogger(__name__)


class RetryMiddleware:
    """Sends a failed request back to the scheduler. `HostQueue` holds it for its backoff.

    The host decides whether to retry, since it knows of outages. Scrapy's `get_retry_request`
    makes the request, and so keeps its stats and its log.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._frontier = frontier_of(crawler)
        self._settings = settings = crawler.settings
        self._is_enabled = settings.getbool("RETRY_ENABLED") and not components.is_disabled(
            settings, components.RETRY
        )
        self._statuses: set[int] | None = None
        if settings.getpriority("RETRY_HTTP_CODES"):
            self._statuses = set(map(int, settings.getlist("RETRY_HTTP_CODES")))

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_response(self, request: Request, response: Response) -> Request | Response:
        status = response.status
        if self._is_transient(response):
            reason = failure_reason(response) or "http-error"
            wait = verdicts.retry_after(header(response, b"Retry-After"))
            failure = TransientFailure(reason, status, wait)
            return self._retry(request, failure, response_status_message(status)) or response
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
        if not self._is_retryable(exception):
            return None
        error = as_fetch_error(exception) or verdicts.FetchError("protocol")
        failure = TransientFailure(error.reason, error.status, error.retry_after)
        retry = self._retry(request, failure, exception)
        task: Task | None = request.meta.get(meta.TASK)
        if task and not retry and isinstance(exception, verdicts.RobotsError):
            task.host.refusal = exception
        return retry

    def _is_transient(self, response: Response) -> bool:
        if self._statuses is not None:
            return response.status in self._statuses
        # A bot challenge gives the same answer every time.
        is_transient = verdicts.is_transient_status(response.status)
        return is_transient and failure_reason(response) != "blocked"

    def _is_retryable(self, exception: Exception) -> bool:
        error = as_fetch_error(exception)
        is_listed = self._settings.getpriority("RETRY_EXCEPTIONS")
        if error and (not is_listed or isinstance(error, verdicts.RobotsError)):
            return error.is_transient
        return not isinstance(exception, IgnoreRequest) and isinstance(exception, self._exceptions)

    @cached_property
    def _exceptions(self) -> tuple[type[Exception], ...]:
        """Loaded late, since Scrapy's list names a module that is slow to import."""
        return tuple(map(load_object, self._settings.getlist("RETRY_EXCEPTIONS")))

    def _retry(
        self, request: Request, failure: TransientFailure, cause: str | Exception
    ) -> Request | None:
        retries = self._retries_for(request)
        attempts = request.meta.get("retry_times", 0) + 1
        task: Task | None = request.meta.get(meta.TASK)
        if task:
            is_retried = task.host.record_failure(
                task, failure, self._frontier.clock(), retries=retries
            )
            self._frontier.release(task)
        else:
            is_retried = attempts <= retries
        # Waiting out an outage must not repeat what may have been done, such as a POST.
        is_retried &= not request.meta.get("dont_retry")
        verb = "Retrying" if is_retried else "Not retrying"
        logger.debug("%s %s after attempt %d: %s", verb, redact(request.url), attempts, failure)
        is_exempt = request.meta.get("dont_retry") or (task and task.is_probe)
        if not is_retried and (is_exempt or not self._is_enabled):
            return None  # Nothing was given up, so nothing is logged or counted.
        assert self._crawler.spider
        retry = get_retry_request(
            request,
            spider=self._crawler.spider,
            reason=cause,
            max_retry_times=sys.maxsize if is_retried else 0,
            priority_adjust=request.meta.get("priority_adjust"),
            give_up_log_level=request.meta.get("give_up_log_level"),
        )
        if retry:
            retry.meta["dont_cache"] = True
        return retry

    def _retries_for(self, request: Request) -> int:
        if request.meta.get("dont_retry") or not self._is_enabled:
            return 0
        return int(request.meta.get("max_retry_times", self._settings["RETRY_TIMES"]))

    def _is_worth_refetching(self, request: Request, task: Task) -> bool:
        is_read = task.claim.internal or task.claim.kind == "sitemap"
        return bool(is_read and self._retries_for(request)) and meta.REFETCHED not in request.meta
