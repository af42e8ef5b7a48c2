"""The changes since another crawl, kept as a report so that they can be sorted and paged."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from hashlib import sha256

from sitespider.errors import UsageError, suggest
from sitespider.reports.core.derived_tables import Derived
from sitespider.reports.core.report import Report
from sitespider.reports.diff.compare import COLUMNS, KINDS, diff
from sitespider.store.crawl import Crawl
from sitespider.store.database import Row


class Changes:
    """`old` must stay open while this is made, and no longer."""

    def __init__(self, new: Crawl, old: Crawl, kinds: Collection[str] = KINDS) -> None:
        def rows(crawl: Crawl) -> Iterator[Row]:
            entries = diff(crawl, old, kinds).entries
            return (tuple(entry[name] for name in COLUMNS) for entry in entries)

        theirs = old.info()
        # A table for each comparison, since two can be open at once.
        identity = sha256(f"{theirs.start_url} {theirs.started_at} {kinds}".encode()).hexdigest()
        table = f"index_changes_{identity[:12]}"
        columns = ", ".join(f"{name} text" for name in COLUMNS)
        derived = Derived(table, columns, rows, inputs=str(theirs.updated_at))
        self._report = Report.of(derived, "changes", "", if_empty="Nothing has changed.")
        self._report.prepare(new)
        found = dict(map(tuple, new.db.rows(f"SELECT change, count(*) FROM {table} GROUP BY 1")))
        self.counts: dict[str, int] = {kind: found.get(kind, 0) for kind in kinds}

    def report(self, kind: str = "") -> Report:
        """Of one kind of change, or of all."""
        if kind and kind not in KINDS:
            raise UsageError(f"There is no kind of change '{kind}': {suggest(kind, KINDS)}")
        whole = replace(self._report, needs=())
        source = f"{whole.source} AND change = '{kind}'"
        return replace(whole, source=source, if_empty="No change of that kind.") if kind else whole
