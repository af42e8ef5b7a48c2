"""A bound on the bytes of the responses that are between their download and their commit."""

import asyncio

from sitespider.limits import MiB

_MAX_BYTES = 12 * MiB


class ByteBudget:
    """While it is full no request is sent, and finished downloads wait in `wait_for_room`."""

    def __init__(self) -> None:
        self._used = 0
        self._turn = asyncio.Lock()
        self._may_go_on = asyncio.Event()
        self._is_closed = False

    @property
    def is_full(self) -> bool:
        return self._used >= _MAX_BYTES

    def add(self, size: int) -> None:
        self._used += size

    def remove(self, size: int) -> None:
        self._used -= size
        if not self.is_full:
            self._may_go_on.set()

    async def wait_for_room(self) -> None:
        """Return to one caller at a time, which is to `add` its bytes before it awaits again."""
        async with self._turn:
            if self.is_full and not self._is_closed:
                self._may_go_on.clear()
                await self._may_go_on.wait()

    def admit_one(self) -> None:
        """Let one caller go on with no room, as what fills the budget may need its connection."""
        self._may_go_on.set()

    def close(self) -> None:
        """Let every caller go on, since nothing more will be committed."""
        self._is_closed = True
        self._may_go_on.set()
