"""Parses and normalises URLs. A URL's identity is its WHATWG form, which a browser sends."""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple
from urllib.parse import unquote

import ada_url
lazy from tldextract import TLDExtract

from sitespider.errors import UsageError
from sitespider.policy.addresses import is_loopback_host

_HTTP_PREFIXES = ("http://", "https://")
SCHEME = re.compile(r"[\x00- ]*([a-z][a-z0-9+.-]*):", re.IGNORECASE)
_TYPED_SCHEME = re.compile(
    r"[a-z][a-z0-9+.-]*:/|(about|data|file|javascript|mailto|tel):", re.IGNORECASE
)
_CREDENTIALS = re.compile(r"^([^/]*//)?[^/]*@")
_TRACKING_PARAMETER = re.compile(
    r"""(utm_\w+ | gclid | gclsrc | gbraid | wbraid | dclid | gad_source | srsltid | _ga | _gl
       | fbclid | igshid | msclkid | twclid | ttclid | yclid | mc_cid | mc_eid | mkt_tok
       | _hsenc | _hsmi | __hstc | __hssc | __hsfp
       | phpsessid | jsessionid | aspsessionid\w* | cfid | cftoken | oscsid | zenid
       )(=|$)""",
    re.IGNORECASE | re.VERBOSE,
)
_PATH_SESSION = re.compile(r";jsessionid=[^/;]*", re.IGNORECASE)
_ASSET_EXTENSIONS = frozenset(
    re.findall(
        r"\S+",
        """
        apng avif bmp eps gif heic ico jpe jpeg jpg jxl png psd svg svgz tif tiff webp
        3gp aac aif aiff avi flac flv m4a m4v mid mkv mov mp3 mp4 mpeg mpg oga ogg ogv opus swf
        wav webm wma wmv
        css eot js mjs otf ttf wasm woff woff2
        7z apk bin bz2 deb dmg exe gz iso jar msi rar rpm tar tbz2 tgz whl xz zip zst
        doc docx epub mobi odg odp ods odt pdf pps ppt pptx ps rtf xls xlsx
        """,
    )
)

_SCRIPT_EXTENSIONS = (".action", ".asp", ".aspx", ".cfm", ".cgi", ".do", ".jsp", ".php", ".pl")

# Parameters whose value names what the application is to do, as in `?action=history`.
OPERATION_PARAMETERS = frozenset(
    {"act", "action", "cmd", "command", "do", "func", "method", "mode", "op", "route", "task"}
)


class ResolvedUrl(NamedTuple):
    """A resolved URL, without credentials, and its fragment."""

    url: str
    fragment: str


class InvalidUrlError(ValueError):
    """An href is meant as an http(s) URL, but does not parse."""


def resolve(base: str, href: str) -> ResolvedUrl | None:
    """Resolve `href` against `base`. Returns None unless it is http(s). Raises InvalidUrlError."""
    try:
        joined = ada_url.join_url(base, href)
    except ValueError:
        scheme = SCHEME.match(href)
        if scheme and scheme[1].lower() not in ("http", "https"):
            return None
        raise InvalidUrlError(href) from None
    return _split_resolved(joined)


def absolute(text: str) -> str | None:
    """Normalise an absolute http(s) URL and drop its fragment. Returns None for other text."""
    try:
        resolved = _split_resolved(ada_url.normalize_url(text))
    except ValueError:
        return None
    return resolved.url if resolved else None


def _split_resolved(whole: str) -> ResolvedUrl | None:
    if not whole.startswith(_HTTP_PREFIXES):
        return None
    url, _, fragment = whole.partition("#")
    return ResolvedUrl(_CREDENTIALS.sub(r"\1", url) if "@" in url else url, fragment)


def with_scheme(typed: str) -> str:
    """Add a missing scheme to what a user typed: http for a loopback host, otherwise https."""
    typed = typed.strip()
    if _TYPED_SCHEME.match(typed):
        return typed
    typed = typed.removeprefix("//")
    secure = f"https://{typed}"
    local = ada_url.check_url(secure) and is_loopback_host(ada_url.URL(secure).hostname)
    return f"http://{typed}" if local else secure


def read_start_url(typed: str) -> tuple[str, str | None]:
    """Return the normalised start URL, and any `user:password` that was written in it."""
    whole = with_scheme(typed)
    url = None if typed.startswith(("/", ".")) and not typed.startswith("//") else absolute(whole)
    if url is None:
        shown = re.sub(r"(?s)^(\w+://)?.*@", r"\1", typed)
        if shown != typed and absolute(with_scheme(shown)):
            raise UsageError(f"Cannot read the login in the URL for '{shown}': pass it as auth.")
        raise UsageError(
            f"Cannot crawl '{shown}': an http(s) URL is needed, such as https://example.com."
        )
    parsed = ada_url.URL(whole)
    login = f"{unquote(parsed.username)}:{unquote(parsed.password)}"
    return url, login if parsed.username or parsed.password else None


def read_login_url(typed: str, start: str) -> str:
    """Return the URL for the option `login`, which is a path on the site or a whole URL."""
    is_path = typed.startswith("/") and not typed.startswith("//")
    url = absolute(origin_of(start) + typed if is_path else with_scheme(typed))
    # Without a scheme, `login.php` would pass for a host, which would be sent the password.
    if url is None or not ("://" in typed or origin_of(url) == origin_of(start)):
        raise UsageError("The option login needs a whole URL, or a path such as /login.")
    if start.startswith("https:") and url.startswith("http:"):
        raise UsageError("The login page would get the password in the clear: use https.")
    return url


def without_tracking(url: str, is_ignored: Callable[[str], object] | None = None) -> str:
    """Drop tracking and session parameters, and leave every other character alone.

    `is_ignored` is given the name of each other parameter, and may drop that too.
    """
    if "?" not in url and ";" not in url:
        return url
    path, mark, query = url.partition("?")
    parameters = query.split("&")
    kept = [each for each in parameters if not _TRACKING_PARAMETER.match(each)]
    if is_ignored:
        kept = [each for each in kept if not is_ignored(unquote(each.partition("=")[0]))]
    if len(kept) < len(parameters):
        query = "&".join(kept)
        mark = "?" if query else ""
    return _PATH_SESSION.sub("", path) + mark + query


def origin_of(url: str) -> str:
    return url[: url.index("/", len("https://"))]


def path_of(url: str) -> str:
    return url[len(origin_of(url)) :].partition("?")[0]


def parameters_of(url: str) -> list[tuple[str, str]]:
    """Return each name and value of the query, still percent-encoded."""
    parts = (each.partition("=") for each in re.split("[&;]", url.partition("?")[2]) if each)
    return [(name, value) for name, _, value in parts]


def looks_like_asset(url: str) -> bool:
    folder, _, name = url.partition("?")[0].rpartition("/")
    _, dot, extension = name.rpartition(".")
    return bool(folder and dot) and extension.lower() in _ASSET_EXTENSIONS


def is_script(name: str) -> bool:
    """Whether a path segment names a program on the server."""
    return name.lower().endswith(_SCRIPT_EXTENSIONS)


def folder_of(url: str) -> str:
    bare = url.partition("?")[0]
    return bare[: bare.rindex("/") + 1]


@lru_cache(1024)
def host_and_port(url: str) -> tuple[str, int]:
    parsed = ada_url.URL(url)
    default = 443 if parsed.protocol == "https:" else 80
    return parsed.hostname.removesuffix("."), int(parsed.port or default)


def domain_of(url: str) -> str:
    """Return the host's registered domain, or the host itself if it is an IP address."""
    host = host_and_port(url)[0]
    parts = _public_suffixes()(host)
    if parts.ipv4 or parts.ipv6:
        return host
    return parts.top_domain_under_public_suffix or ".".join(host.split(".")[-2:])


@cache
def _public_suffixes() -> TLDExtract:
    # With no URLs, it uses its bundled suffix list and downloads nothing.
    return TLDExtract(suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True)
