"""Ranked full-text search over the stored pages."""

import re
from bisect import bisect
from collections.abc import Iterator
from itertools import islice

from sitespider.reports.core.listing import Entry, Listing
from sitespider.reports.core.sql import NO_LIMIT
from sitespider.reports.lookup.search_query import SearchQuery
from sitespider.reports.lookup.text_index import TEXT_INDEX
from sitespider.reports.queries.stored_pages import document_of, require_bodies
from sitespider.store.crawl import Crawl

# Where an element ends, the text of a page has a space that a reader does not see.
_SPACE_AT_PUNCTUATION = re.compile(r" (?=[,.;:)](?: |$))|(?<=\() ")
# In characters: the length of a snippet, and how much of it comes before the first match.
_SNIPPET_LENGTH = 180
_SNIPPET_LEAD = 50


def search(crawl: Crawl, query_text: str, limit: int | None, offset: int = 0) -> Listing:
    """List the pages that match a query, the best first, each with a snippet."""
    require_bodies(crawl)
    TEXT_INDEX.refresh(crawl)
    entries = _results(crawl, SearchQuery.parse(query_text), limit, offset)
    return Listing(("url", "title", "snippet"), entries, if_empty="No page has all of those words.")


def count_matches(crawl: Crawl, query_text: str) -> int:
    """Count the pages that match a query. Call `search` first, which refreshes the index."""
    terms = SearchQuery.parse(query_text).terms
    sql = "SELECT count(*) FROM index_words WHERE {has_words:index_words}"
    return int(crawl.db.value(sql, crawl.db.word_query(terms))) if terms else 0


def _results(crawl: Crawl, query: SearchQuery, limit: int | None, offset: int) -> Iterator[Entry]:
    if not query.terms:
        return
    rows = crawl.db.rows(
        "SELECT r.id, r.url, r.title FROM ({ranked:index_words} LIMIT ? OFFSET ?) AS best"
        " CROSS JOIN pages p CROSS JOIN url_rows r"
        " WHERE p.position = best.rowid AND r.id = p.row_id ORDER BY best.rank, best.rowid",
        crawl.db.word_query(query.terms),
        min(limit or NO_LIMIT, NO_LIMIT),
        offset,
    )
    for row_id, url, title in rows:
        document = document_of(crawl, row_id, url)
        text = _SPACE_AT_PUNCTUATION.sub("", " ".join(document.text().split())) if document else ""
        yield {"url": url, "title": title, "snippet": _snippet(text, query)}


def _snippet(text: str, query: SearchQuery) -> str:
    """Return the first passage of `text` that has the most of the query's terms."""
    spans = list(islice(query.spans(text), 200))

    def distinct_terms(first: int) -> int:
        beyond = bisect(spans, (spans[first][0] + _SNIPPET_LENGTH - _SNIPPET_LEAD,))
        return len({text[start:end].lower() for start, end in spans[first:beyond]})

    start = 0
    if spans:
        best = max(range(len(spans)), key=distinct_terms)
        start = max(0, spans[best][0] - _SNIPPET_LEAD)
    end = start + _SNIPPET_LENGTH
    if start and (space := text.find(" ", start, start + 15)) >= 0:
        start = space + 1
    if end < len(text) and (space := text.rfind(" ", end - 15, end)) >= 0:
        end = space
    prefix = "…" if start > 0 else ""
    suffix = "…" if end < len(text) else ""
    return prefix + text[start:end] + suffix
