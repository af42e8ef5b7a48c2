"""The full-text index of the stored pages."""

from collections.abc import Callable
from typing import ClassVar

from sitespider.parse.words import words_of
from sitespider.reports.core.derived_tables import IncrementalIndex
from sitespider.reports.queries.stored_pages import document_of
from sitespider.reports.queries.urls import IS_PAGE
from sitespider.store.crawl import Crawl


class _TextIndex(IncrementalIndex):
    """The words of each HTML page's title and visible text, by the page's position."""

    name = "words"
    # Raise this when `words_of` or `Document.text` changes. A test pins their output to it.
    version = 1
    label = "Indexing text"
    pages_per_commit = 500
    tables: ClassVar = {"index_words": ("{create_words:index_words}", "{set_up_words:index_words}")}

    def prepare_batch(self, crawl: Crawl, after: int, up_to: int) -> Callable[[], None]:
        pages = crawl.db.fetch(
            "p.position, r.id, r.url, r.title",
            "pages p CROSS JOIN url_rows r"
            f" WHERE r.id = p.row_id AND p.position > ? AND p.position <= ? AND {IS_PAGE}",
            after,
            up_to,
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


TEXT_INDEX = _TextIndex()
