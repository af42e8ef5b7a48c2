"""The report `skipped`: URLs that were not requested, grouped by reason and URL pattern."""

import shlex
from collections import Counter
from collections.abc import Iterator

from sitespider.policy.patterns import narrow_pattern_of, pattern_of, regex_for, regex_for_narrow
from sitespider.policy.urls import origin_of
from sitespider.reports.core.derived_tables import Derived
from sitespider.reports.core.report import Report
from sitespider.store.crawl import Crawl
from sitespider.store.database import Row

_MOST_PATTERNS = 20_000
_FETCHING_FLAGS = {
    "external": "--check external",
    "asset": "--check assets",
    "robots": "--no-robots",
    "depth": "--max-depth none",
}


def _skipped(crawl: Crawl) -> Iterator[Row]:
    counts = Counter[tuple[str, str]]()
    examples: dict[tuple[str, str], tuple[str, str | None]] = {}
    sql = "SELECT reason, url, note, pattern FROM url_rows WHERE result = 'skipped' ORDER BY id"
    for reason, url, note, suspect_in in crawl.db.rows(sql):
        if reason == "external":
            pattern = f"{origin_of(url)}/*"
        elif reason == "action":  # So that following one pattern follows no other action.
            pattern = narrow_pattern_of(url)
        else:
            pattern = suspect_in if reason == "trap" and suspect_in else pattern_of(url)
        if len(counts) > _MOST_PATTERNS and (reason, pattern) not in counts:
            pattern = "*"
        counts[reason, pattern] += 1
        examples.setdefault((reason, pattern), (url, note))
    # Outside links and assets are skipped as a matter of course, so the others come first.
    for key in sorted(counts, key=lambda k: (k[0] in ("external", "asset"), k[0], -counts[k], k)):
        yield *key, counts[key], *examples[key], *_flags_for(*key)


def _flags_for(reason: str, pattern: str) -> tuple[str | None, str | None]:
    """The flag that has such URLs fetched, and the one that excludes them from the start."""
    if reason not in ("trap", "action") or "://" not in pattern:
        return _FETCHING_FLAGS.get(reason), None
    if reason == "action":
        return f"--follow {shlex.quote(regex_for_narrow(pattern))}", None
    # A pattern with no parameter of its own may cover real pages as well.
    exclude = f"--exclude {shlex.quote(regex_for(pattern))}" if "=" in pattern else None
    return f"--fetch-pattern {shlex.quote(pattern)}", exclude


SKIPPED = Report.of(
    Derived(
        "index_skipped",
        "reason text, pattern text, urls int, example text, detail text, to_fetch text,"
        " to_exclude text",
        _skipped,
    ),
    "skipped",
    "What was not requested, by reason and pattern",
    brief=("reason", "pattern", "urls", "detail", "to_fetch"),
    if_empty="Nothing was skipped.",
)
