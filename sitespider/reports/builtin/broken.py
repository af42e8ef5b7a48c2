"""The reports `broken` and `unverified`: URLs that failed, with the pages that link to them."""

from collections.abc import Iterator
from typing import Any

from sitespider.reports.core.derived_tables import SnapshotTable
from sitespider.reports.core.listing import Entry, ValueList
from sitespider.reports.core.report import HtmlSection, Report, View
from sitespider.reports.core.sql import id_list
from sitespider.reports.queries.inbound_links import (
    INBOUND,
    INBOUND_PAGES,
    count_pages_with,
    pages_with,
)
from sitespider.reports.queries.redirects import CONTAINED_IN_EARLIER_HOP, redirects_to
from sitespider.reports.queries.urls import url_columns
from sitespider.store.crawl import Crawl
from sitespider.store.database import Row


def _links_ending_at(crawl: Crawl, row_id: int) -> tuple[str, list[str]]:
    """Return a condition for the links `l` that end at a row, and the URLs that redirect to it."""
    via = redirects_to(crawl, row_id)
    return f"l.target IN ({id_list([row_id, *via])})", sorted(via.values())


def _count_sources(crawl: Crawl) -> Iterator[Row]:
    """Yield each failed URL's row id, and how many pages link to it directly or by redirects."""
    # The condition on `result` matches that of a partial index.
    rows = crawl.db.rows(
        f"SELECT r.id, {INBOUND_PAGES}, (SELECT 1 FROM url_rows WHERE redirect_to = r.id LIMIT 1)"
        " FROM url_rows r WHERE r.result IN ('broken', 'unverified')"
    )
    for row_id, pages, is_redirected_to in rows:
        if is_redirected_to:
            condition, _ = _links_ending_at(crawl, row_id)
            pages = count_pages_with(crawl, condition)
        yield row_id, pages


def _add_sources(crawl: Crawl, entry: Entry, view: View) -> None:
    condition, via = _links_ending_at(crawl, entry["_id"])
    entry["sources"] = ValueList(
        pages_with(crawl, condition, limit=view.max_cell_values), entry["pages"]
    )
    entry["via"] = ValueList(via[: view.max_cell_values], len(via))


_FAILED_URLS = SnapshotTable(
    "index_failed_urls",
    "row_id int, pages int",
    _count_sources,
    needs=(INBOUND,),
    label="Counting broken links",
)


def _report_for_result(result: str, **fields: Any) -> Report:
    """Declare the report of the URLs that have this result."""
    return Report(
        name=result,
        columns={"_id": "r.id"}
        | url_columns("url", "status", "reason", "internal")
        | {"pages": "f.pages", "sources": None, "via": None, "detail": "r.note"},
        source="index_failed_urls f CROSS JOIN url_rows r"
        f" WHERE r.id = f.row_id AND r.result = '{result}'",
        order=("-r.internal", "-f.pages", "r.url"),
        filter_columns=("status", "reason", "detail", CONTAINED_IN_EARLIER_HOP),
        main_columns=("url", "status", "reason", "pages", "sources", "via"),
        needs=(_FAILED_URLS,),
        fill_entry=_add_sources,
        **fields,
    )


BROKEN = _report_for_result(
    "broken",
    title="Broken links",
    about="Each URL that failed, with the pages that link to it",
    if_empty="No broken link was found.",
    severity="error",
    advice="A visitor who follows one of these gets an error. Correct or remove the link on the "
    "pages named, or put back what is missing.",
    tile_caption="They lead to an error",
    html_section=HtmlSection(order=20, columns=("url", "status", "reason", "sources", "via")),
)

UNVERIFIED = _report_for_result(
    "unverified",
    title="Unverified links",
    about="URLs that the crawler could not get, but that may work in a browser",
    if_empty="No URL is unverified.",
    severity="warning",
    advice="These turned the checker away, or its network or proxy failed. They may well work "
    "in a browser.",
    tile_caption="They turned us away",
    html_section=HtmlSection(order=50, columns=("url", "status", "reason", "sources")),
)
