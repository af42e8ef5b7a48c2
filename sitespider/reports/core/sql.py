"""Builds pieces of SQL and their parameters: text filters, lists of ids and limits."""

from collections.abc import Iterable
from urllib.parse import quote

NO_LIMIT = 2**62


def spellings_of(text: str) -> list[str]:
    """As text and as a URL has it. Databases ignore only the case of ASCII, so in each case."""
    cases = (text,) if text.isascii() else (text, text.lower(), text.upper(), text.title())
    return list(dict.fromkeys([*cases, *map(escaped, cases)]))


def escaped(text: str) -> str:
    return quote(text, "".join(map(chr, range(0x21, 0x7F))))


def like(text: str) -> str:
    """The parameter for the phrase `contains`."""
    for special in "\\%_":
        text = text.replace(special, f"\\{special}")
    return f"%{text.replace(chr(0), '')}%"


def id_list(ids: Iterable[int]) -> str:
    """For SQL's `IN`, which may not be empty. No row has the id 0."""
    return ",".join(map(str, ids)) or "0"
