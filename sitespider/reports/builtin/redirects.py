"""The reports `redirects` and `listed`, which show where each URL's redirects end."""

from sitespider.reports.core.listing import Entry, ValueList
from sitespider.reports.core.report import HtmlSection, Report, View
from sitespider.reports.queries.inbound_links import INBOUND
from sitespider.reports.queries.redirects import (
    CONTAINED_IN_LATER_HOP,
    IS_REAL_REDIRECT,
    chain_from,
)
from sitespider.reports.queries.urls import url_columns
from sitespider.store.crawl import Crawl

_CHAIN_COLUMNS = dict.fromkeys(("final_url", "final_status", "result", "reason", "hops", "chain"))


def _add_chain(crawl: Crawl, entry: Entry, view: View) -> None:
    """Set the columns that describe a URL's redirect chain and its end."""
    chain = chain_from(crawl, entry["_id"])
    is_loop = any(hop.reason == "redirect-loop" for hop in chain)
    last = chain[-1]
    entry.update(
        final_url=None if is_loop else last.url,
        final_status=None if is_loop else last.status,
        result="broken" if is_loop else last.result,
        reason="redirect-loop" if is_loop else last.reason,
        hops=sum(hop.redirect_to is not None for hop in chain),
        chain=ValueList(hop.url for hop in chain[1:]),
    )


REDIRECTS = Report(
    name="redirects",
    title="Redirects",
    about="Each linked URL that redirects, its chain and the status at the end",
    advice="These send the visitor on to another address. A link straight there would be quicker.",
    html_section=HtmlSection(order=90, columns=("url", "chain", "final_status", "found_on")),
    columns={"_id": "r.id"}
    | url_columns("url", "status")
    | _CHAIN_COLUMNS
    | url_columns("pages", "found_on"),
    source=f"url_rows r WHERE r.redirect_to IS NOT NULL AND r.hops = 0 AND {IS_REAL_REDIRECT}",
    order=("r.id + 0",),  # `+ 0` makes the database use the index of redirects.
    filter_columns=(CONTAINED_IN_LATER_HOP,),
    main_columns=("url", "status", "hops", "chain", "final_status", "result", "pages"),
    needs=(INBOUND,),
    fill_entry=_add_chain,
    if_empty="No URL redirects.",
)
LISTED = Report(
    name="listed",
    title="Listed URLs",
    about="Where each URL of a list ends up, in the list's order",
    advice="Where each address on the list ends up.",
    html_section=HtmlSection(
        order=10,
        columns=("url", "status", "hops", "final_url", "final_status", "result"),
        only_for_source="list",
    ),
    columns={"_id": "r.id"} | url_columns("url", "status") | _CHAIN_COLUMNS,
    source="listed l CROSS JOIN url_rows r WHERE r.id = l.row_id",
    order=("l.position",),
    filter_columns=(CONTAINED_IN_LATER_HOP,),
    main_columns=("url", "status", "hops", "final_url", "final_status", "result", "reason"),
    fill_entry=_add_chain,
    if_empty="This crawl is not of a list. To make one: sitespider crawl --urls FILE",
)
