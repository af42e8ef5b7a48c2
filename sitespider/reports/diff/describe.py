"""Describes a change in a few words."""

from itertools import takewhile
from operator import eq

from sitespider.reports.diff.pairing import DiffRow
from sitespider.reports.queries.stored_pages import document_of
from sitespider.store.crawl import Crawl

_MAX_QUOTE_LENGTH = 60


def describe_outcome(row: DiffRow | None) -> str | None:
    """Return a row's HTTP status or, if it has none, the reason."""
    if row is None:
        return None
    return str(row.status or (row.reason if row.result == "broken" else "not checked"))


def describe_text_change(
    old_crawl: Crawl, old: DiffRow, new_crawl: Crawl, new: DiffRow
) -> str | None:
    """Quote the part of a page's text that changed. Return None if only markup changed."""
    if old.result != "ok" or not old.internal:
        return None
    if old.title != new.title:
        return f"title: {_quoted(old.title or '')} is now {_quoted(new.title or '')}"
    documents = document_of(old_crawl, old.id, old.url), document_of(new_crawl, new.id, new.url)
    if not (documents[0] and documents[1]):
        return "its bytes differ; its text was not stored"
    before, after = documents[0].text().split(), documents[1].text().split()
    start = _common_prefix_length(before, after)
    before, after = before[start:], after[start:]
    end = _common_prefix_length(before[::-1], after[::-1])
    before, after = before[: len(before) - end], after[: len(after) - end]
    removed, added = _quoted(" ".join(before)), _quoted(" ".join(after))
    if before and after:
        return f"{removed} is now {added}"
    if after:
        return f"added {added}"
    return f"removed {removed}" if before else None


def _common_prefix_length(first: list[str], second: list[str]) -> int:
    return sum(takewhile(bool, map(eq, first, second, strict=False)))


def _quoted(text: str) -> str:
    ellipsis = "…" if len(text) > _MAX_QUOTE_LENGTH else ""
    return f'"{text[:_MAX_QUOTE_LENGTH].rstrip()}{ellipsis}"'
