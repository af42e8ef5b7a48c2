"""Links that do not work: those that are broken or unverified, and those that miss their anchor."""

from collections.abc import Collection, Iterator
from itertools import groupby
from urllib.parse import unquote

from sitespider.reports.builtin.inventory import PAGES, own
from sitespider.reports.builtin.links import id_list
from sitespider.reports.core.derived_tables import INBOUND, Derived
from sitespider.reports.core.listing import Entry, Several
from sitespider.reports.core.report import NO_LIMIT, Report, View
from sitespider.reports.queries.redirects import IN_A_HOP_BEFORE, chain_from, leading_to
from sitespider.store.crawl import Crawl
from sitespider.store.database import Row
from sitespider.store.graph import CLICKED_KINDS


def _positions(which_links: str) -> str:
    # Without the `+ 0`, PostgreSQL meets a LIMIT by reading every page in order.
    return (
        "SELECT DISTINCT h.rowid + 0 AS position FROM link_rows l CROSS JOIN index_link_sets h"
        f" WHERE {which_links} AND {{has_link:h:index_link_sets:l.id}}"
    )


def pages_with(
    crawl: Crawl, which_links: str, *parameters: object, most: int | None
) -> Iterator[str]:
    """The pages that hold any link `l` that passes this test. With `most`, the first found."""
    rows = crawl.db.rows(
        f"SELECT s.url FROM ({_positions(which_links)} LIMIT {most or NO_LIMIT}) AS held"
        " CROSS JOIN pages p CROSS JOIN url_rows s"
        " WHERE p.position = held.position AND s.id = p.row_id ORDER BY 1",
        *parameters,
    )
    return (url for (url,) in rows)


def count_pages_with(crawl: Crawl, which_links: str, *parameters: object) -> int:
    sql = f"SELECT count(*) FROM ({_positions(which_links)}) AS held"
    return int(crawl.db.value(sql, *parameters))


def _arrivals(crawl: Crawl, row_id: int) -> tuple[str, list[str]]:
    """A test for the links `l` that end at this row, and the URLs that redirect to it."""
    via = leading_to(crawl, row_id)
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


def finds_its_place(fragment: str, anchors: Collection[str], internal: bool) -> bool:
    """Whether a browser, given this `#fragment`, has somewhere to go."""
    fragment = fragment.partition(":~:")[0]  # What follows is text to highlight.
    decoded = unquote(fragment)
    if not fragment or fragment in anchors or decoded in anchors or decoded.lower() == "top":
        return True
    # A script's route is no anchor, and code hosts add a prefix that their scripts see through.
    return fragment.startswith(("/", "!")) or (
        not internal and f"user-content-{decoded}" in anchors
    )


def _lost_fragments(crawl: Crawl) -> Iterator[Row]:
    rows = crawl.db.rows(
        "SELECT DISTINCT target, fragment FROM link_rows"
        f" WHERE fragment != '' AND kind IN ({CLICKED_KINDS}) ORDER BY target, fragment"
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
        anchors = set(page[0].split("\n"))
        for _, fragment in links:
            if finds_its_place(fragment, anchors, page[1]):
                continue
            if pages := count_pages_with(crawl, _SAME_FRAGMENT, target, fragment):
                yield target, chain[0].url, fragment, page[1], pages


def _add_fragment_sources(crawl: Crawl, entry: Entry, view: View) -> None:
    found = pages_with(crawl, _SAME_FRAGMENT, entry["_id"], entry["fragment"], most=view.in_a_cell)
    entry["sources"] = Several(found, entry["pages"])


_SAME_FRAGMENT = "l.target = ? AND l.fragment = ?"
LOST_FRAGMENTS = Derived(
    "index_fragments",
    "row_id int, url text, fragment text, internal int, pages int",
    _lost_fragments,
    needs=(INBOUND,),
)

FRAGMENTS = Report(
    "fragments",
    "Links to a #fragment that the page does not have",
    {"_id": "r.row_id", "url": "r.url", "fragment": "r.fragment", "internal": "r.internal"}
    | {"pages": "r.pages", "sources": None},
    "index_fragments r WHERE true",
    order=("-r.internal", "-r.pages", "r.place"),
    filtered=("url", "fragment"),
    brief=("url", "fragment", "pages", "sources"),
    needs=(LOST_FRAGMENTS,),
    complete=_add_fragment_sources,
    if_empty="Every #fragment that could be judged was found.",
)
