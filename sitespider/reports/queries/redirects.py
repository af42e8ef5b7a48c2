"""Follows redirect chains through the stored rows, forwards and backwards."""

from typing import NamedTuple

from sitespider import limits
from sitespider.folder.site import BY_A_RULE
from sitespider.store.crawl import Crawl

# For the URL row `r`. In a folder, any other redirect only maps a URL to the file that answers it.
IS_REAL_REDIRECT = (
    f"(r.internal = 0 OR r.note = '{BY_A_RULE}' OR (SELECT source FROM crawl) != 'folder')"
)


class Hop(NamedTuple):
    """One URL of a redirect chain. The fields are columns of `url_rows`."""

    id: int
    url: str
    status: int | None
    result: str
    reason: str | None
    redirect_to: int | None
    redirect_fragment: str | None


def chain_from(crawl: Crawl, row_id: int) -> list[Hop]:
    """Return a row and each row that its redirects lead to. A loop is followed once."""
    chain: dict[int, Hop] = {}
    next_id: int | None = row_id
    while next_id is not None and next_id not in chain and len(chain) <= limits.REDIRECTS + 1:
        row = crawl.db.row(f"SELECT {', '.join(Hop._fields)} FROM url_rows WHERE id = ?", next_id)
        chain[next_id] = hop = Hop._make(row or ())
        next_id = hop.redirect_to
    return list(chain.values())


def redirects_to(crawl: Crawl, row_id: int) -> dict[int, str]:
    """Return the URL, by row id, of each row whose redirects lead to this row."""
    found: dict[int, str] = {}
    targets = [row_id]
    while targets:
        rows = crawl.db.fetch("id, url", "url_rows WHERE redirect_to = ?", targets.pop())
        for source, url in rows:
            if source != row_id and source not in found:
                found[source] = url
                targets.append(source)
    return found


def _chain_contains(from_column: str, to_column: str, text: str) -> str:
    return f"""EXISTS (
        WITH RECURSIVE hop (id) AS (
            SELECT r.id
            UNION SELECT x.{to_column} FROM hop CROSS JOIN url_rows x
            WHERE x.{from_column} = hop.id)
        SELECT 1 FROM hop CROSS JOIN url_rows x WHERE x.id = hop.id AND {{contains:{text}}})"""


# Filter conditions that search the URL row `r` and the hops before it, or after it.
CONTAINED_IN_EARLIER_HOP = _chain_contains("redirect_to", "id", "x.url")
CONTAINED_IN_LATER_HOP = _chain_contains(
    "id",
    "redirect_to",
    "x.url || ' ' || x.result || ' ' || coalesce(x.reason, '')"
    " || ' ' || coalesce(CAST(x.status AS TEXT), '')",
)
