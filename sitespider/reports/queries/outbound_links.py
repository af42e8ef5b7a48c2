"""Reads the links that a page contains."""

from collections.abc import Iterator

from sitespider.items import Link
from sitespider.store.crawl import Crawl

JOIN_LINKS = "{ids_in:p.links} e CROSS JOIN link_rows l CROSS JOIN url_rows t"
LINK_IS_ON_PAGE = "l.id = e.value AND t.id = l.target"
# Given a page's row id, each link `l` that it has and that link's target `t`.
LINKS_ON_A_PAGE = (
    f"pages p CROSS JOIN {JOIN_LINKS} WHERE p.row_id = ? AND {LINK_IS_ON_PAGE} ORDER BY e.key"
)


def links_on(crawl: Crawl, row_id: int) -> Iterator[tuple[int, Link]]:
    """Each with the id of its target."""
    sql = f"SELECT t.id, t.url, l.fragment, l.kind, l.text, l.rel FROM {LINKS_ON_A_PAGE}"
    return ((target, Link(*link)) for target, *link in crawl.db.rows(sql, row_id))
