"""Every report, by name."""

from sitespider.errors import UsageError, suggest
from sitespider.reports import audit
from sitespider.reports.builtin import broken, inventory, links
from sitespider.reports.core.report import Report
from sitespider.reports.queries import redirects
from sitespider.reports.suspicious import suspicious_report

REPORTS = {
    report.name: report
    for report in (
        broken.BROKEN,
        broken.FRAGMENTS,
        broken.UNVERIFIED,
        suspicious_report(),
        redirects.REDIRECTS,
        audit.ORPHANS,
        audit.DUPLICATES,
        audit.TITLES,
        inventory.URLS,
        links.LINKS,
        inventory.INTERNAL,
        inventory.EXTERNAL,
        inventory.DOMAINS,
        inventory.IMAGES,
        inventory.SKIPPED,
        redirects.LISTED,
    )
}


def report_named(name: str) -> Report:
    if report := REPORTS.get(name.lower()):
        return report
    raise UsageError(f"There is no report '{name}': {suggest(name.lower(), REPORTS)}")
