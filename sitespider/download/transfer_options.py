"""Turning a Scrapy request into the options of a libcurl transfer."""

import base64
import os
import re
from typing import Any

import pycurl
from scrapy import Request
from scrapy.http import Headers
from scrapy.settings import BaseSettings

from sitespider.download.roots import Roots
from sitespider.integration.environment import with_proxy_scheme
from sitespider.parse.content_coding import ACCEPT_ENCODING
from sitespider.parse.cookies import MAX_COOKIE_HEADER
from sitespider.policy.urls import origin_of

_LINE_BREAK = re.compile(rb"[\r\n\0]")
# A header with no value stops libcurl from adding one of its own.
_NOT_ADDED = dict.fromkeys(("Accept", "Content-Type", "Expect", "User-Agent"))


class TransferOptions:
    """With `adds_headers`, it also does the work of Scrapy's middlewares for default headers."""

    def __init__(self, settings: BaseSettings, *, adds_headers: bool) -> None:
        defaults: dict[str, Any] = {}
        if adds_headers:
            defaults["User-Agent"] = settings["USER_AGENT"]
            if settings.getbool("COMPRESSION_ENABLED"):
                defaults["Accept-Encoding"] = ACCEPT_ENCODING
            defaults |= settings.getdict("DEFAULT_REQUEST_HEADERS")
        self._default_lines = _lines_of(Headers(_NOT_ADDED)) | _lines_of(Headers(defaults))
        self._timeout = settings.getfloat("DOWNLOAD_TIMEOUT")
        self._bind_address = settings["DOWNLOAD_BIND_ADDRESS"]

    def timeout_of(self, request: Request) -> float:
        return float(request.meta.get("download_timeout") or self._timeout)

    def of(self, request: Request, url: str, roots: Roots) -> dict[int, Any]:
        """Give the options that every transfer sets."""
        lines = self._default_lines | _lines_of(request.headers)
        proxy = with_proxy_scheme(named) if (named := request.meta.get("proxy")) else ""
        proxy_lines = [line] if (line := lines.pop(b"proxy-authorization", None)) else []
        user, password = _socks_login(line) if line and proxy.startswith("socks") else (None, None)
        if proxy_headers := request.meta.get("proxy_headers"):
            proxy_lines += _lines_of(Headers(proxy_headers)).values()
        # Given as an option, it joins the jar's cookies in one header, but is dropped if that
        # grows too long. As a header of its own it is always sent whole.
        cookie = b""
        if len(lines.get(b"cookie", b"")) < MAX_COOKIE_HEADER // 2:
            cookie = lines.pop(b"cookie", b"").partition(b":")[2].strip()
        bind = request.meta.get("bindaddress") or self._bind_address
        options: dict[int, Any] = {
            pycurl.URL: url,
            pycurl.HTTPHEADER: list(lines.values()),
            pycurl.COOKIE: cookie or None,
            pycurl.TIMEOUT_MS: int(1000 * self.timeout_of(request)),
            pycurl.PROXY: proxy,
            # libcurl would change `%2f` to `%2F`.
            pycurl.REQUEST_TARGET: _target(url, proxy),
            pycurl.PROXYHEADER: proxy_lines or None,
            pycurl.INTERFACE: bind and f"host!{bind if isinstance(bind, str) else bind[0]}",
            pycurl.PROXYUSERNAME: user,
            pycurl.PROXYPASSWORD: password,
        }
        if url.startswith("https:") or proxy.startswith("https:"):
            options[pycurl.CAINFO] = options[pycurl.PROXY_CAINFO] = os.fsencode(roots.file())
        return options


def method_options(request: Request) -> dict[int, Any]:
    """Give the further options for a request that is not a plain GET."""
    if request.method == "HEAD":
        return {pycurl.NOBODY: True}
    has_body = request.body or request.method in ("POST", "PUT")
    body = {pycurl.POSTFIELDS: request.body} if has_body else {}
    return body | {pycurl.CUSTOMREQUEST: request.method}


def _lines_of(headers: Headers) -> dict[bytes, bytes]:
    """Give each header's whole line, by its name in lower case."""
    return {
        name.lower(): _LINE_BREAK.sub(b" ", name + b": " + b", ".join(values))
        for name, values in dict.items(headers)
    }


def _socks_login(header_line: bytes) -> tuple[bytes, bytes]:
    """Give the user and the password that Scrapy has moved from a proxy's URL into a header."""
    user, _, password = base64.b64decode(header_line.split()[-1]).partition(b":")
    return user, password


def is_relayed(url: str, proxy: str) -> bool:
    """Whether the proxy is sent the request itself, and not asked for a tunnel."""
    return proxy.startswith("http") and url.startswith("http:")


def _target(url: str, proxy: str) -> str:
    return url if is_relayed(url, proxy) else url.removeprefix(origin_of(url))
