"""The site's structure: its folders, with the number of fetched URLs in each."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, groupby

from sitespider.errors import UsageError
from sitespider.policy.urls import origin_of, path_of
from sitespider.reports.core.derived_tables import Derived
from sitespider.reports.core.report import Report
from sitespider.reports.queries.urls import IS_FETCHED
from sitespider.store.crawl import Crawl
from sitespider.store.database import Row

_FOLDERS_DEEP = 8


def _sections(crawl: Crawl) -> Iterator[Row]:
    """Each folder that holds several URLs, in it or below it.

    Hosts are the folders of '', whose own parent is '-'.
    """
    rows = crawl.db.rows(
        f"SELECT url, result FROM url_rows WHERE internal = 1 AND {IS_FETCHED}"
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
