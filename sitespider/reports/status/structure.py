"""The site's structure: its folders, with the number of fetched URLs in each."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, groupby
from math import ceil

from sitespider.errors import UsageError
from sitespider.policy.urls import origin_of, path_of
from sitespider.reports.core.derived_tables import SnapshotTable
from sitespider.reports.core.report import Report
from sitespider.reports.queries.urls import IS_FETCHED
from sitespider.store.crawl import Crawl
from sitespider.store.database import Row

_MAX_FOLDER_DEPTH = 8


def _section_rows(crawl: Crawl) -> Iterator[Row]:
    """Yield each folder that has several URLs in it or below it.

    The root is the section '', and its parent is '-'. Each origin is a section of the root.
    """
    rows = crawl.db.rows(
        f"SELECT url, result FROM url_rows r WHERE internal = 1 AND {IS_FETCHED}"
        " AND coalesce(reason, '') != 'invalid-url' ORDER BY url || ''"
    )
    # Sorting puts a folder's URLs together, so only the current folder's ancestors are in memory.
    stack: list[tuple[str, Counter[str]]] = []

    def pop_until(folder: str | None) -> Iterator[Row]:
        while stack and (folder is None or not folder.startswith(stack[-1][0])):
            path, results = stack.pop()
            parent, parent_results = stack[-1] if stack else ("-", Counter())
            parent_results.update(results)
            if results.total() > 1 or parent in ("-", ""):
                yield parent, path, results.total(), results["broken"], results["redirect"]

    for names, group in groupby(rows, lambda row: _folders_of(row[0])):
        paths = list(accumulate(names, lambda path, name: f"{path}{name}/", initial=""))
        yield from pop_until(paths[-1])
        stack += [(path, Counter()) for path in paths[len(stack) :]]
        stack[-1][1].update(result for _, result in group)
    yield from pop_until(None)


def _folders_of(url: str) -> list[str]:
    return [origin_of(url), *path_of(url).split("/")[1:-1][:_MAX_FOLDER_DEPTH]]


SECTIONS = Report.from_table(
    SnapshotTable(
        "index_sections",
        "parent text, section text, urls int, broken int, redirects int",
        _section_rows,
    ),
    name="sections",
    title="Sections",
    about="The site's folders, the largest first",
    columns={name: name for name in ("section", "urls", "broken", "redirects")},
    order=("-urls", "parent", "section"),
    filter_columns=("section",),
    source="index_sections WHERE parent != '-'",
    if_empty="No page has been fetched.",
)


@dataclass(frozen=True)
class Section:
    """A folder of the site. `urls` and `broken` include the subfolders, which are in `parts`."""

    path: str
    parent: str
    urls: int
    broken: int
    parts: list[Section]

    @property
    def name(self) -> str:
        return self.path.removeprefix(self.parent) or "All hosts"


def structure(
    crawl: Crawl, path: str | None, levels: int = 3, resolution: int = 200
) -> Section | None:
    """Return the tree of sections from `path` down, or None if nothing has been fetched.

    Without a `path`, the root is the deepest section that holds the whole site. Sections with less
    than 1/`resolution` of the root's URLs are left out.
    """
    SECTIONS.prepare(crawl)
    columns = "section, parent, urls, broken"
    select = f"SELECT {columns} FROM index_sections"

    def subtree(row: Row, levels: int, min_urls: int) -> Section:
        within = "index_sections WHERE parent = ? AND urls >= ?"
        rows = crawl.db.fetch(columns, within, row[0], min_urls) if levels else []
        parts = [subtree(each, levels - 1, min_urls) for each in rows]
        parts.sort(key=lambda part: (-part.urls, part.path))
        return Section(path=row[0], parent=row[1], urls=row[2], broken=row[3], parts=parts)

    if path is None:
        top = crawl.db.row(f"{select} ORDER BY urls DESC, length(section) DESC LIMIT 1")
    elif not (top := crawl.db.row(f"{select} WHERE section = ?", path.replace("\0", ""))):
        raise UsageError(f"The site has no section '{path}': choose one from its structure.")
    return subtree(top, levels, ceil(top[2] / resolution)) if top else None
