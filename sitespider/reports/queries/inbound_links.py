"""Finds the pages that link to a URL. Call `INBOUND.refresh` before using any query here."""

from collections.abc import Callable, Iterator

from sitespider.reports.core.derived_tables import PageIndex
from sitespider.reports.core.sql import NO_LIMIT
from sitespider.store.crawl import Crawl


class _Inbound(PageIndex):
    """Which pages hold each link, and how many other pages link to each URL."""

    name = "inbound"
    label = "Indexing links"
    step = 5000
    tables = (
        "{create_link_sets:index_link_sets}",
        "{set_up_link_sets:index_link_sets}",
        "CREATE TABLE index_inbound"
        " (target {id}, pages BIGINT NOT NULL, is_image INTEGER NOT NULL)",
    )

    def prepare(self, crawl: Crawl, after: int, up_to: int) -> Callable[[], None]:
        def write() -> None:
            crawl.db.run(
                "INSERT INTO index_link_sets (rowid, links) SELECT position, {link_set:links}"
                " FROM pages WHERE position > ? AND position <= ? ORDER BY position",
                *(after, up_to),
            )
            crawl.db.run(
                """INSERT INTO index_inbound
                SELECT l.target, count(DISTINCT NULLIF(p.row_id, l.target)),
                       max(CASE WHEN l.kind = 'img' THEN 1 ELSE 0 END)
                FROM pages p CROSS JOIN {ids_in:p.links} e CROSS JOIN link_rows l
                WHERE p.position > ? AND p.position <= ? AND l.id = e.value GROUP BY l.target
                ON CONFLICT (target) DO UPDATE SET pages = index_inbound.pages + excluded.pages,
                    is_image = index_inbound.is_image | excluded.is_image""",
                *(after, up_to),
            )

        return write


INBOUND = _Inbound()
# With `l` a row of link_rows, these join each page `p` that holds it, and that page's row `s`.
HOLDERS = "CROSS JOIN index_link_sets h CROSS JOIN pages p CROSS JOIN url_rows s"
HOLDING = "{has_link:h:index_link_sets:l.id} AND p.position = h.rowid AND s.id = p.row_id"

PAGES = "coalesce((SELECT pages FROM index_inbound WHERE target = r.id), 0)"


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


def _positions(which_links: str) -> str:
    # Without the `+ 0`, PostgreSQL meets a LIMIT by reading every page in order.
    return (
        "SELECT DISTINCT h.rowid + 0 AS position FROM link_rows l CROSS JOIN index_link_sets h"
        f" WHERE {which_links} AND {{has_link:h:index_link_sets:l.id}}"
    )
