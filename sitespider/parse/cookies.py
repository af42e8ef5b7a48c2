"""Reads a Netscape cookies.txt, as browser extensions and curl write it."""

import re
import time
from collections.abc import Collection

from sitespider.errors import UsageError
from sitespider.parse.urllist import read_text_file
from sitespider.policy.urls import absolute, domain_of

_HTTP_ONLY = "#HttpOnly_"
_BOOLEANS = {"TRUE", "FALSE"}
_PORT = re.compile(r"^([^:]+):\d+$")
# Beyond these limits, libcurl silently drops cookies. See its lib/cookie.h.
MAX_COOKIE_HEADER = 8190
_MAX_COOKIE_SIZE = 4096
_MAX_COOKIES = 150


def read_cookies(path: str) -> list[str]:
    """Return a file's unexpired cookies, each as a normalised line of seven fields."""
    cookies = []
    for number, line in enumerate(read_text_file(path).splitlines(), start=1):
        line = line.strip().removeprefix(_HTTP_ONLY)
        if not line or line.startswith("#"):
            continue
        # An editor may have turned the tabs into spaces. A cookie's value may be empty.
        fields = line.split("\t" if "\t" in line else None, 6)
        is_cookie = len(fields) >= 6 and {fields[1].upper(), fields[3].upper()} <= _BOOLEANS
        if not is_cookie or "\0" in line:
            raise UsageError(
                f"Line {number} of '{path}' is not a cookie: export a Netscape cookies.txt, "
                "with seven fields on each line."
            )
        domain, subdomains, cookie_path, secure, expires, name, value = [*fields, ""][:7]
        expires = expires.partition(".")[0] if expires[:1].isdigit() else "0"
        if expires.isdecimal() and 0 < float(expires) < time.time():
            continue
        domain = _PORT.sub(r"\1", domain)  # A cookie's domain has no port.
        cookies.append(
            "\t".join(
                (domain, subdomains.upper(), cookie_path, secure.upper(), expires, name, value)
            )
        )
    if not cookies:
        raise UsageError(f"'{path}' holds no live cookies: export them again while logged in.")
    return cookies


def why_too_large(cookies: Collection[tuple[str, str]]) -> str | None:
    """Return why libcurl cannot send all these names and values in one request, or None."""
    sizes = [len(f"{name}{value}".encode()) for name, value in cookies]
    header = len("Cookie: ") + sum(size + len("=; ") for size in sizes)
    if len(sizes) > _MAX_COOKIES:
        return f"the site has over {_MAX_COOKIES} cookies"
    if max(sizes, default=0) >= _MAX_COOKIE_SIZE:
        return f"one of the site's cookies is over {_MAX_COOKIE_SIZE - 1:,} bytes"
    if header > MAX_COOKIE_HEADER:
        return f"the site's cookies are over {MAX_COOKIE_HEADER:,} bytes together"
    return None


def cookies_for(host: str, cookies: Collection[str]) -> list[tuple[str, str]]:
    """Return the name and value of each cookie that is sent to a host, on any path."""
    found = []
    for cookie in cookies:
        domain, subdomains, *_, name, value = cookie.split("\t", 6)
        domain = domain.lstrip(".").lower()
        if host == domain or (subdomains == "TRUE" and host.endswith(f".{domain}")):
            found.append((name, value))
    return found


def domain_of_cookie(cookie: str) -> str | None:
    host = cookie.partition("\t")[0].lstrip(".")
    url = absolute(f"http://{host}") or absolute(f"http://[{host}]")
    return url and domain_of(url)
