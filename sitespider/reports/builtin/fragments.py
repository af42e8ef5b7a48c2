"""The report `fragments`: links to a `#fragment` that the target page does not have."""

from collections.abc import Collection, Iterator
from itertools import groupby
from urllib.parse import unquote

from sitespider.reports.core.derived_tables import SnapshotTable
from sitespider.reports.core.listing import Entry, ValueList
from sitespider.reports.core.report import HtmlSection, Report, View
from sitespider.reports.core.sql import id_list
from sitespider.reports.queries.inbound_links import INBOUND, count_pages_with, pages_with
from sitespider.reports.queries.redirects import chain_from
from sitespider.store.crawl import Crawl
from sitespider.store.database import Row
from sitespider.store.graph import CLICKED_KINDS


def fragment_resolves(fragment: str, anchors: Collection[str], internal: bool) -> bool:
    """Return whether a browser can follow this `#fragment` on a page with these anchors."""
    fragment = fragment.partition(":~:")[0]  # What follows is text to highlight.
    decoded = unquote(fragment)
    if not fragment or fragment in anchors or decoded in anchors or decoded.lower() == "top":
        return True
    if fragment.startswith(("/", "!")):  # A route in a single-page application.
        return True
    # Code hosts such as GitHub prefix each id, and their scripts follow the unprefixed link.
    return not internal and f"user-content-{decoded}" in anchors


def with_ids(link_ids: str) -> str:
    """Return the SQL condition that the link `l` is one of a row's `link_ids`."""
    return f"l.id IN ({id_list(map(int, link_ids.split(',')))})"


def _missing_fragments(crawl: Crawl) -> Iterator[Row]:
    """Yield each linked fragment that the page at the end of the link's redirects lacks."""
    rows = crawl.db.rows(
        f"SELECT target, fragment, id, kind IN ({CLICKED_KINDS}) FROM link_rows"
        " WHERE fragment != '' ORDER BY target, fragment"
    )
    for target, links in groupby(rows, lambda row: row[0]):
        chain = chain_from(crawl, target)
        page = crawl.db.row(
            "SELECT p.anchors, r.internal FROM pages p JOIN url_rows r ON r.id = p.row_id"
            " WHERE p.row_id = ? AND p.anchors IS NOT NULL",
            chain[-1].id,
        )
        # A redirect that names a fragment of its own replaces the link's.
        if page is None or any(hop.names_fragment for hop in chain):
            continue
        anchors, internal = set(page[0].split("\n")), page[1]
        for fragment, group in groupby(links, lambda row: row[1]):
            if fragment_resolves(fragment, anchors, internal):
                continue
            _, _, ids, are_clicked = zip(*group, strict=True)
            # The ids are stored, because no index finds a page's links by their fragment.
            link_ids = id_list(ids)
            if any(are_clicked) and (pages := count_pages_with(crawl, with_ids(link_ids))):
                yield target, chain[0].url, fragment, internal, pages, link_ids


def _add_sources(crawl: Crawl, entry: Entry, view: View) -> None:
    found = pages_with(crawl, with_ids(entry["_links"]), limit=view.max_cell_values)
    entry["sources"] = ValueList(found, entry["pages"])


MISSING_FRAGMENTS = SnapshotTable(
    "index_fragments",
    "row_id int, url text, fragment text, internal int, pages int, link_ids text",
    _missing_fragments,
    needs=(INBOUND,),
)
FRAGMENTS = Report(
    name="fragments",
    title="Missing fragments",
    about="Links to a #fragment that the page does not have",
    severity="warning",
    advice="These links name a part of a page that is not there, so the visitor lands at its top.",
    tile_caption="A #fragment is not there",
    html_section=HtmlSection(order=40, columns=("url", "fragment", "sources")),
    columns={"url": "r.url", "fragment": "r.fragment", "internal": "r.internal"}
    | {"pages": "r.pages", "sources": None, "_links": "r.link_ids"},
    source="index_fragments r WHERE true",
    order=("-r.internal", "-r.pages", "r.place"),
    filter_columns=("url", "fragment"),
    main_columns=("url", "fragment", "pages", "sources"),
    needs=(MISSING_FRAGMENTS,),
    fill_entry=_add_sources,
    if_empty="Every #fragment that could be judged was found.",
)
