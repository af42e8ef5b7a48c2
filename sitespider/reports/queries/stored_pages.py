"""Lists the stored pages, and parses or decodes them."""

from collections.abc import Iterator
from typing import NamedTuple

from sitespider.errors import UsageError
from sitespider.parse.document import Document
from sitespider.parse.encoding import decode
from sitespider.parse.headers import header_in
from sitespider.reports.queries.urls import IS_PAGE
from sitespider.store.crawl import Crawl

_PAGES_PER_QUERY = 1000


class StoredPage(NamedTuple):
    """An HTML page of the site. `id` is its row's, and `size` is its body's length."""

    position: int
    id: int
    url: str
    title: str | None
    size: int


def html_pages(crawl: Crawl, after: int, up_to: int) -> Iterator[StoredPage]:
    """Yield the pages at positions `after + 1` to `up_to`. The caller may commit meanwhile."""
    for start in range(after, up_to, _PAGES_PER_QUERY):
        rows = crawl.db.fetch(
            "p.position, r.id, r.url, r.title, coalesce(r.size, 0)",
            "pages p CROSS JOIN url_rows r"
            f" WHERE r.id = p.row_id AND p.position > ? AND p.position <= ? AND {IS_PAGE}",
            start,
            min(start + _PAGES_PER_QUERY, up_to),
        )
        yield from sorted(map(StoredPage._make, rows))


def document_of(crawl: Crawl, row_id: int, url: str, *, numbered: str = "") -> Document | None:
    """Parse a stored page. Return None if its body was not stored."""
    if (stored := crawl.body(row_id)) is None:
        return None
    return Document(url, stored[1], header_in(stored[0], "Content-Type"), numbered=numbered)


def source_text(url: str, headers: str, body: bytes) -> str:
    """Decode a body as a browser does, and normalise its line endings."""
    text = decode(body, header_in(headers, "Content-Type"), url)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def require_bodies(crawl: Crawl) -> None:
    """Raise a `UsageError` if the crawl has no stored bodies."""
    if crawl.info().options.bodies == "none" and not crawl.db.row("SELECT 1 FROM bodies LIMIT 1"):
        raise UsageError("This crawl stored no pages: crawl again without bodies=none.")
