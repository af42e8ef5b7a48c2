"""Looking up a host's addresses for the private-address guard, where libcurl does not show them."""

import asyncio
import socket
from contextlib import suppress

from sitespider.frontier.frontier import Frontier
from sitespider.policy.urls import absolute, host_and_port, origin_of


async def addresses_of(origin: str) -> list[str]:
    """Give none if the name is unknown, which the download will report."""
    host, port = host_and_port(origin)
    with suppress(OSError, UnicodeError):
        loop = asyncio.get_running_loop()
        found = await loop.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
        return [str(address[0]) for *_, address in found]
    return []


async def learn_site_address(frontier: Frontier, first_url: str) -> None:
    """Tell the guard whether the site is private, if another host is to be asked first."""
    start = origin_of(frontier.policy.site.start)
    if frontier.guard.private_site is None and origin_of(absolute(first_url) or start) != start:
        for address in (await addresses_of(start))[:1]:
            frontier.guard.record_response(start, address)
