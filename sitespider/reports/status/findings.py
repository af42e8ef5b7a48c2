"""What needs fixing on a site, the most pressing first."""

from contextlib import closing
from dataclasses import dataclass

from sitespider.reports.diff.changes import Changes
from sitespider.reports.registry import REPORTS
from sitespider.store.catalog import Catalog
from sitespider.store.crawl import Crawl

NEWLY_BROKEN = "newly-broken"
_REPORTS = ("broken", "suspicious", "fragments", "unverified", "orphans", "duplicates")


@dataclass(frozen=True)
class Finding:
    # A report's name, or NEWLY_BROKEN.
    name: str
    # None if there is no earlier crawl to compare with.
    count: int | None


def findings(crawl: Crawl, catalog: Catalog) -> list[Finding]:
    found = []
    for report in (REPORTS[name] for name in _REPORTS if name in REPORTS):
        report.prepare(crawl)
        found.append(Finding(report.name, report.count(crawl)))
    newly_broken = None
    if earlier := catalog.earlier(crawl):
        with closing(earlier):
            newly_broken = Changes(crawl, earlier, [NEWLY_BROKEN]).counts[NEWLY_BROKEN]
    found.insert(2, Finding(NEWLY_BROKEN, newly_broken))
    return found
