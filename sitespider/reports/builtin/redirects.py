"""The reports `redirects` and `listed`, which show where each URL's redirects end."""

from sitespider.reports.core.listing import Entry, Several
from sitespider.reports.core.report import Report, View
from sitespider.reports.queries.inbound_links import INBOUND
from sitespider.reports.queries.redirects import IN_A_HOP_AFTER, chain_from
from sitespider.reports.queries.urls import own
from sitespider.store.crawl import Crawl

_ENDING = dict.fromkeys(("final_url", "final_status", "result", "reason", "hops", "chain"))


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


REDIRECTS = Report(
    "redirects",
    "Each linked URL that redirects, its chain and the status at the end",
    {"_id": "r.id"} | own("url", "status") | _ENDING | own("pages", "found_on"),
    # A folder's own redirects only say which file answers.
    "url_rows r WHERE r.redirect_to IS NOT NULL AND r.hops = 0"
    " AND (r.internal = 0 OR (SELECT source FROM crawl) != 'folder')",
    order=("r.id + 0",),  # So that the index of redirects is used, and not every row read.
    filtered=(IN_A_HOP_AFTER,),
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
    filtered=(IN_A_HOP_AFTER,),
    brief=("url", "status", "hops", "final_url", "final_status", "result", "reason"),
    complete=_add_ending,
    if_empty="This crawl is not of a list. To make one: sitespider crawl --urls FILE",
)
