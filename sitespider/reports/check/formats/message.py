"""A finding as one line of text."""

from sitespider.policy.tokens import redact
from sitespider.reports.core.listing import Entry
from sitespider.text import printable


def detail_of(entry: Entry) -> str:
    """Return what is wrong with the link, and any suggestion."""
    suggestion = f"; did you mean {entry['suggestion']}?" if entry["suggestion"] else ""
    return f"{entry['detail']}{suggestion}"


def message_of(entry: Entry) -> str:
    text = f' "{entry["label"]}"' if entry["label"] else ""
    return printable(f"{entry['link']}{text} ({detail_of(entry)})")


def shareable(text: str) -> str:
    """Make text fit for a CI system's pages, which many can read."""
    return printable(redact(text))
