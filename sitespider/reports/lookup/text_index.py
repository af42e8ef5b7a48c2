"""The full-text index of the stored pages."""

from collections.abc import Callable

from sitespider.parse.words import words_of
from sitespider.reports.core.derived_tables import PageIndex
from sitespider.reports.queries.stored_pages import document_of
from sitespider.reports.queries.urls import IS_PAGE
from sitespider.store.crawl import Crawl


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
