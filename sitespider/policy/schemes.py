"""Recognises hrefs that were meant for the web, but that a browser takes for another scheme."""

import re
from typing import NamedTuple

_SCHEME = re.compile(r"[\x00- ]*([a-z][a-z0-9+.-]*):(.*)", re.IGNORECASE | re.DOTALL)
_HOST_AND_PORT = re.compile(
    r"(localhost|[\w-]+(\.[\w-]+)+):\d{2,5}(/.*)?", re.IGNORECASE | re.DOTALL
)
_COMMON_SCHEMES = ("https", "http", "mailto")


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
    for meant in _COMMON_SCHEMES:
        if _differ_by_one_slip(scheme, meant):
            return SchemeError("a mistyped scheme", f"{meant}:{found[2]}")
    return None


def _differ_by_one_slip(typed: str, meant: str) -> bool:
    """Whether one letter is added, missing or wrong, or two are swapped."""
    while typed and typed[0] == meant[:1]:
        typed, meant = typed[1:], meant[1:]
    is_swapped = typed[1::-1] + typed[2:] == meant
    return is_swapped or typed[1:] == meant or meant[1:] in (typed, typed[1:])
