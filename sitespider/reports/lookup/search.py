"""Ranked full-text search over the stored pages."""

import re
from bisect import bisect
from collections.abc import Iterator
from itertools import islice

from sitespider.reports.core.listing import Entry, Listing
from sitespider.reports.core.sql import NO_LIMIT
from sitespider.reports.lookup.search_query import SearchQuery
from sitespider.reports.lookup.text_index import WORDS
from sitespider.reports.queries.stored_pages import document_of, require_bodies
from sitespider.store.crawl import Crawl

# Where an element ends, the text of a page has a space that a reader does not see.
_BEFORE_A_STOP = re.compile(r" (?=[,.;:)](?: |$))|(?<=\() ")
_BEFORE, _LENGTH = 50, 180


def search(crawl: Crawl, typed: str, limit: int | None, offset: int = 0) -> Listing:
    require_bodies(crawl)
    WORDS.refresh(crawl)
    entries = _results(crawl, SearchQuery.read(typed), limit, offset)
    return Listing(("url", "title", "snippet"), entries, if_empty="No page has all of those words.")


def count_matches(crawl: Crawl, typed: str) -> int:
    terms = SearchQuery.read(typed).terms
    sql = "SELECT count(*) FROM index_words WHERE {has_words:index_words}"
    return int(crawl.db.value(sql, crawl.db.word_query(terms))) if terms else 0


def _results(crawl: Crawl, query: SearchQuery, limit: int | None, offset: int) -> Iterator[Entry]:
    if not query.terms:
        return
    rows = crawl.db.rows(
        "SELECT r.id, r.url, r.title FROM ({ranked:index_words} LIMIT ? OFFSET ?) AS best"
        " CROSS JOIN pages p CROSS JOIN url_rows r"
        " WHERE p.position = best.rowid AND r.id = p.row_id ORDER BY best.rank, best.rowid",
        *(crawl.db.word_query(query.terms), min(limit or NO_LIMIT, NO_LIMIT), offset),
    )
    for row_id, url, title in rows:
        document = document_of(crawl, row_id, url)
        text = _BEFORE_A_STOP.sub("", " ".join(document.text().split())) if document else ""
        yield {"url": url, "title": title, "snippet": _snippet(text, query)}


def _snippet(text: str, query: SearchQuery) -> str:
    """The first stretch that has the most of the query's terms."""
    spans = list(islice(query.spans(text), 200))

    def variety(first: int) -> int:
        beyond = bisect(spans, (spans[first][0] + _LENGTH - _BEFORE,))
        return len({text[start:end].lower() for start, end in spans[first:beyond]})

    start = max(0, spans[max(range(len(spans)), key=variety)][0] - _BEFORE) if spans else 0
    end = start + _LENGTH
    if start and (space := text.find(" ", start, start + 15)) >= 0:
        start = space + 1
    if end < len(text) and (space := text.rfind(" ", end - 15, end)) >= 0:
        end = space
    return f"{'…' * (start > 0)}{text[start:end]}{'…' * (end < len(text))}"
