"""Works out what a link check did not see, so that it gives no all-clear for that."""

from collections import Counter

from sitespider.folder.site import BY_A_CATCH_ALL
from sitespider.policy.admission import Role
from sitespider.policy.urls import looks_like_asset
from sitespider.reports.builtin.fragments import count_routes
from sitespider.reports.check.link_check import Criteria, LinkCheck
from sitespider.reports.check.unpublished import outside_base
from sitespider.reports.queries.urls import IS_PAGE
from sitespider.store.crawl import Crawl
from sitespider.text import counted

_SKIPS = ("robots", "depth", "trap", "action", "excluded", "external", "private-address")
# A page may well have this many action links. Any more may be pages that were taken for actions.
_ACTIONS_PER_PAGE = 30


def not_checked(crawl: Crawl, check: LinkCheck) -> list[str]:
    """Return a number and a few words for each kind of link that was not judged."""
    counts, db = crawl.counts(), crawl.db
    skipped = Counter({reason: counts.of("skipped", reason=reason) for reason in _SKIPS})
    reported = {problem.target for problem in check.problems}
    beside = {row_id for row_id, _ in outside_base(crawl, check.policy)} - reported
    for row_id in reported | beside:
        sql = "SELECT reason FROM url_rows WHERE id = ? AND result = 'skipped'"
        skipped[db.value(sql, row_id)] -= 1
    parts = [f"{skipped[reason]:,} {reason}" for reason in _SKIPS if skipped[reason]]
    if beside:
        parts.append(f"{len(beside):,} outside the base path")
    if count := db.value("SELECT count(*) FROM url_rows WHERE note = ?", BY_A_CATCH_ALL):
        parts.append(f"{count:,} that only a catch-all rewrite answers")
    if count := db.value("SELECT count(*) FROM index_fragments WHERE cause = 'scripts'"):
        parts.append(f"{counted(count, 'fragment')} that scripts may make")
    if count := count_routes(crawl):
        parts.append(counted(count, "#/ route"))
    return parts


def why_incomplete(crawl: Crawl, criteria: Criteria) -> str | None:
    """Return a message if most of the site, or most other sites, could not be seen."""
    counts = crawl.counts()
    if not counts.fetched:
        return "No URL was checked: see 'sitespider report skipped', and lift that rule."
    read = crawl.db.value(f"SELECT count(*) FROM url_rows r WHERE {IS_PAGE}")
    if _count_closed_pages(crawl, criteria) > read:
        return (
            f"Most of the site was not seen, with only {counted(read, 'page')} read: see "
            "'sitespider report unverified' and 'report skipped', then log in, lift the rule that "
            "skipped the rest, or --exclude it."
        )
    rows = crawl.db.fetch(
        "url, coalesce(note, 'HTTP 407')",
        "url_rows WHERE result = 'unverified' AND internal = 0"
        " AND (reason IN ('proxy', 'network') OR status = 407)",
    )
    causes = [cause for url, cause in rows if not criteria.is_ignored(url)]
    reached = sum(counts.of(result, internal=False) for result in ("ok", "redirect", "broken"))
    if len(causes) > reached:
        return (
            f"Most outside links could not be reached from here ({causes[0]}): check this "
            "machine's network and proxy, or add --offline."
        )
    return None


def _count_closed_pages(crawl: Crawl, criteria: Criteria) -> int:
    """Count the site's pages that are unverified or forbidden by robots.txt."""
    closed = crawl.counts().of("skipped", reason="action", internal=True) // _ACTIONS_PER_PAGE
    rows = crawl.db.rows(
        f"SELECT url, reason, status FROM url_rows WHERE internal = 1 AND role >= {Role.SUSPECT}"
        " AND signs = 0 AND (result = 'unverified' OR reason = 'robots')"
    )
    for url, reason, status in rows:
        # A forbidden URL with a query is most likely another view of a page.
        is_view = reason == "robots" and "?" in url
        is_expected = criteria.is_ignored(url) or status in criteria.accepted_statuses
        closed += not (is_view or is_expected or looks_like_asset(url))
    return closed
