"""What the first requests of `start()` gave when they were tried, in case they began a login."""

from collections.abc import Callable
from typing import Any
from uuid import uuid4

from scrapy import Request
from scrapy.http import Response

from sitespider.policy.urls import absolute

# Without our prefix, so that it is stored with the request and comes back with its task.
_KEY = "_trial"


class Trial:
    """Keeps responses and output for the tried requests' tasks, so that nothing happens twice."""

    def __init__(self) -> None:
        self._id = uuid4().hex
        # By method and URL, since a request's redirects have its mark too. Each has its latency.
        self._outcomes: dict[tuple[str, str | None], tuple[Response | Exception, float]] = {}
        self._callbacks: dict[str | None, Callable[..., Any]] = {}

    def mark(self, request: Request) -> None:
        request.meta[_KEY] = self._id

    def keep_outcome(self, request: Request, outcome: Response | Exception) -> None:
        if self._is_marked(request):
            if isinstance(outcome, Response):  # Scrapy is about to tie it to this request.
                outcome = outcome.replace()
            latency = request.meta.get("download_latency", 0)
            self._outcomes[request.method, absolute(request.url)] = outcome, latency

    def keep_callback(self, request: Request, replay: Callable[..., Any]) -> None:
        self._callbacks[absolute(request.url)] = replay

    def pop_outcome(self, request: Request) -> Response | Exception | None:
        key = request.method, request.url
        if not self._is_marked(request) or key not in self._outcomes:
            return None
        outcome, request.meta["download_latency"] = self._outcomes.pop(key)
        return outcome

    def pop_callback(self, request: Request) -> Callable[..., Any] | None:
        return self._callbacks.pop(request.url, None) if self._is_marked(request) else None

    def discard_pages(self) -> None:
        """Have each GET sent again. Nothing else may be."""
        self._outcomes = {key: each for key, each in self._outcomes.items() if key[0] != "GET"}

    def _is_marked(self, request: Request) -> bool:
        return request.meta.get(_KEY) == self._id
