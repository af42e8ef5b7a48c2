"""Following redirects through their rows, forwards and back."""

from typing import NamedTuple

from sitespider import limits
from sitespider.store.crawl import Crawl


class Hop(NamedTuple):
    id: int
    url: str
    status: int | None
    result: str
    reason: str | None
    redirect_to: int | None
    names_fragment: int | None


def chain_from(crawl: Crawl, row_id: int) -> list[Hop]:
    """The row and each that it leads to. A cycle is gone round once."""
    chain: dict[int, Hop] = {}
    following: int | None = row_id
    while following is not None and following not in chain and len(chain) <= limits.REDIRECTS + 1:
        row = crawl.db.row(f"SELECT {', '.join(Hop._fields)} FROM url_rows WHERE id = ?", following)
        chain[following] = hop = Hop._make(row or ())
        following = hop.redirect_to
    return list(chain.values())


def redirects_to(crawl: Crawl, row_id: int) -> dict[int, str]:
    """The URL, by id, of each row whose redirects arrive at this one."""
    found: dict[int, str] = {}
    targets = [row_id]
    while targets:
        rows = crawl.db.fetch("id, url", "url_rows WHERE redirect_to = ?", targets.pop())
        for source, url in rows:
            if source != row_id and source not in found:
                found[source] = url
                targets.append(source)
    return found


def _in_a_chain(near: str, far: str, text: str) -> str:
    return f"""EXISTS (
        WITH RECURSIVE hop (id) AS (
            SELECT r.id UNION SELECT x.{far} FROM hop CROSS JOIN url_rows x WHERE x.{near} = hop.id)
        SELECT 1 FROM hop CROSS JOIN url_rows x WHERE x.id = hop.id AND {{contains:{text}}})"""


# For a filter: tests of the row `r` with those that redirect to it, and with those it leads to.
IN_A_HOP_BEFORE = _in_a_chain("redirect_to", "id", "x.url")
IN_A_HOP_AFTER = _in_a_chain(
    "id",
    "redirect_to",
    "x.url || ' ' || x.result || ' ' || coalesce(x.reason, '')"
    " || ' ' || coalesce(CAST(x.status AS TEXT), '')",
)
