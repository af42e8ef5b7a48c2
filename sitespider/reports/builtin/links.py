"""The report `links`: every link of every page.

A large crawl has a hundred million links, so the report is read in chunks of a few pages.
"""

from collections.abc import Iterator
from functools import partial
from typing import ClassVar

from sitespider.reports.core.derived_tables import Commit, IncrementalIndex, commits_by_position
from sitespider.reports.core.report import Chunk, Report
from sitespider.reports.core.sql import id_list, like_pattern, text_variants
from sitespider.reports.queries.inbound_links import INBOUND
from sitespider.reports.queries.outbound_links import JOIN_LINKS, LINK_IS_ON_PAGE
from sitespider.store.crawl import Crawl

_PAGES_PER_CHUNK = 20
# The length of a page's JSON array of link ids.
_LINK_COUNT = (
    "CASE links WHEN '[]' THEN 0 ELSE length(links) - length(replace(links, ',', '')) + 1 END"
)
# If this many links match a filter, reading the pages in order finds matches soon enough.
_COMMON = 5000
_PAGES_CONTAINING = f"""
    SELECT p.position FROM url_rows s CROSS JOIN pages p
    WHERE {{contains:s.url}} AND p.row_id = s.id
    UNION ALL
    SELECT h.rowid FROM link_rows l CROSS JOIN url_rows t CROSS JOIN index_link_sets h
    WHERE t.id = l.target AND ({{contains:t.url}} OR {{contains:l.text}})
        AND {{has_link:h:index_link_sets:l.id}}
    LIMIT {_COMMON}
"""


class _LinkOffsetIndex(IncrementalIndex):
    """The running total of links at every hundredth page, for seeking to an offset."""

    name = "link_offsets"
    version = 1
    label = "Counting links"
    tables: ClassVar = {
        "index_link_offsets": (
            "CREATE TABLE index_link_offsets (position {id}, links BIGINT NOT NULL)",
        )
    }

    def commits(self, crawl: Crawl, after: int, up_to: int) -> Iterator[Commit]:
        add_pages = partial(
            crawl.db.run,
            f"""INSERT INTO index_link_offsets
            SELECT max(position), (SELECT coalesce(max(links), 0) FROM index_link_offsets)
                + sum(sum({_LINK_COUNT})) OVER (ORDER BY position / 100)
            FROM pages WHERE position > ? AND position <= ? GROUP BY position / 100""",
        )
        return commits_by_position(add_pages, after, up_to, pages_per_commit=50_000)


def _chunks(crawl: Crawl, offset: int, containing: str) -> Iterator[Chunk]:
    if containing:
        return _chunks_that_may_contain(crawl, containing)
    return _chunks_from_offset(crawl, offset)


def _chunks_from_offset(crawl: Crawl, offset: int) -> Iterator[Chunk]:
    position, links_before = crawl.db.row(
        "SELECT position, links FROM index_link_offsets WHERE links <= ?"
        " ORDER BY position DESC LIMIT 1",
        offset,
    ) or (0, 0)
    skip = offset - links_before
    for condition, _ in _chunks_after(crawl, position):
        # Counted here, because a running crawl has pages that are not yet in the index.
        sql = f"SELECT coalesce(sum({_LINK_COUNT}), 0) FROM pages p WHERE {condition}"
        links = crawl.db.value(sql)
        if skip < links:
            yield Chunk(condition, skip)
        skip = max(0, skip - links)


def _chunks_that_may_contain(crawl: Crawl, text: str) -> Iterator[Chunk]:
    """Yield the pages that the inbound index finds for `text`, then all that it does not cover."""
    indexed_to = INBOUND.last_position(crawl)
    found: list[int] = []
    if indexed_to:
        for pattern in map(like_pattern, text_variants(text)):
            rows = crawl.db.rows(_PAGES_CONTAINING, pattern, pattern, pattern)
            found += (position for (position,) in rows)
    if len(found) >= _COMMON:
        indexed_to = 0
    positions = sorted({position for position in found if position <= indexed_to})
    for start in range(0, len(positions), _PAGES_PER_CHUNK):
        yield Chunk(f"p.position IN ({id_list(positions[start : start + _PAGES_PER_CHUNK])})")
    yield from _chunks_after(crawl, indexed_to)


def _chunks_after(crawl: Crawl, position: int) -> Iterator[Chunk]:
    last = crawl.db.value("SELECT max(position) FROM pages") or 0
    for after in range(position, last, _PAGES_PER_CHUNK):
        yield Chunk(f"p.position > {after} AND p.position <= {after + _PAGES_PER_CHUNK}")


LINKS = Report(
    name="links",
    title="Links",
    about="Every link, by the page that it is on",
    columns={
        "source": "s.url",
        "target": "t.url",
        "fragment": "NULLIF(l.fragment, '')",
        "kind": "l.kind",
        "text": "l.text",
        "rel": "NULLIF(l.rel, '')",
    },
    source=f"pages p CROSS JOIN url_rows s CROSS JOIN {JOIN_LINKS}"
    f" WHERE s.id = p.row_id AND {LINK_IS_ON_PAGE}",
    order=("p.position", "e.key"),
    filter_columns=("source", "target", "text"),
    main_columns=("source", "target", "kind", "text"),
    needs=(_LinkOffsetIndex(),),
    if_empty="The crawl has no links.",
    count_sql="SELECT links FROM crawl",
    chunks=_chunks,
)
