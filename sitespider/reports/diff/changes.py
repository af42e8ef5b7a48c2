"""Stores a diff in a derived table, so that it can be sorted, filtered and paged as a report."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from hashlib import sha256

from sitespider.errors import UsageError, suggest
from sitespider.reports.core.derived_tables import SnapshotTable
from sitespider.reports.core.report import Report
from sitespider.reports.diff.compare import COLUMNS, KINDS, diff
from sitespider.store.crawl import Crawl
from sitespider.store.database import Row


class Changes:
    """The stored changes from `old` to `new`. `old` may be closed once this is constructed."""

    def __init__(self, new: Crawl, old: Crawl, kinds: Collection[str] = KINDS) -> None:
        def rows(crawl: Crawl) -> Iterator[Row]:
            entries = diff(crawl, old, kinds).entries
            return (tuple(entry[name] for name in COLUMNS) for entry in entries)

        old_info = old.info()
        # A table for each comparison, since two can be open at once.
        comparison = f"{old_info.start_url} {old_info.started_at} {kinds}"
        table = f"index_changes_{sha256(comparison.encode()).hexdigest()[:12]}"
        columns = ", ".join(f"{name} text" for name in COLUMNS)
        derived = SnapshotTable(
            table, columns, rows, inputs=str(old_info.updated_at), label="Working out changes"
        )
        self._report = Report.from_table(
            derived, name="changes", title="Changes", about="", if_empty="Nothing has changed."
        )
        self._report.prepare(new)
        found = dict(map(tuple, new.db.rows(f"SELECT change, count(*) FROM {table} GROUP BY 1")))
        self.counts: dict[str, int] = {kind: found.get(kind, 0) for kind in kinds}

    def report(self, kind: str = "") -> Report:
        """Return a report of one kind of change, or of all kinds."""
        if kind and kind not in KINDS:
            raise UsageError(f"There is no kind of change '{kind}': {suggest(kind, KINDS)}")
        unfiltered = replace(self._report, needs=())
        if not kind:
            return unfiltered
        source = f"{unfiltered.source} AND change = '{kind}'"
        return replace(unfiltered, source=source, if_empty="No change of that kind.")
