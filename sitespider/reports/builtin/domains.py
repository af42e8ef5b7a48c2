"""The report `domains`: external URLs, grouped by host."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from sitespider.policy.urls import host_and_port, origin_of
from sitespider.reports.core.derived_tables import SnapshotTable
from sitespider.reports.core.report import HtmlSection, Report
from sitespider.reports.queries.inbound_links import INBOUND, INBOUND_PAGES
from sitespider.reports.queries.urls import FOUND_ON, IS_EXTERNAL
from sitespider.store.crawl import Crawl
from sitespider.store.database import Row


def _domain_rows(crawl: Crawl) -> Iterator[Row]:
    """Yield each external host with its totals and an example URL, the most linked first."""
    urls, links, broken = Counter[str](), Counter[str](), Counter[str]()
    examples: dict[str, tuple[str, str]] = {}
    rows = crawl.db.rows(
        f"SELECT url, {INBOUND_PAGES}, result, {FOUND_ON} FROM url_rows r WHERE {IS_EXTERNAL}"
        " ORDER BY r.url || ''"
    )
    for origin, group in groupby(rows, lambda row: origin_of(row[0])):
        host = host_and_port(origin)[0]
        for url, pages, result, found_on in group:
            urls[host] += 1
            links[host] += pages
            if result == "broken":
                broken[host] += 1
            examples.setdefault(host, (url, found_on))
    for host, count in sorted(links.items(), key=lambda pair: (-pair[1], pair[0])):
        yield host, urls[host], count, broken[host], *examples[host]


DOMAINS = Report.from_table(
    SnapshotTable(
        "index_domains",
        "domain text, urls int, links int, broken int, example text, found_on text",
        _domain_rows,
        needs=(INBOUND,),
    ),
    name="domains",
    title="External domains",
    about="The other sites that are linked to, the most linked first",
    advice="Every other site that this one links to. Look for any that you do not know.",
    html_section=HtmlSection(order=100, columns=("domain", "links", "found_on")),
    main_columns=("domain", "urls", "links", "broken", "found_on"),
    if_empty="No page links to another site.",
)
