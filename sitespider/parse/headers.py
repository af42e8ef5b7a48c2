"""Reads a response's headers from the text in which they are stored."""

import re


def header_in(headers: str, name: str) -> str:
    """Return a header's values joined with commas, or "" if it is absent."""
    if name.lower() not in headers.lower():
        return ""
    return ", ".join(re.findall(rf"(?im)^{name}: *([^\r\n]*)", headers))
