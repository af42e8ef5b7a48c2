"""The report `fragments`: links to a `#fragment` that the target page does not have."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Literal, NamedTuple
from urllib.parse import unquote

from sitespider.reports.core.derived_tables import SnapshotTable
from sitespider.reports.core.listing import Entry, ValueList
from sitespider.reports.core.report import HtmlSection, Report, View
from sitespider.reports.core.sql import id_list
from sitespider.reports.queries.inbound_links import INBOUND, count_pages_with, pages_with
from sitespider.reports.queries.outbound_links import links_on
from sitespider.reports.queries.redirects import chain_from
from sitespider.store.crawl import Crawl
from sitespider.store.database import Row
from sitespider.store.graph import CLICKED_KINDS

# The page has no such anchor; a meta refresh leaves the fragment behind; or it cannot be judged,
# since scripts may act on it.
Cause = Literal["missing", "dropped", "scripts"]

_ROUTE_PREFIXES = ("/", "!")
_NUMBER = re.compile(r"\d+")
# Parameters, a path, or the id of a record such as a comment, which pages load on demand.
_SCRIPT_STATE = re.compile(r"[=&/]|\d{5}|[\da-f]{16}")
_MAX_STUBS = 5


class Unresolved(NamedTuple):
    """A fragment of the linked row `target`, and the row of the page where a visitor lands."""

    target: int
    fragment: str
    page: int
    cause: Cause
    link_ids: str


@dataclass(frozen=True)
class _Page:
    """A page whose anchors are known."""

    crawl: Crawl
    id: int
    anchors: frozenset[str]
    internal: bool
    has_scripts: bool
    needs_scripts: bool

    def has(self, fragment: str) -> bool:
        """Return whether a browser can follow this `#fragment` here."""
        fragment = fragment.partition(":~:")[0]  # What follows is text to highlight.
        decoded, anchors = unquote(fragment), self.anchors
        if not fragment or fragment in anchors or decoded in anchors or decoded.lower() == "top":
            return True
        # Code hosts such as GitHub prefix each id, and their scripts follow the unprefixed link.
        return not self.internal and f"user-content-{decoded}" in anchors

    def may_be_scripted(self, fragment: str) -> bool:
        """Whether the page's scripts may make or read this fragment."""
        if not self.has_scripts:
            return False
        if self.internal:
            return self._is_scripted_stub
        decoded = unquote(fragment)
        # A number such as that of `L20` is judged only if the page has others like it.
        is_numbered = _NUMBER.search(decoded) and _NUMBER.sub("0", decoded) not in self._shapes
        return bool(self.needs_scripts or is_numbered or _SCRIPT_STATE.search(decoded))

    @cached_property
    def _is_scripted_stub(self) -> bool:
        """Whether the page has no anchors, and a script that reads its URL's fragment."""
        stored = None if any(self.anchors) else self.crawl.body(self.id)
        return stored is not None and b"location.hash" in stored[1]

    @cached_property
    def _shapes(self) -> set[str]:
        return {_NUMBER.sub("0", anchor) for anchor in self.anchors}

    @cached_property
    def refresh(self) -> tuple[int, str] | None:
        """The row and the fragment to which the page sends its visitors, if it does."""
        links = links_on(self.crawl, self.id)
        return next(
            ((row, link.fragment) for _, row, link in links if link.kind == "refresh"), None
        )

    @cached_property
    def next_page(self) -> _Page | None:
        """The page to which its refresh leads, unless that names a fragment of its own."""
        return (
            _page_at(self.crawl, self.refresh[0]) if self.refresh and not self.refresh[1] else None
        )


def _page_at(crawl: Crawl, row_id: int) -> _Page | None:
    """Return the page at the end of a row's redirects, unless one replaces a link's fragment."""
    chain = chain_from(crawl, row_id)
    row = crawl.db.row(
        "SELECT p.anchors, r.internal, coalesce(r.has_scripts, 1), r.needs_scripts"
        " FROM pages p JOIN url_rows r ON r.id = p.row_id"
        " WHERE p.row_id = ? AND p.anchors IS NOT NULL",
        chain[-1].id,
    )
    if row is None or any(hop.redirect_fragment is not None for hop in chain):
        return None
    return _Page(crawl, chain[-1].id, frozenset(row[0].split("\n")), *map(bool, row[1:]))


def _judge(page: _Page | None, fragment: str) -> tuple[int, Cause] | None:
    """Follow redirect stubs, and return the page that lacks the fragment, if one does."""
    for _ in range(_MAX_STUBS):
        if page is None or page.has(fragment) or fragment.startswith(_ROUTE_PREFIXES):
            return None
        if page.refresh is None:
            return page.id, "scripts" if page.may_be_scripted(fragment) else "missing"
        # Only a script can pass the fragment on.
        if not page.has_scripts and page.next_page:
            return page.next_page.id, "dropped"
        page = page.next_page
    return None


def unresolved_fragments(crawl: Crawl, *, only_outside: bool = False) -> Iterator[Unresolved]:
    """Yield each fragment of a page link that is not found. `only_outside` skips most of ours."""
    condition = "fragment != ''"
    if only_outside:
        condition += (
            " AND target IN (SELECT id FROM url_rows WHERE internal = 0 OR redirect_to > 0)"
        )
    rows = crawl.db.rows(
        f"SELECT target, fragment, id, kind IN ({CLICKED_KINDS}) FROM link_rows"
        f" WHERE {condition} ORDER BY target, fragment"
    )
    for target, links in groupby(rows, lambda row: row[0]):
        if (page := _page_at(crawl, target)) is None:
            continue
        for fragment, group in groupby(links, lambda row: row[1]):
            if judged := _judge(page, fragment):
                _, _, ids, are_clicked = zip(*group, strict=True)
                if any(are_clicked):
                    yield Unresolved(target, fragment, *judged, id_list(ids))


def count_routes(crawl: Crawl) -> int:
    """Count the site's linked `#/…` and `#!…` routes, which only a script can open."""
    sql = (
        "SELECT count(*) FROM (SELECT DISTINCT l.target, l.fragment FROM link_rows l"
        " JOIN url_rows r ON r.id = l.target WHERE substr(l.fragment, 1, 1) IN (?, ?)"
        " AND l.fragment NOT IN ('/', '!', '!/') AND r.internal = 1) AS routes"
    )
    return int(crawl.db.value(sql, *_ROUTE_PREFIXES))


def with_ids(link_ids: str) -> str:
    """Return the SQL condition that the link `l` is one of a row's `link_ids`."""
    return f"l.id IN ({id_list(map(int, link_ids.split(',')))})"


def _rows(crawl: Crawl) -> Iterator[Row]:
    # The links' ids are stored, because no index finds a page's links by their fragment.
    for each in unresolved_fragments(crawl):
        if pages := count_pages_with(crawl, with_ids(each.link_ids)):
            url = crawl.db.value("SELECT url FROM url_rows WHERE id = ?", each.target)
            internal = crawl.db.value("SELECT internal FROM url_rows WHERE id = ?", each.page)
            yield *each, url, internal, pages


def _add_sources(crawl: Crawl, entry: Entry, view: View) -> None:
    found = pages_with(crawl, with_ids(entry["_links"]), limit=view.max_cell_values)
    entry["sources"] = ValueList(found, entry["pages"])


UNRESOLVED_FRAGMENTS = SnapshotTable(
    "index_fragments",
    "row_id int, fragment text, page int, cause text, link_ids text, url text, internal int,"
    " pages int",
    _rows,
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
    source="index_fragments r WHERE r.cause != 'scripts'",
    order=("-r.internal", "-r.pages", "r.place"),
    filter_columns=("url", "fragment"),
    main_columns=("url", "fragment", "pages", "sources"),
    needs=(UNRESOLVED_FRAGMENTS,),
    fill_entry=_add_sources,
    if_empty="Every #fragment that could be judged was found.",
)
