"""Handles one page's subrequests: limits their number, and records refusals and failures."""

import logging
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from scrapy.exceptions import DownloadCancelledError

from sitespider.errors import SlowPatternError
from sitespider.frontier.health import TransientFailure
from sitespider.items import Reason
from sitespider.policy import verdicts
from sitespider.policy.urls import absolute
from sitespider.render.fetcher import Fetcher
from sitespider.render.messages import BrowserRequest, BrowserResponse

logger = logging.getLogger(__name__)

_MAX_REQUESTS = 2000
# After this many identical requests, a page that polls gets the last response again.
_MAX_REPEATS = 3


class RetryableFailure(NamedTuple):
    """A subrequest to the site that failed transiently. `request` is its method and URL."""

    failure: TransientFailure
    request: str


class Subrequests:
    """One page to render, and the state of its subrequests. `page` is the page's own response."""

    def __init__(self, fetcher: Fetcher, url: str, page: BrowserResponse) -> None:
        options = fetcher.frontier.policy.options
        self.url, self.page = url, page
        self.timeout, self.max_size = options.timeout, options.max_size
        # Why the page is incomplete.
        self.problem: str | None = None
        # A refusal or a third party's failure, which is a problem only if the page ends up empty.
        self.possible_problem: str | None = None
        self.retryable: RetryableFailure | None = None
        self.were_cancelled = False
        self._fetcher = fetcher
        self._request_counts: Counter[tuple[str, str, str]] = Counter()
        self._last_responses: dict[tuple[str, str, str], BrowserResponse | None] = {}

    @property
    def are_queueing(self) -> bool:
        """Whether any page's subrequest is waiting for a host slot."""
        return self._fetcher.host_slots.has_waiters

    def record_cookies(self, header: str) -> None:
        self._fetcher.cookies.record_browser_cookies(self.url, header)

    async def handle(self, request: BrowserRequest) -> BrowserResponse | None:
        """Return the response to a subrequest, or None if it is refused or fails."""
        if (url := absolute(request.url)) is None:
            return None
        request = replace(request, url=url)
        self._fetcher.cookies.record_browser_cookies(url, request.headers.get("cookie", ""))
        try:
            reason = self._fetcher.why_refused(request, self.url)
        except SlowPatternError as error:
            self._fetcher.frontier.fail(error)
            return None
        if reason:
            self._record_refusal(request, reason)
            return None
        key = request.method, url, request.body
        if key in self._last_responses:
            return self._last_responses[key]
        if self._request_counts.total() >= _MAX_REQUESTS:
            self.problem = f"the page makes over {_MAX_REQUESTS:,} requests"
            return None
        self._request_counts[key] += 1
        response = await self._fetch(request)
        if self._request_counts[key] >= _MAX_REPEATS:
            self._last_responses[key] = response
        return response

    async def _fetch(self, request: BrowserRequest) -> BrowserResponse | None:
        try:
            response = await self._fetcher.fetch(request)
        except DownloadCancelledError:
            self.were_cancelled = True
        except verdicts.FetchError as error:
            if verdicts.result_of(error.reason) == "skipped":
                self._record_refusal(request, error.reason)
            else:
                is_transient = error.is_transient and error.reason != "timeout"
                failure = TransientFailure(error.reason) if is_transient else None
                self._record_failure(request, str(error), failure)
        except Exception as error:  # From a user's middleware, say. The page must not hang.
            logger.error("Error downloading %s", request.url, exc_info=error)
            self._record_failure(request, repr(error), None)
        else:
            if verdicts.is_transient_status(status := response.status):
                reason: Reason = "rate-limited" if status == 429 else "http-error"
                failure = TransientFailure(reason, status)
                self._record_failure(request, str(failure), failure)
            return response
        return None

    def _record_refusal(self, request: BrowserRequest, reason: str) -> None:
        self._fetcher.record_refusal(request, reason)
        if reason != "unneeded" and not self.possible_problem:
            self.possible_problem = f"its {request} was not sent ({reason})"

    def _record_failure(
        self, request: BrowserRequest, detail: str, failure: TransientFailure | None
    ) -> None:
        note = f"its {request} failed: {detail}"
        if not self._fetcher.is_first_party(request):
            self.possible_problem = self.possible_problem or note
        elif self.retryable is None:
            self.problem = note
            self.retryable = RetryableFailure(failure, str(request)) if failure else None
