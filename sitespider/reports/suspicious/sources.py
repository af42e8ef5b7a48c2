"""Lists the pages and lines on which a finding's link appears, for the rows that are shown."""

from functools import lru_cache
from itertools import chain, islice, starmap

from sitespider.reports.core.listing import Entry, ValueList
from sitespider.reports.core.report import View
from sitespider.reports.queries.inbound_links import JOIN_SOURCE_PAGES, PAGE_HAS_LINK
from sitespider.reports.queries.link_lines import LineFinder
from sitespider.store.crawl import Crawl
from sitespider.store.database import Row
from sitespider.store.policy import load_policy

SAME_LINK = "l.target = ? AND l.kind = ?"
# Line numbers need a parse of the page, so only this many pages get them. `where` gives all.
_PAGES_WITH_LINES = 20


def add_sources(crawl: Crawl, entry: Entry, view: View) -> None:
    """Fill in a row's `sources`, with the worst page first, and split its `reasons`."""
    limit, finder = view.max_cell_values, _line_finder(crawl)
    sql = (
        f"SELECT DISTINCT s.id, s.url FROM link_rows l {JOIN_SOURCE_PAGES}"
        f" WHERE {SAME_LINK} AND {PAGE_HAS_LINK}"
    )
    link = entry["_id"], entry["_kind"]
    worst_page, key = entry["_page"] or 0, (entry["url"], entry["_kind"])
    others = f"{sql} AND s.id != ?" + ("" if limit is None else f" LIMIT {limit}")

    def describe(position: int, page: Row) -> str:
        found = finder.lines_of(page[0], page[1], *key) if position < _PAGES_WITH_LINES else []
        return f"{page[1]} line {', '.join(map(str, found[:5]))}" if found else page[1]

    pages = chain(
        crawl.db.rows(f"{sql} AND s.id = ?", *link, worst_page),
        crawl.db.rows(f"SELECT id, url FROM ({others}) AS found ORDER BY id", *link, worst_page),
    )
    entry["sources"] = ValueList(starmap(describe, enumerate(islice(pages, limit))), entry["pages"])
    entry["reasons"] = ValueList(entry["reasons"].split("\n"))


@lru_cache(1)
def _line_finder(crawl: Crawl) -> LineFinder:
    return LineFinder(crawl, load_policy(crawl, crawl.info()))
