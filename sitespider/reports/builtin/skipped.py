"""The report `skipped`: URLs that were not requested, grouped by reason and URL pattern."""

import shlex
from collections import Counter
from collections.abc import Iterator

from sitespider.policy.patterns import narrow_pattern_of, pattern_of, regex_for, regex_for_narrow
from sitespider.policy.urls import origin_of
from sitespider.reports.core.derived_tables import SnapshotTable
from sitespider.reports.core.report import Report
from sitespider.store.crawl import Crawl
from sitespider.store.database import Row

_MAX_PATTERNS = 20_000
# Every crawl skips these by default, so the other reasons come first.
_ROUTINE = ("external", "asset", "endpoint")
_FLAG_TO_FETCH = {
    "external": "--check external",
    "asset": "--check assets",
    "robots": "--no-robots",
    "depth": "--max-depth none",
}


def _skipped_rows(crawl: Crawl) -> Iterator[Row]:
    """Yield each reason and URL pattern with its count, an example, and the flags for it."""
    counts = Counter[tuple[str, str]]()
    examples: dict[tuple[str, str], tuple[str, str | None]] = {}
    sql = "SELECT reason, url, note, pattern FROM url_rows WHERE result = 'skipped' ORDER BY id"
    for reason, url, note, trap_pattern in crawl.db.rows(sql):
        if reason == "external":
            pattern = f"{origin_of(url)}/*"
        elif reason in ("action", "endpoint"):  # A wider pattern would make --follow allow more.
            pattern = narrow_pattern_of(url)
        else:
            pattern = trap_pattern if reason == "trap" and trap_pattern else pattern_of(url)
        if len(counts) > _MAX_PATTERNS and (reason, pattern) not in counts:
            pattern = "*"
        counts[reason, pattern] += 1
        examples.setdefault((reason, pattern), (url, note))
    for key in sorted(counts, key=lambda k: (k[0] in _ROUTINE, k[0], -counts[k], k)):
        yield *key, counts[key], *examples[key], *_flags_for(*key)


def _flags_for(reason: str, pattern: str) -> tuple[str | None, str | None]:
    """Return the flag that fetches such URLs, and the flag that excludes them altogether."""
    if reason not in ("trap", "action", "endpoint") or "://" not in pattern:
        return _FLAG_TO_FETCH.get(reason), None
    if reason != "trap":
        return f"--follow {shlex.quote(regex_for_narrow(pattern))}", None
    # A pattern with no parameter of its own may cover real pages as well.
    exclude = f"--exclude {shlex.quote(regex_for(pattern))}" if "=" in pattern else None
    return f"--fetch-pattern {shlex.quote(pattern)}", exclude


SKIPPED = Report.from_table(
    SnapshotTable(
        "index_skipped",
        "reason text, pattern text, urls int, example text, detail text, to_fetch text,"
        " to_exclude text",
        _skipped_rows,
    ),
    name="skipped",
    title="Skipped URLs",
    about="What was not requested, by reason and pattern",
    main_columns=("reason", "pattern", "urls", "detail", "to_fetch"),
    if_empty="Nothing was skipped.",
)
