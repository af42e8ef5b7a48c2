"""Failures that end a command with one sentence instead of a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class CrawlError(Exception):
    """The work could not be done. The message names the cause and the next step."""

    exit_status = 3


class UsageError(CrawlError):
    """The command itself is wrong."""

    exit_status = 2


class StartError(CrawlError):
    """The start URL leads to no page, so there is no crawl to keep."""


class SlowPatternError(CrawlError):
    """A user's regular expression has run out of time on one URL."""


def suggest(word: str, known: Iterable[str]) -> str:
    """Return the end of a message about a mistyped name: the nearest name, or all of them."""
    names = list(known)
    if nearest := get_close_matches(word, names, n=1, cutoff=0.5):
        return f"did you mean '{nearest[0]}'?"
    return f"choose from {', '.join(names)}."
