"""Lists the pages and lines on which a finding's link appears, for the rows that are shown."""

from collections.abc import Iterator
from itertools import chain, islice

from sitespider.reports.core.listing import Entry, ValueList
from sitespider.reports.core.report import View
from sitespider.reports.queries.inbound_links import JOIN_SOURCE_PAGES, PAGE_HAS_LINK
from sitespider.reports.queries.link_lines import Place, lines_of_places
from sitespider.store.crawl import Crawl
from sitespider.store.database import Row

SAME_LINK = "l.target = ? AND l.kind = ?"
# Line numbers need a parse of the page, so only this many pages get them. `where` gives all.
_PAGES_WITH_LINES = 20
# Rows share many pages, so the lines are found for this many places together.
_PLACES_AT_ONCE = 20_000


def with_sources(crawl: Crawl, entries: Iterator[Entry], view: View) -> Iterator[Entry]:
    """Fill in each row's `sources`, with the worst page first, and split its `reasons`."""
    limit = view.max_cell_values
    while some := list(_with_places(crawl, entries, limit)):
        lines = lines_of_places(crawl, (x for _, by_url in some for x in by_url.values()))
        for entry, by_url in some:
            first = [_describe(url, lines.get(place, [])) for url, place in by_url.items()]
            pages = _pages(crawl, entry, limit) if len(first) == _PAGES_WITH_LINES else ()
            rest = (url for _, url in islice(pages, _PAGES_WITH_LINES, None))
            sources = ValueList(chain(first, rest), entry["pages"])
            yield entry | {"sources": sources, "reasons": ValueList(entry["reasons"].split("\n"))}


def _with_places(
    crawl: Crawl, entries: Iterator[Entry], limit: int | None
) -> Iterator[tuple[Entry, dict[str, Place]]]:
    """Yield the next few rows, each with its link's places on its first pages, by their URL."""
    room = _PLACES_AT_ONCE
    while room > 0 and (entry := next(entries, None)):
        pages = islice(_pages(crawl, entry, limit), _PAGES_WITH_LINES)
        by_url = {url: Place(row_id, entry["_kind"], entry["url"]) for row_id, url in pages}
        room -= max(len(by_url), 1)
        yield entry, by_url


def _pages(crawl: Crawl, entry: Entry, limit: int | None) -> Iterator[Row]:
    """Yield the row id and URL of each page that has the link."""
    sql = (
        f"SELECT DISTINCT s.id, s.url FROM link_rows l {JOIN_SOURCE_PAGES}"
        f" WHERE {SAME_LINK} AND {PAGE_HAS_LINK}"
    )
    others = f"{sql} AND s.id != ?" + ("" if limit is None else f" LIMIT {limit}")
    parameters = entry["_id"], entry["_kind"], entry["_page"] or 0
    pages = chain(
        crawl.db.rows(f"{sql} AND s.id = ?", *parameters),
        crawl.db.rows(f"SELECT id, url FROM ({others}) AS found ORDER BY id", *parameters),
    )
    # Most links are on one page, and then the second query is never run.
    return islice(pages, min(entry["pages"], limit or entry["pages"]))


def _describe(url: str, lines: list[int]) -> str:
    return f"{url} line {', '.join(map(str, lines[:5]))}" if lines else url
