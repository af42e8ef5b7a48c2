"""Noticing that this process has stood still, as under Ctrl-Z or in a sleeping laptop."""

import asyncio
import time

# In seconds.
_INTERVAL = 0.25
_MIN_PAUSE = 1


class PauseCounter:
    """Counts the gaps in a regular timer. It reads the wall clock, which runs on during sleep."""

    def __init__(self) -> None:
        self._count = 0
        self._read_at = time.time()
        self._timer: asyncio.TimerHandle | None = None

    def count(self) -> int:
        """Return how many pauses there have been. The first call starts the timer."""
        if self._timer is None:
            self._schedule()
        now = time.time()
        self._count += now - self._read_at > _INTERVAL + _MIN_PAUSE
        self._read_at = now
        return self._count

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _schedule(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(_INTERVAL, self._tick)

    def _tick(self) -> None:
        self._schedule()
        self.count()
