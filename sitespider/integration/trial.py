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
        # By URL, since a request's redirects have its mark too.
        self._responses: dict[str | None, tuple[Response, float]] = {}
        self._callbacks: dict[str | None, Callable[..., Any]] = {}

    def mark(self, request: Request) -> None:
        request.meta[_KEY] = self._id

    def keep_response(self, request: Request, response: Response) -> None:
        if self._is_marked(request):
            latency = request.meta.get("download_latency", 0)
            self._responses[absolute(request.url)] = response.replace(), latency

    def keep_callback(self, request: Request, replay: Callable[..., Any]) -> None:
        self._callbacks[absolute(request.url)] = replay

    def pop_response(self, request: Request) -> Response | None:
        if not self._is_marked(request) or request.url not in self._responses:
            return None
        response, request.meta["download_latency"] = self._responses.pop(request.url)
        return response

    def pop_callback(self, request: Request) -> Callable[..., Any] | None:
        return self._callbacks.pop(request.url, None) if self._is_marked(request) else None

    def discard_responses(self) -> None:
        self._responses.clear()

    def _is_marked(self, request: Request) -> bool:
        return request.meta.get(_KEY) == self._id
