"""Ranked full-text search over the stored pages."""

import re
from bisect import bisect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from sitespider.parse.words import fold, is_unspaced, words_of
from sitespider.reports.audit import IS_PAGE
from sitespider.reports.core.derived_tables import PageIndex
from sitespider.reports.core.listing import Entry, Listing
from sitespider.reports.core.report import NO_LIMIT
from sitespider.reports.lookup.where import require_bodies
from sitespider.reports.queries.stored_pages import document_of
from sitespider.store.crawl import Crawl
from sitespider.store.database import Term

_TERM = re.compile(r'(?:(?<!\S)(-)(?=[\w"“]))?(?:["“„]([^"“”]*)["“”]?|([^\s"“”]+))')
# Where an element ends, the text of a page has a space that a reader does not see.
_BEFORE_A_STOP = re.compile(r" (?=[,.;:)](?: |$))|(?<=\() ")
_MOST_WORDS = 60
_BEFORE, _LENGTH = 50, 180


class _Words(PageIndex):
    name = "words"
    label = "Indexing text"
    step = 500
    tables = ("{create_words:index_words}", "{set_up_words:index_words}")

    def prepare(self, crawl: Crawl, after: int, up_to: int) -> Callable[[], None]:
        pages = crawl.db.fetch(
            "p.position, r.id, r.url, r.title",
            "pages p CROSS JOIN url_rows r"
            f" WHERE r.id = p.row_id AND p.position > ? AND p.position <= ? AND {IS_PAGE}",
            *(after, up_to),
        )
        rows = [
            (position, " ".join(words_of(title or "")), " ".join(words_of(document.text())))
            for position, row_id, url, title in sorted(map(tuple, pages))
            if (document := document_of(crawl, row_id, url))
        ]

        def write() -> None:
            for row in rows:
                crawl.db.run("{add_words:index_words}", *row)

        return write


WORDS = _Words()


@dataclass(frozen=True)
class Query:
    """Every word or "phrase" must be there, unless it follows a `-`. A last `*` stands for more."""

    terms: list[Term]
    marks: re.Pattern[str]

    @classmethod
    def read(cls, typed: str) -> "Query":
        terms, patterns, room = [], [], _MOST_WORDS
        for minus, phrase, word in _TERM.findall(typed):
            if not (words := words_of(phrase or word)[:room]):
                continue
            room -= len(words)
            is_prefix = word.endswith("*")
            if is_unspaced(words[-1]):
                # In a page the run may go on, so its last character need not stand alone.
                is_prefix = len(words) == 1 or len(words[-2]) != 2 or not is_unspaced(words[-2])
                words = words if is_prefix else words[:-1]
            terms.append(Term(words, is_prefix, is_excluded=bool(minus)))
            if not minus:
                patterns.append(_pattern_for(phrase or word, is_prefix))
        if terms and not patterns:  # `-v` alone is something to find.
            return cls.read(typed.replace("-", " "))
        return cls(terms, re.compile("|".join(patterns) or "(?!)"))

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Where it matches in a text."""
        folded = text.lower() if text.isascii() else "".join(map(_fold_one, text))
        return (found.span() for found in self.marks.finditer(folded))


def _pattern_for(typed: str, is_prefix: bool) -> str:
    parts = re.findall(r"[^\W_]+", "".join(map(_fold_one, typed)))[:_MOST_WORDS]
    pattern = r"[\W_]*".join(r"\s*".join(p) if is_unspaced(p) else re.escape(p) for p in parts)
    return (
        f"(?<![a-z0-9]){pattern}{'' if is_prefix else '(?![a-z0-9])'}"
        if typed.isascii()
        else pattern
    )


@lru_cache(8192)
def _fold_one(character: str) -> str:
    """Folding that keeps every character in its place."""
    return fold(character)[:1] or " "


def search(crawl: Crawl, typed: str, limit: int | None, offset: int = 0) -> Listing:
    require_bodies(crawl)
    WORDS.refresh(crawl)
    entries = _results(crawl, Query.read(typed), limit, offset)
    return Listing(("url", "title", "snippet"), entries, if_empty="No page has all of those words.")


def count_matches(crawl: Crawl, typed: str) -> int:
    terms = Query.read(typed).terms
    sql = "SELECT count(*) FROM index_words WHERE {has_words:index_words}"
    return int(crawl.db.value(sql, crawl.db.word_query(terms))) if terms else 0


def _results(crawl: Crawl, query: Query, limit: int | None, offset: int) -> Iterator[Entry]:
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


def _snippet(text: str, query: Query) -> str:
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
