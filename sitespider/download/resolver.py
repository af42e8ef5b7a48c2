"""Looking up host names, each in a thread of its own.

libcurl's resolver has 20 threads, so slow names would use up the timeouts of the rest. It also does
not say whether a name is unknown or the name server is silent.
"""

import asyncio
import socket
from concurrent.futures import Future
from threading import Thread
from time import monotonic

from sitespider.integration.errors import download_error

# In seconds, as in libcurl.
_LIFETIME = 60
_MAX_CACHED = 2000
_NO_SUCH_NAME = frozenset({socket.EAI_NONAME, getattr(socket, "EAI_NODATA", socket.EAI_NONAME)})


class Resolver:
    """Gives a name's addresses, or raises `FetchError` with the reason `dns` or `network`."""

    def __init__(self) -> None:
        self._cached: dict[str, tuple[float, list[str]]] = {}
        self._in_flight: dict[str, asyncio.Future[list[str]]] = {}
        # The latest name of another site that has resolved. The site's own may be in /etc/hosts.
        self._control: str | None = None

    async def resolve(self, name: str, timeout: float, *, is_site: bool) -> list[str]:
        expires_at, addresses = self._cached.get(name, (0, []))
        if monotonic() < expires_at:
            return addresses
        if name.removesuffix(".").endswith(".invalid"):  # RFC 6761 reserves it for this.
            raise download_error("dns", f"there is no host {name}")
        try:
            addresses = await self._look_up(name, timeout)
        except OSError as error:
            is_unknown = isinstance(error, socket.gaierror) and error.errno in _NO_SUCH_NAME
            if not (await self._is_working(timeout) if self._control else is_unknown):
                detail = f"this machine cannot look up {name}"
                raise download_error("dns", detail, reason="network") from None
            detail = "there is no host" if is_unknown else "no name server answers for"
            raise download_error("dns", f"{detail} {name}") from None
        if len(self._cached) >= _MAX_CACHED:
            self._cached.clear()
        self._cached[name] = monotonic() + _LIFETIME, addresses
        if "." in name and not is_site:
            self._control = name
        return addresses

    async def _is_working(self, timeout: float) -> bool:
        """Whether a name that has resolved still does, so that a failure is not the machine's."""
        assert self._control
        try:
            return bool(await self._look_up(self._control, timeout))
        except OSError:
            return False

    async def _look_up(self, name: str, timeout: float) -> list[str]:
        if name not in self._in_flight:
            lookup = self._in_flight[name] = asyncio.wrap_future(_start_lookup(name))
            lookup.add_done_callback(lambda _: self._forget(name))
        return await asyncio.wait_for(asyncio.shield(self._in_flight[name]), timeout)

    def _forget(self, name: str) -> None:
        # Reading the error keeps asyncio from logging it, if every waiter has timed out.
        self._in_flight.pop(name).exception()


def _start_lookup(name: str) -> Future[list[str]]:
    result: Future[list[str]] = Future()

    def look_up() -> None:
        try:
            found = socket.getaddrinfo(name.encode(), None, type=socket.SOCK_STREAM)
            result.set_result(list(dict.fromkeys(str(address[0]) for *_, address in found)))
        except OSError as error:
            result.set_exception(error)

    try:
        # A daemon, since a lookup cannot be cancelled and must not keep the process from ending.
        Thread(target=look_up, daemon=True).start()
    except RuntimeError as error:
        raise download_error("dns", str(error), reason="network") from None
    return result
