"""The shape of a site: how its fetched URLs spread over statuses, depths, times and folders."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, groupby

from sitespider.errors import UsageError
from sitespider.policy.urls import origin_of, path_of
from sitespider.reports.core.derived_tables import Derived
from sitespider.reports.core.report import Report
from sitespider.store.crawl import Crawl
from sitespider.store.database import Row

_IS_FETCHED = "result NOT IN ('skipped', 'pending')"
_DEEPEST = 10
# By the least milliseconds.
_TIMES = {
    0: "under 20 ms", 20: "20 to 50 ms", 50: "50 to 100 ms", 100: "0.1 to 0.2 s",
    200: "0.2 to 0.5 s", 500: "0.5 to 1 s", 1000: "1 to 3 s", 3000: "over 3 s",
}  # fmt: skip
_FOLDERS_DEEP = 8


@dataclass(frozen=True)
class Bar:
    label: str
    urls: int
    # In the chart of statuses, what they mean.
    result: str | None


def _statuses(crawl: Crawl) -> Iterator[Row]:
    return crawl.db.rows(
        "SELECT coalesce(CAST(status AS TEXT), reason, 'none'), count(*), result FROM url_rows"
        f" WHERE {_IS_FETCHED} GROUP BY 1, 3 ORDER BY 1, 3"
    )


def _spread(crawl: Crawl, column: str) -> dict[int | None, int]:
    source = f"url_rows WHERE internal = 1 AND {_IS_FETCHED}"
    rows = crawl.db.rows(f"SELECT {column}, count(*) FROM {source} GROUP BY 1")
    return {row[0]: row[1] for row in rows}


def _depths(crawl: Crawl) -> Iterator[tuple[str, int]]:
    counts = _spread(crawl, f"CASE WHEN depth > {_DEEPEST} THEN {_DEEPEST} ELSE depth END")
    for depth in range(max((each for each in counts if each is not None), default=-1) + 1):
        yield f"{depth}{'+' * (depth == _DEEPEST)}", counts.get(depth, 0)
    if None in counts:
        yield "unlinked", counts[None]


def _times(crawl: Crawl) -> Iterator[tuple[str, int]]:
    tests = " ".join(f"WHEN elapsed_ms >= {ms} THEN {ms}" for ms in reversed(_TIMES))
    counts = _spread(crawl, f"CASE {tests} END")
    if found := [least for least in counts if least is not None]:
        for least, label in _TIMES.items():
            if min(found) <= least <= max(found):
                yield label, counts.get(least, 0)


def _bars(crawl: Crawl) -> Iterator[Row]:
    yield from (("status", *bar) for bar in _statuses(crawl))
    yield from (("depth", *bar, None) for bar in _depths(crawl))
    yield from (("time", *bar, None) for bar in _times(crawl))


_CHARTS = Derived("index_charts", "chart text, label text, urls int, result text", _bars)


def charts(crawl: Crawl) -> dict[str, list[Bar]]:
    """`status` is of every URL fetched. `depth` and `time` are of the site's own."""
    _CHARTS.refresh(crawl)
    found: dict[str, list[Bar]] = {"status": [], "depth": [], "time": []}
    sql = "SELECT chart, label, urls, result FROM index_charts ORDER BY place"
    for chart, *bar in crawl.db.rows(sql):
        found[chart].append(Bar(*bar))
    return found


def _sections(crawl: Crawl) -> Iterator[Row]:
    """Each folder that holds several URLs, in it or below it.

    Hosts are the folders of '', whose own parent is '-'.
    """
    rows = crawl.db.rows(
        f"SELECT url, result FROM url_rows WHERE internal = 1 AND {_IS_FETCHED}"
        " AND coalesce(reason, '') != 'invalid-url' ORDER BY url || ''"
    )
    # In this order a folder's URLs come together, so only those on the way to one are held.
    entered: list[tuple[str, Counter[str]]] = []

    def leave_for(folder: str | None) -> Iterator[Row]:
        while entered and (folder is None or not folder.startswith(entered[-1][0])):
            path, results = entered.pop()
            parent, above = entered[-1] if entered else ("-", Counter())
            above.update(results)
            if results.total() > 1 or parent in ("-", ""):
                yield parent, path, results.total(), results["broken"], results["redirect"]

    for names, group in groupby(rows, lambda row: _folders_of(row[0])):
        paths = list(accumulate(names, lambda path, name: f"{path}{name}/", initial=""))
        yield from leave_for(paths[-1])
        entered += [(path, Counter()) for path in paths[len(entered) :]]
        entered[-1][1].update(result for _, result in group)
    yield from leave_for(None)


def _folders_of(url: str) -> list[str]:
    return [origin_of(url), *path_of(url).split("/")[1:-1][:_FOLDERS_DEEP]]


SECTIONS = Report.of(
    Derived(
        "index_sections", "parent text, section text, urls int, broken int, redirects int",
        _sections,
    ),
    "sections",
    "The site's folders, the largest first",
    columns={name: name for name in ("section", "urls", "broken", "redirects")},
    order=("-urls", "parent", "section"),
    filtered=("section",),
    source="index_sections WHERE parent != '-'",
    if_empty="No page has been fetched.",
)  # fmt: skip


@dataclass(frozen=True)
class Section:
    path: str
    parent: str
    urls: int
    broken: int
    parts: list["Section"]

    @property
    def name(self) -> str:
        return self.path.removeprefix(self.parent) or "All hosts"


def structure(crawl: Crawl, path: str | None, levels: int = 3, finest: int = 200) -> Section | None:
    """A section and those within it, down to one part in `finest`. None if nothing is fetched.

    Without a `path`, the deepest that holds the whole site.
    """
    SECTIONS.prepare(crawl)
    columns = "section, parent, urls, broken"
    select = f"SELECT {columns} FROM index_sections"

    def grown(row: Row, levels: int, least: int) -> Section:
        within = "index_sections WHERE parent = ? AND urls >= ?"
        rows = crawl.db.fetch(columns, within, row[0], least) if levels else []
        parts = [grown(each, levels - 1, least) for each in rows]
        parts.sort(key=lambda part: (-part.urls, part.path))
        return Section(row[0], row[1], row[2], row[3], parts)

    if path is None:
        top = crawl.db.row(f"{select} ORDER BY urls DESC, length(section) DESC LIMIT 1")
    elif not (top := crawl.db.row(f"{select} WHERE section = ?", path.replace("\0", ""))):
        raise UsageError(f"The site has no section '{path}': choose one from its structure.")
    return grown(top, levels, -(-top[2] // finest)) if top else None


def latest_pages(crawl: Crawl, most: int) -> list[str]:
    """The URLs of the pages that were stored last, the newest first."""
    rows = crawl.db.fetch(
        "p.position, r.url",
        "(SELECT position, row_id FROM pages ORDER BY position DESC LIMIT ?) AS p"
        " CROSS JOIN url_rows r WHERE r.id = p.row_id",
        most,
    )
    return [url for _, url in sorted(map(tuple, rows), reverse=True)]
