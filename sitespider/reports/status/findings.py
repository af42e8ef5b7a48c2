"""Counts the findings for the dashboard's overview: each report that has a `tile_caption`."""

from contextlib import closing
from dataclasses import dataclass
from itertools import chain

from sitespider.reports.core.report import SEVERITIES, Severity
from sitespider.reports.diff.changes import Changes
from sitespider.reports.registry import REPORTS
from sitespider.store.catalog import Catalog
from sitespider.store.crawl import Crawl

# A kind of change in a diff, and the only finding that is not a report.
_NEWLY_BROKEN = "newly-broken"


@dataclass(frozen=True, kw_only=True)
class Finding:
    """The number of rows in a report, or of links that broke since the previous crawl."""

    name: str
    title: str
    caption: str
    severity: Severity
    # None if there is no earlier crawl to compare with.
    count: int | None


def findings(crawl: Crawl, catalog: Catalog) -> list[Finding]:
    """Return the findings, the most serious kind first. Their order is the same for any crawl."""
    by_severity: dict[Severity, list[Finding]] = {severity: [] for severity in SEVERITIES}
    for report in REPORTS.values():
        if report.tile_caption:
            report.prepare(crawl)
            finding = Finding(
                name=report.name,
                title=report.title,
                caption=report.tile_caption,
                severity=report.severity_in(crawl),
                count=report.count(crawl),
            )
            by_severity[report.severity].append(finding)
    by_severity["error"].append(_newly_broken(crawl, catalog))
    return list(chain.from_iterable(by_severity.values()))


def _newly_broken(crawl: Crawl, catalog: Catalog) -> Finding:
    count = None
    if previous := catalog.previous(crawl):
        with closing(previous):
            count = Changes(crawl, previous, [_NEWLY_BROKEN]).counts[_NEWLY_BROKEN]
    return Finding(
        name=_NEWLY_BROKEN,
        title="Newly broken",
        caption="No earlier crawl to compare" if count is None else "Since the crawl before",
        severity="error",
        count=count,
    )
