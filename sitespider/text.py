"""Formats values for people, and escapes crawled text for terminals and spreadsheets."""

import re
import time

# Control characters, the two that XML forbids, and those that reorder a line of text.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")


def printable(text: str) -> str:
    """Replace the characters that could move a terminal's cursor or forge a line in a log."""
    return _CONTROL.sub("\ufffd", text)


def escape_formula(value: object) -> object:
    """Escape a value so that a spreadsheet does not run it as a formula."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return value


def counted(number: int, noun: str, plural: str = "") -> str:
    """Return a number with its noun, such as "1 page" or "1,200 pages"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def timestamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def format_duration(seconds: float) -> str:
    """Format a duration as M:SS or H:MM:SS."""
    minutes, rest = divmod(int(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{rest:02}" if hours else f"{minutes}:{rest:02}"
