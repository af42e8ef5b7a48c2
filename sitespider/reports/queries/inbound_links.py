"""Finds the pages that link to a URL. Call `INBOUND.refresh` before using any query here."""

from collections.abc import Iterator
from typing import ClassVar

from sitespider.reports.core.derived_tables import Commit, IncrementalIndex, commits_by_position
from sitespider.reports.core.sql import NO_LIMIT
from sitespider.store.crawl import Crawl


class _InboundIndex(IncrementalIndex):
    """Which pages have each link, and how many other pages link to each URL."""

    name = "inbound"
    version = 1
    label = "Indexing links"
    tables: ClassVar = {
        "index_link_sets": (
            "{create_link_sets:index_link_sets}",
            "{set_up_link_sets:index_link_sets}",
        ),
        "index_inbound": (
            "CREATE TABLE index_inbound"
            " (target {id}, pages BIGINT NOT NULL, is_image INTEGER NOT NULL)",
        ),
    }

    def commits(self, crawl: Crawl, after: int, up_to: int) -> Iterator[Commit]:
        def add_pages(after: int, up_to: int) -> None:
            crawl.db.run(
                "INSERT INTO index_link_sets (rowid, links) SELECT position, {link_set:links}"
                " FROM pages WHERE position > ? AND position <= ? ORDER BY position",
                after,
                up_to,
            )
            crawl.db.run(
                """INSERT INTO index_inbound
                SELECT l.target, count(DISTINCT NULLIF(p.row_id, l.target)),
                       max(CASE WHEN l.kind = 'img' THEN 1 ELSE 0 END)
                FROM pages p CROSS JOIN {ids_in:p.links} e CROSS JOIN link_rows l
                WHERE p.position > ? AND p.position <= ? AND l.id = e.value GROUP BY l.target
                ON CONFLICT (target) DO UPDATE SET pages = index_inbound.pages + excluded.pages,
                    is_image = index_inbound.is_image | excluded.is_image""",
                after,
                up_to,
            )

        return commits_by_position(add_pages, after, up_to, pages_per_commit=5000)


INBOUND = _InboundIndex()

# For `FROM link_rows l {JOIN_SOURCE_PAGES} WHERE {PAGE_HAS_LINK}`, which joins the link `l` to
# each page `p` that has it, and to that page's URL row `s`.
JOIN_SOURCE_PAGES = "CROSS JOIN index_link_sets h CROSS JOIN pages p CROSS JOIN url_rows s"
PAGE_HAS_LINK = "{has_link:h:index_link_sets:l.id} AND p.position = h.rowid AND s.id = p.row_id"

# How many other pages link to the URL row `r`.
INBOUND_PAGES = "coalesce((SELECT pages FROM index_inbound WHERE target = r.id), 0)"


def pages_with(
    crawl: Crawl, link_condition: str, *parameters: object, limit: int | None
) -> Iterator[str]:
    """Yield the URLs of the pages that have a link `l` that meets an SQL condition.

    They are sorted. With `limit`, they are the first found, which may not be the first in order.
    """
    rows = crawl.db.rows(
        f"SELECT s.url FROM ({_positions_sql(link_condition)} LIMIT {limit or NO_LIMIT}) AS found"
        " CROSS JOIN pages p CROSS JOIN url_rows s"
        " WHERE p.position = found.position AND s.id = p.row_id ORDER BY 1",
        *parameters,
    )
    return (url for (url,) in rows)


def count_pages_with(crawl: Crawl, link_condition: str, *parameters: object) -> int:
    """Count the pages that have a link `l` that meets an SQL condition."""
    sql = f"SELECT count(*) FROM ({_positions_sql(link_condition)}) AS found"
    return int(crawl.db.value(sql, *parameters))


def _positions_sql(link_condition: str) -> str:
    # Without the `+ 0`, PostgreSQL satisfies a LIMIT by reading every page in order.
    return (
        "SELECT DISTINCT h.rowid + 0 AS position FROM link_rows l CROSS JOIN index_link_sets h"
        f" WHERE {link_condition} AND {{has_link:h:index_link_sets:l.id}}"
    )
