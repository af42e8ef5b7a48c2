"""The list of reports. The command line, the dashboard and the HTML export all read it."""

from sitespider.errors import UsageError, suggest
from sitespider.reports.audit.duplicates import DUPLICATES
from sitespider.reports.audit.orphans import ORPHANS
from sitespider.reports.audit.titles import TITLES
from sitespider.reports.builtin.broken import BROKEN, UNVERIFIED
from sitespider.reports.builtin.domains import DOMAINS
from sitespider.reports.builtin.fragments import FRAGMENTS
from sitespider.reports.builtin.images import IMAGES
from sitespider.reports.builtin.links import LINKS
from sitespider.reports.builtin.redirects import LISTED, REDIRECTS
from sitespider.reports.builtin.skipped import SKIPPED
from sitespider.reports.builtin.urls import EXTERNAL, INTERNAL, URLS
from sitespider.reports.core.report import Report
from sitespider.reports.suspicious import suspicious_report

REPORTS = {
    report.name: report
    for report in (
        BROKEN,
        FRAGMENTS,
        UNVERIFIED,
        suspicious_report(),
        REDIRECTS,
        ORPHANS,
        DUPLICATES,
        TITLES,
        URLS,
        LINKS,
        INTERNAL,
        EXTERNAL,
        DOMAINS,
        IMAGES,
        SKIPPED,
        LISTED,
    )
}


def report_named(name: str) -> Report:
    """Return the report with this name, or raise a `UsageError` that suggests one."""
    if report := REPORTS.get(name.lower()):
        return report
    raise UsageError(f"There is no report '{name}': {suggest(name.lower(), REPORTS)}")
