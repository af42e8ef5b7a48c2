"""Time every command, report, export and dashboard view, on crawls of several sizes.

python -m benchmarks.answers 1000 100000 1000000 postgresql:100000
python -m benchmarks.answers 100000 --parts indexes,screens

Each figure is printed as it is taken. Last comes a table with the worst of each group.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import CACHE, SCRAPY, SITESPIDER, measure, median, print_header, print_row
from benchmarks.views import dashboard, seconds_for, views_of
from sitespider.parse.words import words_of
from sitespider.reports.queries.stored_pages import document_of
from sitespider.reports.queries.urls import IS_PAGE
from sitespider.reports.registry import REPORTS
from sitespider.store.catalog import Catalog
from sitespider.store.locations import without_password

PARTS = ("indexes", "screens", "views", "whole", "exports")
_SCREEN = "--limit", 50
# A larger crawl gets no earlier one to be compared with, since generating it takes so long.
_LARGEST_PAIR = 100_000
# A view should take less than the larger of these.
_TIMES_HOME, _VIEW_SECONDS = 20, 0.2


class Figure(NamedTuple):
    group: str
    label: str
    seconds: float
    # Of a command's time to that of `scrapy version`, or of a view's to its limit.
    ratio: float | None = None
    memory: float | None = None


class Bench:
    """Each of `PARTS` is a method."""

    def __init__(self, db: str, folder: Path, runs: int) -> None:
        self._db, self._folder, self._runs = db, folder, runs
        self._catalog = Catalog.containing(db)
        with closing(self._catalog.open(db)) as crawl:
            self._pages = crawl.counts().pages
            if previous := self._catalog.previous(crawl):
                previous.close()
        self._has_earlier = previous is not None

    def _command(self, *arguments: object) -> list[object]:
        return [SITESPIDER, *arguments, "--db", self._db]

    def _once(self, group: str, *arguments: object) -> Figure:
        cost = measure(self._command(*arguments), self._folder)
        return Figure(group, " ".join(map(str, arguments)), cost.wall, memory=cost.memory)

    def indexes(self) -> Iterator[Figure]:
        with closing(self._catalog.open(self._db)) as crawl:
            for table in sorted(name for name in crawl.db.tables() if name.startswith("index_")):
                crawl.db.run(f"DROP TABLE IF EXISTS {table}")
        yield self._once("first use: the index of links", "where", "casino", "--limit", 1)
        yield self._once("first use: the index of text", "search", "casino")
        yield self._once("first use: any other table", "status")
        for name in (name for name, report in REPORTS.items() if report.needs):
            yield self._once("first use: any other table", "report", name, "--limit", 1)

    def screens(self) -> Iterator[Figure]:
        for group, *arguments in self._questions():
            measure(command := self._command(*arguments), self._folder)
            # In turns, so that a change in the machine's speed falls on both alike.
            turns = [command, [SCRAPY, "version"]] * self._runs
            costs = [measure(each, self._folder) for each in turns]
            ours, peer = median(costs[::2]), median(costs[1::2])
            label = " ".join(map(str, arguments))
            yield Figure(group, label, ours.wall, ours.wall / peer.wall, ours.memory)

    def _questions(self) -> Iterator[tuple]:
        with closing(self._catalog.open(self._db)) as crawl:
            sql = f"SELECT id, url, title FROM url_rows r WHERE {IS_PAGE} ORDER BY id {{}} LIMIT 1"
            home = crawl.db.row(sql.format("ASC"))[1]
            row_id, page, title = crawl.db.row(sql.format("DESC"))
            words = words_of(document_of(crawl, row_id, page).text())
        common = [word for word, _ in Counter(words).most_common(2)]
        yield "`status`, `show`", "status"
        yield "`status`, `show`", "show", home, *_SCREEN
        yield "`status`, `show`", "show", page, "--body"
        yield from (("`where`", "where", text, *_SCREEN) for text in ("casino", home, "no-such"))
        yield from (("a report's first screen", "report", name, *_SCREEN) for name in REPORTS)
        yield "`search`: a title", "search", title
        yield "`search`: the commonest word", "search", common[0]
        yield "`search`: a phrase of the two commonest", "search", '"{} {}"'.format(*common)

    def views(self) -> Iterator[Figure]:
        with dashboard(str(self._folder / "empty")) as (address, _):
            home = statistics.median(seconds_for(address) for _ in range(21))
        limit = max(_VIEW_SECONDS, _TIMES_HOME * home)
        crawls = self._db.partition("#")[0] if "://" in self._db else self._catalog.folder
        with dashboard(crawls) as (address, _):
            path = f"crawls/{self._catalog.key_of(self._db)}/"
            views = views_of(f"{address}api/{path}", self._pages, has_earlier=self._has_earlier)
            for group, view in views:
                seconds_for(url := address + path + view)  # It may have a table to work out.
                if (seconds := seconds_for(url)) < 5 * limit:
                    seconds = statistics.median(seconds_for(url) for _ in range(self._runs))
                yield Figure(f"dashboard: {group}", f"/{view}", seconds, seconds / limit)

    def whole(self) -> Iterator[Figure]:
        for name in REPORTS:
            group = "all of `report links`" if name == "links" else "all of any other report"
            yield self._once(group, "report", name, "--format", "csv")
        yield self._once("all of any other report", "report", "broken", "--format", "jsonl")
        yield self._once("`where --source`", "where", "--source", "casino")
        if self._has_earlier:
            yield self._once("`diff`", "diff")

    def exports(self) -> Iterator[Figure]:
        yield self._once("`export sitemap`", "export", "sitemap", "--output", "sitemap.xml")
        yield self._once("`export html`", "export", "html")
        yield self._once("`export warc`", "export", "warc")


def _generate(*arguments: object) -> str:
    """In a process of its own, since a child's peak memory starts at its parent's."""
    command = [sys.executable, "-m", "benchmarks.generated", *map(str, arguments)]
    return subprocess.check_output(command, text=True).strip()


@contextmanager
def _stored(crawl: str, folder: Path) -> Iterator[str]:
    """The location of a crawl as the command line names it."""
    store, _, pages = crawl.rpartition(":")
    if not pages.isdigit():
        yield crawl if "://" in crawl else str(Path(crawl).absolute())
        return
    days = range(2 if int(pages) <= _LARGEST_PAIR else 1)
    if store != "postgresql":
        yield [shutil.copy(_generate(pages, "--day", day), folder) for day in days][-1]
        return
    from tests.support.postgres import FOLDERS, Postgres

    server = Postgres(FOLDERS[0] / "initdb", durable=True)
    try:
        for day in days:
            _generate(pages, "--day", day, "--db", location := f"{server.url()}#day{day}")
        yield location
    finally:
        server.remove()


def _worst_of(figures: list[Figure]) -> str:
    if not figures:
        return ""
    seconds = max(each.seconds for each in figures)
    ratio = max(each.ratio or 0 for each in figures)
    memory = max(each.memory or 0 for each in figures)
    time = f"{seconds:.{2 if seconds < 1 else 1 if seconds < 10 else 0}f} s"
    return time + f" ({ratio:.2f})" * (ratio > 0) + f", {memory:.0f} MB" * (memory > 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "crawls", nargs="+",
        help="a number of pages, postgresql:NUMBER, or the db of a crawl that is generated already",
    )  # fmt: skip
    parser.add_argument("--parts", default=",".join(PARTS))
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    CACHE.mkdir(parents=True, exist_ok=True)
    table = defaultdict(lambda: {crawl: [] for crawl in options.crawls})
    for crawl in options.crawls:
        print_header(without_password(crawl), "time (÷ its limit), peak memory")
        with tempfile.TemporaryDirectory(dir=CACHE) as folder, _stored(crawl, Path(folder)) as db:
            bench = Bench(db, Path(folder), options.runs)
            for part in options.parts.split(","):
                for figure in getattr(bench, part)():
                    print_row(f"`{figure.label}`", _worst_of([figure]))
                    table[figure.group][crawl].append(figure)
    print_header("the worst of", *map(without_password, options.crawls))
    for group, columns in table.items():
        print_row(group, *map(_worst_of, columns.values()))


if __name__ == "__main__":
    main()
