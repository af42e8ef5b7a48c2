"""Reads a response's headers from the text in which they are stored."""

import re

# These describe a body. Some servers give a 304 their defaults for them.
_NOT_UPDATED = frozenset({"", "content-length", "content-type", "content-encoding"})


def header_in(headers: str, name: str) -> str:
    """Return a header's values joined with commas, or "" if it is absent."""
    if name.lower() not in headers.lower():
        return ""
    return ", ".join(re.findall(rf"(?im)^{name}: *([^\r\n]*)", headers))


def updated_headers(stored: str, newer: str) -> str:
    """Replace stored headers with those of a 304 that have the same name: RFC 9111, 3.2."""
    lines = [line for line in newer.split("\r\n") if _name_of(line) not in _NOT_UPDATED]
    names = set(map(_name_of, lines))
    kept = [line for line in stored.split("\r\n") if line and _name_of(line) not in names]
    return "\r\n".join(kept + lines)


def _name_of(line: str) -> str:
    return line.partition(":")[0].lower()
