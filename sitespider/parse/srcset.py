"""Extracts the URLs in a `srcset` attribute."""

import re
from functools import lru_cache

import srcset

# The library reads a character at a time, so it is asked only about the descriptors, which repeat.
_CANDIDATE = re.compile(
    r"(?P<url>[^\t\n\f\r ,][^\t\n\f\r ]*+)(?:(?<=,)|(?P<descriptors>(?:[^,(]++|\([^)]*+\)?)*+))"
)
_MAX_DESCRIPTORS_LENGTH = 1000


def urls_in_srcset(value: str) -> list[str]:
    """Return the URL of each candidate that a browser keeps."""
    return [
        url.rstrip(",")
        for url, descriptors in _CANDIDATE.findall(value)
        if len(descriptors) <= _MAX_DESCRIPTORS_LENGTH and _are_valid(descriptors)
    ]


@lru_cache(2048)
def _are_valid(descriptors: str) -> bool:
    return bool(srcset.parse(f"url{descriptors}"))
