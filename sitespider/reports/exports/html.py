"""One self-contained page, for someone who will never open a terminal."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from sitespider import __version__
from sitespider.policy.folder import DEFAULT_BASE
from sitespider.policy.tokens import redact
from sitespider.reports.core.formats import cell_text
from sitespider.reports.core.listing import Entry
from sitespider.reports.core.report import View
from sitespider.reports.queries.urls import IS_PAGE, site_origin
from sitespider.reports.registry import REPORTS
from sitespider.reports.status.summary import summarise
from sitespider.store.crawl import Crawl

# A file that is to be mailed and opened must stay small.
_MOST_ROWS = 500
_IN_A_CELL = 20


class _Topic(NamedTuple):
    report: str
    heading: str
    weight: Literal["fault", "warning", "note"]
    advice: str
    columns: Sequence[str] = ()


_TOPICS = (
    _Topic(
        "listed", "Addresses on the list", "note", "Where each address on the list ends up.",
        ("url", "status", "hops", "final_url", "final_status", "result"),
    ),
    _Topic(
        "broken", "Broken links", "fault",
        "A visitor who follows one of these gets an error. Correct or remove the link on the "
        "pages named, or put back what is missing.",
        ("url", "status", "reason", "sources", "via"),
    ),
    _Topic(
        "suspicious", "Suspicious links", "fault",
        "These look planted or hijacked. Do not visit them: ask whoever runs the site whether "
        "they belong there.",
        ("level", "url", "text", "lands_on", "reasons", "sources"),
    ),
    _Topic(
        "fragments", "Missing sections", "warning",
        "These links name a part of a page that is not there, so the visitor lands at its top.",
        ("url", "fragment", "sources"),
    ),
    _Topic(
        "unverified", "Links to try", "warning",
        "These turned the checker away, and may well work in a browser.",
        ("url", "status", "reason", "sources"),
    ),
    _Topic(
        "titles", "Title problems", "warning",
        "Search engines show a page's title and description, so each page needs its own. A page "
        "marked noindex, or whose canonical address is elsewhere, is left out of their results.",
    ),
    _Topic(
        "duplicates", "Duplicate pages", "warning",
        "The very same content is at several addresses, which compete in search results.",
        ("url", "title", "same_as"),
    ),
    _Topic(
        "orphans", "Unlinked pages", "warning",
        "These are in the sitemap, but no page links to them.", ("url", "status", "title"),
    ),
    _Topic(
        "redirects", "Redirects", "note",
        "These send the visitor on to another address. A link straight there would be quicker.",
        ("url", "chain", "final_status", "found_on"),
    ),
    _Topic(
        "domains", "Other sites", "note",
        "Every other site that this one links to. Look for any that you do not know.",
        ("domain", "links", "found_on"),
    ),
)  # fmt: skip

_LABELS = {
    "url": "Address", "sources": "Linked from", "via": "Through", "fragment": "Section",
    "same_as": "Same as", "chain": "Leads to", "final_url": "Ends at", "domain": "Site",
    "final_status": "Final status", "found_on": "First seen on", "value": "Text",
    "hops": "Redirects", "text": "Link text",
}  # fmt: skip
_REASONS = {
    "http-error": "The server answered with an error",
    "dns": "No site has this name",
    "refused": "The server refused to connect",
    "timeout": "The server did not answer in time",
    "tls": "The secure connection failed",
    "protocol": "The server's answer made no sense",
    "invalid-url": "This is not a valid address",
    "redirect-loop": "Its redirects never end",
    "blocked": "It wants a login, or keeps robots out",
    "rate-limited": "The server was too busy",
}


@dataclass(frozen=True)
class _Section:
    topic: _Topic
    total: int
    columns: Sequence[str]
    entries: Sequence[Entry]


def html_report(crawl: Crawl) -> str:
    summary, origin = summarise(crawl), site_origin(crawl)
    is_list = summary.info.source == "list"
    topics = [t for t in _TOPICS if is_list or t.report != "listed"]
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"text": cell_text, "number": "{:,}".format}
    page = templates.get_template("report.html").render(
        summary=summary,
        # Where a folder lies on the sender's disk is nothing to the reader.
        site=Path(summary.site).name if summary.info.source == "folder" else summary.site,
        # Only the site's own addresses can be clicked: the others may be what is being warned of.
        origin=None if is_list else origin,
        is_online=not DEFAULT_BASE.startswith(origin),
        date=time.strftime("%Y-%m-%d, %H:%M UTC", time.gmtime(summary.info.started_at)),
        pages=crawl.db.value(f"SELECT count(*) FROM url_rows r WHERE {IS_PAGE}"),
        sections=[_section(crawl, topic) for topic in topics],
        labels=_LABELS,
        reasons=_REASONS,
        version=__version__,
    )
    return redact(page)


def _section(crawl: Crawl, topic: _Topic) -> _Section:
    report = REPORTS[topic.report]
    report.prepare(crawl)
    with crawl.db.snapshot():
        listing = report.listing(crawl, View(limit=_MOST_ROWS, max_cell_values=_IN_A_CELL))
        entries, total = list(listing.entries), report.count(crawl)
    columns = [
        n for n in topic.columns or listing.shown_columns if any(cell_text(e[n]) for e in entries)
    ]
    if topic.report == "suspicious" and all(entry["level"] != "high" for entry in entries):
        topic = topic._replace(weight="warning")
    return _Section(topic, total, columns, entries)
