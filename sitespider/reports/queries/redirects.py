"""Following redirects through their rows, forwards and back."""

from typing import NamedTuple

from sitespider import limits
from sitespider.reports.builtin.inventory import own
from sitespider.reports.core.derived_tables import INBOUND
from sitespider.reports.core.listing import Entry, Several
from sitespider.reports.core.report import Report, View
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


def leading_to(crawl: Crawl, row_id: int) -> dict[int, str]:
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


def _add_ending(crawl: Crawl, entry: Entry, view: View) -> None:
    chain = chain_from(crawl, entry["_id"])
    is_loop = any(hop.reason == "redirect-loop" for hop in chain)
    last = chain[-1]
    entry.update(
        final_url=None if is_loop else last.url,
        final_status=None if is_loop else last.status,
        result="broken" if is_loop else last.result,
        reason="redirect-loop" if is_loop else last.reason,
        hops=sum(hop.redirect_to is not None for hop in chain),
        chain=Several(hop.url for hop in chain[1:]),
    )


def _in_a_chain(near: str, far: str, text: str) -> str:
    return f"""EXISTS (
        WITH RECURSIVE hop (id) AS (
            SELECT r.id UNION SELECT x.{far} FROM hop CROSS JOIN url_rows x WHERE x.{near} = hop.id)
        SELECT 1 FROM hop CROSS JOIN url_rows x WHERE x.id = hop.id AND {{contains:{text}}})"""


# For a filter: tests of the row `r` with those that redirect to it, and with those it leads to.
IN_A_HOP_BEFORE = _in_a_chain("redirect_to", "id", "x.url")
_IN_A_HOP_AFTER = _in_a_chain(
    "id",
    "redirect_to",
    "x.url || ' ' || x.result || ' ' || coalesce(x.reason, '')"
    " || ' ' || coalesce(CAST(x.status AS TEXT), '')",
)

_ENDING = dict.fromkeys(("final_url", "final_status", "result", "reason", "hops", "chain"))

REDIRECTS = Report(
    "redirects",
    "Each linked URL that redirects, its chain and the status at the end",
    {"_id": "r.id"} | own("url", "status") | _ENDING | own("pages", "found_on"),
    # A folder's own redirects only say which file answers.
    "url_rows r WHERE r.redirect_to IS NOT NULL AND r.hops = 0"
    " AND (r.internal = 0 OR (SELECT source FROM crawl) != 'folder')",
    order=("r.id + 0",),  # So that the index of redirects is used, and not every row read.
    filtered=(_IN_A_HOP_AFTER,),
    brief=("url", "status", "hops", "chain", "final_status", "result", "pages"),
    needs=(INBOUND,),
    complete=_add_ending,
    if_empty="No URL redirects.",
)

LISTED = Report(
    "listed",
    "Where each URL of a list ends up, in the list's order",
    {"_id": "r.id"} | own("url", "status") | _ENDING,
    "listed l CROSS JOIN url_rows r WHERE r.id = l.row_id",
    order=("l.position",),
    filtered=(_IN_A_HOP_AFTER,),
    brief=("url", "status", "hops", "final_url", "final_status", "result", "reason"),
    complete=_add_ending,
    if_empty="This crawl is not of a list. To make one: sitespider crawl --urls FILE",
)
