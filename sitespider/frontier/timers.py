"""One timer for each host that is waiting for its next turn."""

import asyncio
import math
from collections.abc import Callable
from time import monotonic

from sitespider.frontier.host import Host

# The loop's timers count whole milliseconds, and must not ring early.
_TICK = 0.001


class Alarms:
    def __init__(self, ring: Callable[[Host], None]) -> None:
        self._ring = ring
        self._set: dict[Host, tuple[float, asyncio.TimerHandle]] = {}

    def set(self, host: Host, at: float) -> None:
        """Unless it is set for sooner already."""
        set_for, timer = self._set.get(host, (math.inf, None))
        if at < set_for - _TICK:
            if timer:
                timer.cancel()
            wait = at - monotonic() + _TICK
            self._set[host] = at, asyncio.get_running_loop().call_later(wait, self._go_off, host)

    def cancel_all(self) -> None:
        for _, timer in self._set.values():
            timer.cancel()

    def _go_off(self, host: Host) -> None:
        del self._set[host]
        self._ring(host)
