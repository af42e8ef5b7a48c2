"""One host's connections and delay: halved when it struggles, and raised again gradually."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager

logger = logging.getLogger(__name__)

# In seconds: the gap that is added between requests to a struggling host.
_FIRST_PENALTY = 0.05
_MAX_PENALTY = 10
_NEGLIGIBLE_PENALTY = 0.002


class Throttle:
    """Every request takes a connection with `acquire`, and gives it back with `release`.

    `slots` is this worker's lease of connections, and `delay` the least gap between requests.
    Within those, a congestion window grows and shrinks as TCP's does.
    """

    def __init__(self, origin: str) -> None:
        self.slots = 0
        self.delay = 0.0
        self._origin = origin
        self._active = 0
        self._waiters = 0
        self._ready_at = 0.0
        self._window = math.inf
        self._penalty = 0.0
        self._slowed_at = -math.inf
        self._rate_limited_at = math.inf

    @property
    def active(self) -> int:
        """Connections in use."""
        return self._active

    @property
    def waiters(self) -> int:
        """Requests without a task, such as a browser's, that are waiting for a connection."""
        return self._waiters

    @property
    def limit(self) -> int:
        """How many connections may be in use now."""
        return self.slots if self._window >= self.slots else int(self._window)

    @property
    def ready_at(self) -> float:
        """When the next request may be sent."""
        return self._ready_at

    def acquire(self, now: float) -> None:
        self._active += 1
        self.start_delay(now)

    def release(self) -> None:
        self._active -= 1

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Count the caller among the `waiters`, which go before the host's tasks."""
        self._waiters += 1
        try:
            yield
        finally:
            self._waiters -= 1

    def start_delay(self, sent_at: float) -> None:
        """Keep the gap after a request."""
        if gap := max(self.delay, self._penalty):
            self.wait_until(sent_at + gap)

    def wait_until(self, time: float) -> None:
        self._ready_at = max(self._ready_at, time)

    def record_rate_limit(self, now: float, retry_after: float | None) -> None:
        """Note a 429 or a `Retry-After`, and wait as long as the header asks."""
        self._rate_limited_at = min(self._rate_limited_at, now)
        if retry_after is not None:
            logger.debug("Waiting %.1f s for %s, by Retry-After", retry_after, self._origin)
            self.wait_until(now + retry_after)

    def total_wait(self, now: float) -> float:
        """Seconds until `ready_at`, counted from the first rate limit since the last success."""
        return self._ready_at - min(now, self._rate_limited_at)

    def speed_up(self) -> None:
        """Note a success: widen the window by one connection a round, and shorten the penalty."""
        self._rate_limited_at = math.inf
        self._window += 1 / self._window
        if self._penalty:
            self._penalty = self._penalty * 0.9 if self._penalty > _NEGLIGIBLE_PENALTY else 0

    def slow_down(self, sent_at: float, now: float, *, is_rate_limited: bool) -> None:
        """Halve the window. With one connection left, or after a 429, also double the penalty."""
        if sent_at < self._slowed_at:
            return  # The request was sent before the last slow-down, so it says nothing new.
        self._slowed_at = now
        if is_rate_limited or self.limit <= 1:
            self._penalty = min(max(2 * self._penalty, _FIRST_PENALTY), _MAX_PENALTY)
            self.wait_until(now + self._penalty)
        self._window = max(1, self.limit / 2)
        logger.debug(
            "Slowing down %s to %d connections, %.2f s apart",
            *(self._origin, self.limit, max(self.delay, self._penalty)),
        )

    def recover(self, *, was_rate_limited: bool) -> None:
        """Undo part of a slow-down, once a probe has shown that only some URLs were failing."""
        self._penalty = self._penalty / 2 if was_rate_limited else 0
        self._window += 1
