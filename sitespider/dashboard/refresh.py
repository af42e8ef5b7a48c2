"""Limits how often a running crawl's derived tables are rebuilt."""

from time import monotonic

from sitespider.reports.core.report import Report
from sitespider.reports.status.summary import summarise
from sitespider.store.crawl import Crawl

# The most of the server's time that rebuilding one report may take while its crawl runs.
_SHARE_OF_TIME = 0.05


class ReportRefresher:
    """Prepares reports, but lets those of a running crawl lag, since each commit outdates them."""

    def __init__(self) -> None:
        # By the crawl's location and the report's name.
        self._fresh_until: dict[tuple[str, str], float] = {}

    def prepare(self, report: Report, crawl: Crawl) -> None:
        """Prepare a report, unless its crawl is running and it was prepared recently."""
        key, began = (crawl.db.location, report.name), monotonic()
        is_recent = began < self._fresh_until.get(key, 0) and report.is_prepared(crawl)
        if not (is_recent and summarise(crawl).state == "running"):
            report.prepare(crawl)
            self._fresh_until[key] = began + (monotonic() - began) / _SHARE_OF_TIME
