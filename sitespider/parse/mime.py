"""Works out a response's media type."""

import re
from functools import lru_cache

from xtractmime import extract_mime

HTML_TYPES = frozenset({"text/html", "application/xhtml+xml"})

_ESSENCE = re.compile(r"(?:^|,)\s*([\w!#$%&'*+.^`|~-]+/[\w!#$%&'*+.^`|~-]+)\s*(?=[;,]|$)", re.ASCII)
_MEANINGLESS = frozenset({"unknown/unknown", "application/unknown", "*/*"})
_SNIFFED_BYTES = 1445


@lru_cache(256)
def declared_type(content_type: str) -> str | None:
    """Return the type in a `Content-Type` header. Of several, a browser takes the last."""
    named = [each for each in _ESSENCE.findall(content_type.lower()) if each not in _MEANINGLESS]
    return named[-1] if named else None


def media_type(content_type: str, body: bytes) -> str | None:
    """Return the declared type or, if there is none, the one that a browser would sniff."""
    if declared := declared_type(content_type):
        return declared
    try:
        sniffed: bytes | None = extract_mime(body[:_SNIFFED_BYTES]) if body else None
    except IndexError:  # xtractmime reads past the end of a short body after its white space.
        return "text/plain"
    return sniffed.decode() if sniffed else None
