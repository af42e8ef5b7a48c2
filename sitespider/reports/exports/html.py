"""Exports one self-contained HTML page, with a section for each report that declares one."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from sitespider import __version__
from sitespider.folder.sites import DEFAULT_ORIGIN
from sitespider.policy.tokens import redact
from sitespider.reports.core.formats import cell_text
from sitespider.reports.core.listing import Entry
from sitespider.reports.core.report import HtmlSection, Report, Severity, View
from sitespider.reports.queries.urls import IS_PAGE, site_origin
from sitespider.reports.registry import REPORTS
from sitespider.reports.status.summary import summarise
from sitespider.store.crawl import Crawl

# A file that is to be mailed and opened must stay small.
_MAX_ROWS = 500
_MAX_CELL_VALUES = 20


# Column headings and failure reasons, in words for a reader who is not a developer.
_LABELS = {
    "url": "Address",
    "sources": "Linked from",
    "via": "Through",
    "chain": "Leads to",
    "final_url": "Ends at",
    "found_on": "First seen on",
    "value": "Text",
    "hops": "Redirects",
    "text": "Link text",
}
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
    report: Report
    severity: Severity
    total: int
    columns: Sequence[str]
    entries: Sequence[Entry]


def html_report(crawl: Crawl) -> str:
    """Return the page, with any tokens in its URLs redacted."""
    summary, origin = summarise(crawl), site_origin(crawl)
    is_list = summary.info.source == "list"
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
        # A folder's path on the sender's disk is of no use to the reader.
        site=Path(summary.site).name if summary.info.source == "folder" else summary.site,
        # Only the site's own URLs become links, because an external one may be malicious.
        origin=None if is_list else origin,
        is_online=origin != DEFAULT_ORIGIN,
        date=time.strftime("%Y-%m-%d, %H:%M UTC", time.gmtime(summary.info.started_at)),
        pages=crawl.db.value(f"SELECT count(*) FROM url_rows r WHERE {IS_PAGE}"),
        sections=list(_sections(crawl)),
        labels=_LABELS,
        reasons=_REASONS,
        version=__version__,
    )
    return redact(page)


def _sections(crawl: Crawl) -> Iterator[_Section]:
    source = crawl.info().source
    declared = [(report, report.html_section) for report in REPORTS.values() if report.html_section]
    for report, layout in sorted(declared, key=lambda pair: pair[1].order):
        if layout.only_for_source in (None, source):
            yield _section(crawl, report, layout)


def _section(crawl: Crawl, report: Report, layout: HtmlSection) -> _Section:
    report.prepare(crawl)
    with crawl.db.snapshot():
        listing = report.listing(crawl, View(limit=_MAX_ROWS, max_cell_values=_MAX_CELL_VALUES))
        entries, total = list(listing.entries), report.count(crawl)
        severity = report.severity_in(crawl)
    columns = [
        name
        for name in layout.columns or listing.shown_columns
        if any(cell_text(entry[name]) for entry in entries)
    ]
    return _Section(report, severity, total, columns, entries)
