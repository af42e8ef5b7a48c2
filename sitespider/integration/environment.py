"""What a crawl takes from the machine: proxies, certificates and the limit on open files."""

import os
import resource
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import getproxies

from sitespider.errors import UsageError
from sitespider.options import values

_PROXY_SCHEMES = ("http", "https", "socks4", "socks4a", "socks5", "socks5h")
# Checking outside links holds connections to hundreds of hosts.
_WANTED_FILES = 10_000
# For the database, pipes, feeds and the event loop.
_RESERVED_FILES = 48
# A lookup, or a socket for each IP version and a spool file, and as many again in idle connections.
_FILES_PER_REQUEST = 5
_MAX_REQUESTS = 2000


def proxies() -> dict[str, str]:
    """Return the proxy's URL for `http` and `https`, where the environment names one."""
    named = getproxies()
    found = {scheme: named.get(scheme) or named.get("all") for scheme in ("http", "https")}
    return {scheme: with_proxy_scheme(url) for scheme, url in found.items() if url}


def with_proxy_scheme(proxy: str) -> str:
    return proxy if "://" in proxy else f"http://{proxy.removeprefix('//')}"


def check_environment() -> None:
    """Refuse a variable with which every request would fail."""
    for scheme, url in proxies().items():
        if not _is_proxy_url(url):
            raise UsageError(
                f"The proxy in {scheme.upper()}_PROXY or ALL_PROXY needs a URL such as "
                "http://host:3128 or socks5h://host:1080: correct it, or unset it."
            )
    if file := os.environ.get("SSL_CERT_FILE"):
        try:
            values.certificates(file)
        except ValueError as expected:
            raise UsageError(
                f"SSL_CERT_FILE needs {expected}, not '{file}': correct it, or unset it."
            ) from None
    folders = os.environ.get("SSL_CERT_DIR")
    if folders and not any(Path(each).is_dir() for each in folders.split(os.pathsep)):
        raise UsageError(
            f"SSL_CERT_DIR needs a folder that exists, not '{folders}': correct it, or unset it."
        )


def _is_proxy_url(url: str) -> bool:
    scheme, _, rest = url.partition("://")
    try:
        address = urlsplit(f"//{rest.rpartition('@')[2]}")  # A password may hold any character.
        return scheme.lower() in _PROXY_SCHEMES and bool(address.hostname) and address.port != 0
    except ValueError:
        return False


def allow_many_requests() -> int:
    """Raise the limit on open files, and return how many requests at once it leaves room for."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _WANTED_FILES if hard == resource.RLIM_INFINITY else min(hard, _WANTED_FILES)
    if soft == resource.RLIM_INFINITY:
        return _MAX_REQUESTS
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
    files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return min(max((files - _RESERVED_FILES) // _FILES_PER_REQUEST, 2), _MAX_REQUESTS)
