"""The overview's bar charts: fetched URLs by status, depth and response time."""

from collections.abc import Iterator
from dataclasses import dataclass

from sitespider.reports.core.derived_tables import SnapshotTable
from sitespider.reports.queries.urls import IS_FETCHED
from sitespider.store.crawl import Crawl
from sitespider.store.database import Row

_MAX_DEPTH = 10
# Each bucket's label, by its lower bound in milliseconds.
_TIME_BUCKETS = {
    0: "under 20 ms", 20: "20 to 50 ms", 50: "50 to 100 ms", 100: "0.1 to 0.2 s",
    200: "0.2 to 0.5 s", 500: "0.5 to 1 s", 1000: "1 to 3 s", 3000: "over 3 s",
}  # fmt: skip


@dataclass(frozen=True)
class Bar:
    """One bar of a chart."""

    label: str
    urls: int
    # In the status chart, the result of these URLs, which picks the colour.
    result: str | None


def _statuses(crawl: Crawl) -> Iterator[Row]:
    return crawl.db.rows(
        "SELECT coalesce(CAST(status AS TEXT), reason, 'none'), count(*), result FROM url_rows r"
        f" WHERE {IS_FETCHED} GROUP BY 1, 3 ORDER BY 1, 3"
    )


def _count_internal_by(crawl: Crawl, column: str) -> dict[int | None, int]:
    source = f"url_rows r WHERE internal = 1 AND {IS_FETCHED}"
    rows = crawl.db.rows(f"SELECT {column}, count(*) FROM {source} GROUP BY 1")
    return {row[0]: row[1] for row in rows}


def _depths(crawl: Crawl) -> Iterator[tuple[str, int]]:
    counts = _count_internal_by(
        crawl, f"CASE WHEN depth > {_MAX_DEPTH} THEN {_MAX_DEPTH} ELSE depth END"
    )
    for depth in range(max((each for each in counts if each is not None), default=-1) + 1):
        label = f"{depth}+" if depth == _MAX_DEPTH else str(depth)
        yield label, counts.get(depth, 0)
    if None in counts:
        yield "unlinked", counts[None]


def _times(crawl: Crawl) -> Iterator[tuple[str, int]]:
    cases = " ".join(f"WHEN elapsed_ms >= {ms} THEN {ms}" for ms in reversed(_TIME_BUCKETS))
    counts = _count_internal_by(crawl, f"CASE {cases} END")
    if found := [lower_bound for lower_bound in counts if lower_bound is not None]:
        for lower_bound, label in _TIME_BUCKETS.items():
            if min(found) <= lower_bound <= max(found):
                yield label, counts.get(lower_bound, 0)


def _bars(crawl: Crawl) -> Iterator[Row]:
    yield from (("status", *bar) for bar in _statuses(crawl))
    yield from (("depth", *bar, None) for bar in _depths(crawl))
    yield from (("time", *bar, None) for bar in _times(crawl))


_CHARTS = SnapshotTable("index_charts", "chart text, label text, urls int, result text", _bars)


def charts(crawl: Crawl) -> dict[str, list[Bar]]:
    """Return each chart's bars. `status` counts all URLs, `depth` and `time` only internal ones."""
    _CHARTS.refresh(crawl)
    found: dict[str, list[Bar]] = {"status": [], "depth": [], "time": []}
    sql = "SELECT chart, label, urls, result FROM index_charts ORDER BY place"
    for chart, *bar in crawl.db.rows(sql):
        found[chart].append(Bar(*bar))
    return found
