"""Estimates how much of a site a link check saw, so that a locked-out check does not pass."""

from collections.abc import Callable
from typing import NamedTuple

from sitespider.policy.admission import Role
from sitespider.policy.urls import looks_like_asset
from sitespider.reports.queries.urls import IS_PAGE
from sitespider.store.crawl import Crawl

# A page may well have this many action links. Any more may be pages that were taken for actions.
_ACTIONS_PER_PAGE = 30


class Coverage(NamedTuple):
    """How many of the site's pages were read, and how many were closed to the crawler."""

    read: int
    closed: int

    @property
    def is_mostly_closed(self) -> bool:
        return self.closed > self.read


def measure_coverage(crawl: Crawl, is_ignored: Callable[[str], bool]) -> Coverage:
    """Count the pages that were read, and those that are unverified or forbidden by robots.txt."""
    read = crawl.db.value(f"SELECT count(*) FROM url_rows r WHERE {IS_PAGE}")
    closed = crawl.counts().of("skipped", reason="action", internal=True) // _ACTIONS_PER_PAGE
    rows = crawl.db.rows(
        f"SELECT url, reason FROM url_rows WHERE internal = 1 AND role >= {Role.SUSPECT}"
        " AND signs = 0 AND (result = 'unverified' OR reason = 'robots')"
    )
    for url, reason in rows:
        # A forbidden URL with a query is most likely another view of a page.
        is_view = reason == "robots" and "?" in url
        if not (is_view or is_ignored(url) or looks_like_asset(url)):
            closed += 1
    return Coverage(read, closed)
