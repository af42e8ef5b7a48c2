"""Caches subrequests' responses, so that what many pages need is fetched once."""

import asyncio
import re
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import replace

from sitespider.limits import MiB
from sitespider.policy.verdicts import is_transient_status
from sitespider.render.messages import BrowserResponse

_MAX_BYTES = 64 * MiB
# Bytes counted for each entry on top of its body.
_ENTRY_OVERHEAD = 4096
# Data is cached only if the server allows that for 100 seconds or more.
_LONG_MAX_AGE = re.compile(r"(?<![\w-])max-age=[1-9]\d\d")
_UNCACHEABLE = re.compile(r"no-store|no-cache")
_CACHING_HEADERS = frozenset({"age", "cache-control", "date", "expires", "pragma", "vary"})
_IMMUTABLE = ("cache-control", "max-age=31536000, immutable")


class ResponseCache:
    """An LRU cache of responses, bounded by their total size in bytes."""

    def __init__(self, max_bytes: int = _MAX_BYTES) -> None:
        self._free_bytes = max_bytes
        self._entries: OrderedDict[Hashable, BrowserResponse] = OrderedDict()
        self._in_flight: dict[Hashable, asyncio.Task[BrowserResponse]] = {}

    async def get_code(
        self, key: Hashable, fetch: Callable[[], Awaitable[BrowserResponse]]
    ) -> BrowserResponse:
        """Return a script or a style sheet, which is cached whatever its headers say.

        Pages that need the same one at the same time share one request.
        """
        if response := self._lookup(key):
            return response
        if key not in self._in_flight:
            task = self._in_flight[key] = asyncio.create_task(self._fetch_code(key, fetch))
            # Retrieve any exception, or asyncio would log it once no page is waiting.
            task.add_done_callback(lambda _: task.cancelled() or task.exception())
        return await asyncio.shield(self._in_flight[key])

    async def get_data(
        self, key: Hashable, fetch: Callable[[], Awaitable[BrowserResponse]]
    ) -> BrowserResponse:
        """Return any other response, which is cached only if its `ResponseCache-Control` allows."""
        if response := self._lookup(key):
            return response
        response = await fetch()
        control = response.header("cache-control").lower()
        if (
            response.status == 200
            and _LONG_MAX_AGE.search(control)
            and not _UNCACHEABLE.search(control)
        ):
            self._store(key, response)
        return response

    def close(self) -> None:
        for task in self._in_flight.values():
            task.cancel()

    async def _fetch_code(
        self, key: Hashable, fetch: Callable[[], Awaitable[BrowserResponse]]
    ) -> BrowserResponse:
        try:
            response = await fetch()
        finally:
            del self._in_flight[key]
        if is_transient_status(response.status):
            return response
        # Mark the response immutable, so that each tab also caches its compiled form.
        headers = [each for each in response.headers if each[0] not in _CACHING_HEADERS]
        response = replace(response, headers=[*headers, _IMMUTABLE])
        self._store(key, response)
        return response

    def _lookup(self, key: Hashable) -> BrowserResponse | None:
        if key in self._entries:
            self._entries.move_to_end(key)
        return self._entries.get(key)

    def _store(self, key: Hashable, response: BrowserResponse) -> None:
        if key in self._entries:
            return
        self._entries[key] = replace(
            response, headers=[h for h in response.headers if h[0] != "set-cookie"]
        )
        self._free_bytes -= len(response.body) + _ENTRY_OVERHEAD
        while self._free_bytes < 0:
            _, evicted = self._entries.popitem(last=False)
            self._free_bytes += len(evicted.body) + _ENTRY_OVERHEAD
