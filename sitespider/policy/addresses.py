"""The private-address (SSRF) guard, which keeps a public site's links out of local networks."""

from collections.abc import Collection
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Literal

AddressScope = Literal["public", "private", "link-local"]

_NAT64 = ip_network("64:ff9b::/96")


def address_scope(host: str) -> AddressScope | None:
    """Classify an IP address or a localhost name. Returns None for any other name."""
    if _is_localhost(host):
        return "private"
    if (address := _address(host)) is None:
        return None
    if address.is_link_local:
        return "link-local"
    return "public" if address.is_global and not address.is_multicast else "private"


def is_loopback_host(host: str) -> bool:
    address = _address(host)
    return _is_localhost(host) if address is None else address.is_loopback


def _is_localhost(host: str) -> bool:
    return f".{host}".removesuffix(".").endswith(".localhost")


def _address(host: str) -> IPv4Address | IPv6Address | None:
    """Parse an IP address, unwrapping an IPv4 address that is embedded in an IPv6 one."""
    try:
        address = ip_address(host.strip("[]"))
    except ValueError:
        return None
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


class AddressGuard:
    """Decides which IP addresses the crawl may connect to.

    `start` is the start URL's origin, and `listed` has the origins of a list of URLs.
    `private_site` is whether the site has a private address, or None until the start URL has
    responded.
    """

    def __init__(self, start: str, listed: Collection[str], private_site: bool | None) -> None:
        self._start = start
        self._listed = frozenset(listed)
        self.private_site = private_site

    def allows(self, origin: str, address: str) -> bool:
        scope = address_scope(address)
        if scope in ("public", None) or origin in self._listed:
            return True
        if origin == self._start:
            return self.private_site is not False
        return scope == "private" and bool(self.private_site)

    def record_response(self, origin: str, address: str) -> None:
        """Record whether the site is private, given the address from which a response came."""
        if origin in self._listed:
            self.private_site = self.private_site or address_scope(address) not in ("public", None)
        elif self.private_site is None and origin == self._start:
            self.private_site = address_scope(address) not in ("public", None)
