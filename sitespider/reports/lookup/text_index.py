"""The full-text index of the stored pages."""

from collections.abc import Iterator
from functools import partial
from typing import ClassVar, NamedTuple

from sitespider.limits import MiB
from sitespider.parse.words import joined_words_of
from sitespider.reports.core.derived_tables import Commit, IncrementalIndex
from sitespider.reports.core.parallel import map_pages
from sitespider.reports.queries.stored_pages import StoredPage, document_of, html_pages
from sitespider.store.crawl import Crawl

# A commit ends at whichever limit it reaches first.
_PAGES_PER_COMMIT = 500
_CHARACTERS_PER_COMMIT = 2 * MiB


class _PageWords(NamedTuple):
    """A row of the index. `title` and `body` are words with a space between each two."""

    position: int
    title: str
    body: str


class _TextIndex(IncrementalIndex):
    """The words of each HTML page's title and visible text, by the page's position."""

    name = "words"
    # Raise this when `words_of` or `Document.text` changes. A test pins their output to it.
    version = 1
    label = "Indexing text"
    tables: ClassVar = {"index_words": ("{create_words:index_words}", "{set_up_words:index_words}")}

    def commits(self, crawl: Crawl, after: int, up_to: int) -> Iterator[Commit]:
        rows: list[_PageWords] = []
        size = 0
        pages = html_pages(crawl, after, up_to)
        for row in filter(None, map_pages(crawl, _read_words, pages)):
            rows.append(row)
            size += len(row.body)
            if len(rows) >= _PAGES_PER_COMMIT or size >= _CHARACTERS_PER_COMMIT:
                yield Commit(partial(_add_rows, crawl, rows), row.position)
                rows, size = [], 0
        yield Commit(partial(_add_rows, crawl, rows), up_to)


def _read_words(crawl: Crawl, page: StoredPage) -> _PageWords | None:
    if (document := document_of(crawl, page.id, page.url)) is None:
        return None
    title, body = map(joined_words_of, (page.title or "", document.text()))
    return _PageWords(page.position, title, body)


def _add_rows(crawl: Crawl, rows: list[_PageWords]) -> None:
    for row in rows:
        crawl.db.run("{add_words:index_words}", *row)


TEXT_INDEX = _TextIndex()
