"""Time each command that reads the stored pages, on a new crawl, against spider-rs's crawl.

python -m benchmarks.stored_pages --sites magazine,jdk,./saved --runs 3
"""

import argparse
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks import nginx
from benchmarks.crawlers import command_for
from benchmarks.measure import SITESPIDER, Cost, measure, median, print_header, print_row
from benchmarks.sites import root_of

PEER = "spider-rs"
QUESTIONS = ("report suspicious", "search the", "export html")


def compare(name: str, runs: int) -> None:
    costs: dict[str, list[Cost]] = defaultdict(list)
    with nginx.serving(root_of(name)) as site, tempfile.TemporaryDirectory() as path:
        crawled = Path(path)
        measure([SITESPIDER, "crawl", site.url, "--db", "site.db"], crawled)
        # In turns, so that a change in the machine's speed falls on all alike.
        for _ in range(runs):
            costs[PEER].append(measure(command_for(PEER, site.url), crawled))
            for question in QUESTIONS:
                costs[question].append(first_answer(question, crawled))
    for command, each in costs.items():
        cost = median(each)
        print_row(
            name, command, f"{cost.wall:.2f}", f"{cost.cpu:.2f}", f"{cost.memory:.0f}",
            f"{cost.wall / median(costs[PEER]).wall:.2f}",
        )  # fmt: skip


def first_answer(question: str, crawled: Path) -> Cost:
    """Run a command on a copy of the crawl, which has no derived tables yet."""
    with tempfile.TemporaryDirectory() as path:
        shutil.copytree(crawled, path, dirs_exist_ok=True)
        return measure([SITESPIDER, *question.split(), "--db", "site.db"], Path(path))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", default="magazine,wordpress,jdk", help="names or folders")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    print_header("site", "command", "wall s", "CPU s", "peak MB", f"time ÷ {PEER}'s crawl")
    for name in options.sites.split(","):
        compare(name, options.runs)


if __name__ == "__main__":
    main()
