"""Recognises hrefs that were meant for the web, but that a browser takes for another scheme."""

import re
from typing import NamedTuple

from sitespider.policy.typos import is_one_edit_apart
from sitespider.policy.urls import SCHEME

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
    if not (found := SCHEME.match(href)) or (scheme := found[1].lower()) in _COMMON_SCHEMES:
        return None
    if scheme == "file" or len(scheme) == 1:  # One letter is a Windows drive.
        return SchemeError("a file on the author's computer")
    if _HOST_AND_PORT.fullmatch(href.strip()):
        return SchemeError("no scheme", f"http://{href.strip()}")
    for meant in _COMMON_SCHEMES:
        if is_one_edit_apart(scheme, meant):
            return SchemeError("a mistyped scheme", f"{meant}:{href[found.end() :]}")
    return None
