"""A change, in a few words."""

from itertools import takewhile
from operator import eq

from sitespider.reports.diff.pairing import Seen
from sitespider.reports.queries.stored_pages import document_of
from sitespider.store.crawl import Crawl

_QUOTED = 60


def outcome(row: Seen | None) -> str | None:
    if row is None:
        return None
    return str(row.status or (row.reason if row.result == "broken" else "not checked"))


def change_in_text(old_crawl: Crawl, old: Seen, new_crawl: Crawl, new: Seen) -> str | None:
    """Where a page first reads differently. None if only its markup has changed."""
    if old.result != "ok" or not old.internal:
        return None
    if old.title != new.title:
        return f"title: {_quoted(old.title or '')} is now {_quoted(new.title or '')}"
    documents = document_of(old_crawl, old.id, old.url), document_of(new_crawl, new.id, new.url)
    if not (documents[0] and documents[1]):
        return "its bytes differ; its text was not stored"
    before, after = documents[0].text().split(), documents[1].text().split()
    for _ in ("from the start", "from the end"):
        same = sum(takewhile(bool, map(eq, before, after)))
        before, after = before[same:][::-1], after[same:][::-1]
    removed, added = _quoted(" ".join(before)), _quoted(" ".join(after))
    if before and after:
        return f"{removed} is now {added}"
    return f"added {added}" if after else f"removed {removed}" if before else None


def _quoted(text: str) -> str:
    return f'"{text[:_QUOTED].rstrip()}{"…" * (len(text) > _QUOTED)}"'
