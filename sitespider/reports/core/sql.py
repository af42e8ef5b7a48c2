"""Builds pieces of SQL and their parameters: text filters, lists of ids and limits."""

from collections.abc import Iterable
from urllib.parse import quote

NO_LIMIT = 2**62


def text_variants(text: str) -> list[str]:
    """Return the forms in which to search for a text: as typed, and percent-encoded.

    Databases ignore case only for ASCII, so other text is also returned in each case.
    """
    cases = (text,) if text.isascii() else (text, text.lower(), text.upper(), text.title())
    return list(dict.fromkeys([*cases, *map(percent_encode, cases)]))


def percent_encode(text: str) -> str:
    """Encode spaces and non-ASCII characters as a URL does, and leave punctuation alone."""
    return quote(text, "".join(map(chr, range(0x21, 0x7F))))


def like_pattern(text: str) -> str:
    """Return the parameter for the SQL macro `contains`."""
    for special in "\\%_":
        text = text.replace(special, f"\\{special}")
    return f"%{text.replace(chr(0), '')}%"


def id_list(ids: Iterable[int]) -> str:
    """Format ids for SQL's `IN`. That list may not be empty, so no ids give the unused id 0."""
    return ",".join(map(str, ids)) or "0"
