"""Links that do not work: those that are broken or unverified, and those that miss their anchor."""

from collections.abc import Iterator

from sitespider.reports.core.derived_tables import Derived
from sitespider.reports.core.listing import Entry, Several
from sitespider.reports.core.report import Report, View
from sitespider.reports.core.sql import id_list
from sitespider.reports.queries.inbound_links import INBOUND, PAGES, count_pages_with, pages_with
from sitespider.reports.queries.redirects import IN_A_HOP_BEFORE, redirects_to
from sitespider.reports.queries.urls import own
from sitespider.store.crawl import Crawl
from sitespider.store.database import Row


def _arrivals(crawl: Crawl, row_id: int) -> tuple[str, list[str]]:
    """A test for the links `l` that end at this row, and the URLs that redirect to it."""
    via = redirects_to(crawl, row_id)
    return f"l.target IN ({id_list([row_id, *via])})", sorted(via.values())


def _count_sources(crawl: Crawl) -> Iterator[Row]:
    # The test of `result` is the one that its partial index has.
    rows = crawl.db.rows(
        f"SELECT r.id, {PAGES}, (SELECT 1 FROM url_rows WHERE redirect_to = r.id LIMIT 1)"
        " FROM url_rows r WHERE r.result IN ('broken', 'unverified')"
    )
    for row_id, pages, has_via in rows:
        yield row_id, count_pages_with(crawl, _arrivals(crawl, row_id)[0]) if has_via else pages


def _add_sources(crawl: Crawl, entry: Entry, view: View) -> None:
    which, via = _arrivals(crawl, entry["_id"])
    entry["sources"] = Several(pages_with(crawl, which, most=view.in_a_cell), entry["pages"])
    entry["via"] = Several(via[: view.in_a_cell], len(via))


_FAULTS = Derived("index_faults", "row_id int, pages int", _count_sources, needs=(INBOUND,))


def _faults(result: str, about: str, if_empty: str) -> Report:
    return Report(
        result,
        about,
        {"_id": "r.id"}
        | own("url", "status", "reason", "internal")
        | {"pages": "f.pages", "sources": None, "via": None, "detail": "r.note"},
        f"index_faults f CROSS JOIN url_rows r WHERE r.id = f.row_id AND r.result = '{result}'",
        order=("-r.internal", "-f.pages", "r.url"),
        filtered=("status", "reason", "detail", IN_A_HOP_BEFORE),
        brief=("url", "status", "reason", "pages", "sources", "via"),
        needs=(_FAULTS,),
        complete=_add_sources,
        if_empty=if_empty,
    )


BROKEN = _faults(
    "broken", "Broken URLs, with the pages that link to them", "No broken link was found."
)
UNVERIFIED = _faults(
    "unverified",
    "URLs that turned the crawler away, but may work in a browser",
    "No URL is unverified.",
)
