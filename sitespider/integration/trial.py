"""What the first request of `start()` gave when it was tried, in case it began a login."""

from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from typing import Any

from scrapy.http import Response


@dataclass
class Trial:
    """Kept by URL for the request's task, so that nothing is downloaded or called twice."""

    # Each response, with its `download_latency`.
    responses: dict[str, tuple[Response, float]] = field(default_factory=dict)
    # A callback that repeats the output of the user's.
    callbacks: dict[str, Callable[..., AsyncIterator[Any]]] = field(default_factory=dict)
