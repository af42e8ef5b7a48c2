"""How well `report suspicious` judges, and what it and the summary's quick look cost.

python -m benchmarks.suspicious --sites jdk,python,postgresql --runs 3 --pages 100000
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

from benchmarks import nginx
from benchmarks.measure import SITESPIDER, measure, median, print_header, print_row
from benchmarks.sites import root_of
from tests.reports.suspicious.labelled import levels_in
from tests.support.server import Site
from tests.support.shell import Shell

LEVELS = ("high", "medium", "low")
REPORT = [SITESPIDER, "report", "suspicious", "--db", "site.db", "--output", "found.jsonl"]
# In a process that has loaded what a crawl has, so that only the imports that it adds are counted.
_TIME_THE_LOOK = """
import time, sitespider.cli.running
from sitespider.reports.status.summary import summarise_in_detail
from sitespider.store.catalog import Catalog
crawl = Catalog().open("site.db")
began = time.perf_counter()
summarise_in_detail(crawl)
print(time.perf_counter() - began)
"""


def judge_set(name: str) -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))

        def serve(routes: dict[str, object]) -> Site:
            stack.callback((site := Site(routes)).stop)
            return site

        labelled = levels_in(name, stack.enter_context(closing(Shell(folder))), serve)
    for label, cases in labelled.items():
        counts = Counter(cases.values())
        wrong = (None, "low") if label == "planted" else ("high",)
        mistakes = ", ".join(case for case, level in cases.items() if level in wrong)
        print_row(name, label, len(cases), *(counts[x] for x in (*LEVELS, None)), mistakes)


def output_of(*arguments: str, folder: Path | None = None) -> str:
    return subprocess.check_output([sys.executable, *arguments], cwd=folder, text=True).strip()


def time_the_look(folder: Path) -> float:
    return float(output_of("-c", _TIME_THE_LOOK, folder=folder))


def levels_found(folder: Path) -> list[int]:
    lines = (folder / "found.jsonl").read_text("utf-8").splitlines()
    counts = Counter(json.loads(line)["level"] for line in lines)
    return [counts[level] for level in LEVELS]


def compare_with_crawl(name: str, runs: int) -> None:
    crawls, reports, looks = [], [], []
    with nginx.serving(root_of(name)) as site:
        for _ in range(runs):
            with tempfile.TemporaryDirectory() as path:
                folder = Path(path)
                crawls.append(measure([SITESPIDER, "crawl", site.url, "--db", "site.db"], folder))
                looks.append(time_the_look(folder))
                reports.append(measure(REPORT, folder))
                found = levels_found(folder)
    crawl, report, look = median(crawls).wall, median(reports).wall, statistics.median(looks)
    print_row(
        name, *found, f"{crawl:.2f}", f"{report:.2f}", f"{report / crawl:.2f}",
        f"{1000 * look:.0f}", f"{look / crawl:.1%}",
    )  # fmt: skip


def at_scale(pages: int) -> None:
    with tempfile.TemporaryDirectory() as path:
        folder = Path(path)
        # Not in this process, whose size would count towards that of the next that it starts.
        stored = output_of("-m", "benchmarks.generated", str(pages))
        shutil.copy(stored, folder / "site.db")
        look, cost = time_the_look(folder), measure(REPORT, folder)
        figures = f"{cost.wall:.2f}", f"{cost.memory:.0f}", f"{1000 * look:.0f}"
        print_row(f"{pages:,}", *levels_found(folder), *figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", default="jdk,python,postgresql")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--pages", default="10000,100000", help="sizes of generated crawls")
    options = parser.parse_args()
    print_header("set", "label", "cases", *LEVELS, "no finding", "mistakes")
    for name in ("tuned", "unseen"):
        judge_set(name)
    print_header(
        "site", *LEVELS, "crawl s", "first report s", "report ÷ crawl", "summary ms", "of the crawl"
    )
    for name in filter(None, options.sites.split(",")):
        compare_with_crawl(name, options.runs)
    print_header("generated pages", *LEVELS, "first report s", "peak MB", "summary ms")
    for pages in filter(None, options.pages.split(",")):
        at_scale(int(pages))


if __name__ == "__main__":
    main()
