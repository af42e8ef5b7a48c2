"""Reads the links that a page contains."""

from collections.abc import Iterator

from sitespider.items import Link
from sitespider.store.crawl import Crawl

# For `FROM pages p CROSS JOIN {JOIN_LINKS} WHERE {LINK_IS_ON_PAGE}`, which joins the page `p` to
# each of its links `l`, and to that link's target `t`. `e.key` is the link's place on the page.
JOIN_LINKS = "{ids_in:p.links} e CROSS JOIN link_rows l CROSS JOIN url_rows t"
LINK_IS_ON_PAGE = "l.id = e.value AND t.id = l.target"
# The same for one page, whose row id is the parameter.
LINKS_ON_A_PAGE = (
    f"pages p CROSS JOIN {JOIN_LINKS} WHERE p.row_id = ? AND {LINK_IS_ON_PAGE} ORDER BY e.key"
)


def links_on(crawl: Crawl, row_id: int) -> Iterator[tuple[int, int, Link]]:
    """Yield each link of a page, after its own id and the row id of its target."""
    sql = f"SELECT l.id, t.id, t.url, l.fragment, l.kind, l.text, l.rel FROM {LINKS_ON_A_PAGE}"
    rows = crawl.db.rows(sql, row_id)
    return ((link_id, target, Link(*link)) for link_id, target, *link in rows)
