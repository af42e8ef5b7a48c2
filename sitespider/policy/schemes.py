"""Recognises hrefs that were meant for the web, but that a browser takes for another scheme."""

import re
from difflib import get_close_matches
from typing import NamedTuple

_SCHEME = re.compile(r"[\x00- ]*([a-z][a-z0-9+.-]*):(.*)", re.IGNORECASE | re.DOTALL)
_HOST_AND_PORT = re.compile(
    r"(localhost|[\w-]+(\.[\w-]+)+):\d{2,5}(/.*)?", re.IGNORECASE | re.DOTALL
)
_COMMON_SCHEMES = ("https", "http", "mailto")
# Any lower, and real schemes such as `git+https` would count as typing errors.
_MIN_SIMILARITY = 0.8


class SchemeError(NamedTuple):
    """What is wrong with an href, and what was probably meant."""

    cause: str
    correction: str | None = None


def scheme_error(href: str) -> SchemeError | None:
    """Return why no visitor can follow an href that is not http(s), or None if one may."""
    if not (found := _SCHEME.match(href)) or (scheme := found[1].lower()) in _COMMON_SCHEMES:
        return None
    if scheme == "file" or len(scheme) == 1:  # One letter is a Windows drive.
        return SchemeError("a file on the author's computer")
    if _HOST_AND_PORT.fullmatch(href.strip()):
        return SchemeError("no scheme", f"http://{href.strip()}")
    if near := get_close_matches(scheme[:20], _COMMON_SCHEMES, 1, _MIN_SIMILARITY):
        return SchemeError("a mistyped scheme", f"{near[0]}:{found[2]}")
    return None
