"""One timer for each host that is waiting out a delay or a backoff."""

import asyncio
import math
from collections.abc import Callable

from sitespider.frontier.host import Host

# The loop's timers count whole milliseconds, and must not fire early.
_TICK = 0.001


class HostTimers:
    """Calls `on_expiry` with a host when its earliest timer ends."""

    def __init__(self, on_expiry: Callable[[Host], None]) -> None:
        self._on_expiry = on_expiry
        self._timers: dict[Host, tuple[float, asyncio.TimerHandle]] = {}

    def set(self, host: Host, at: float, now: float) -> None:
        """Set the host's timer, unless it is set for sooner already."""
        set_for, timer = self._timers.get(host, (math.inf, None))
        if at < set_for - _TICK:
            if timer:
                timer.cancel()
            timer = asyncio.get_running_loop().call_later(at - now + _TICK, self._expire, host)
            self._timers[host] = at, timer

    def cancel_all(self) -> None:
        for _, timer in self._timers.values():
            timer.cancel()

    def _expire(self, host: Host) -> None:
        del self._timers[host]
        self._on_expiry(host)
