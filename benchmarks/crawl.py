"""Crawl each site with us and with each peer, and compare time, memory and the pages fetched.

python -m benchmarks.crawl --sites jdk,./saved --peers textbook,wget --runs 3
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks import nginx
from benchmarks.crawlers import command_for
from benchmarks.measure import Cost, measure, median, print_header, print_row
from benchmarks.sites import root_of

# wget says 8 when any link is broken.
_FINE = (0, 8)
# A crawler that has run on a site for this many seconds is not run on it again.
_ENOUGH = 30


def compare(name: str, crawlers: list[str], runs: int) -> None:
    plain_name = name.removesuffix("+https")
    costs: dict[str, list[Cost]] = {crawler: [] for crawler in crawlers}
    pages: dict[str, set[str]] = {}
    disk: dict[str, int] = {}
    with nginx.serving(root_of(plain_name), https=name != plain_name) as site:
        # In turns, so that a change in the machine's speed falls on all alike.
        for crawler in crawlers * runs:
            if sum(cost.wall for cost in costs[crawler]) > _ENOUGH:
                continue
            with tempfile.TemporaryDirectory() as folder:
                costs[crawler].append(
                    measure(command_for(crawler, site.url, site.ca_file), Path(folder), _FINE)
                )
                disk[crawler] = sum(
                    f.stat().st_size for f in Path(folder).rglob("*") if f.is_file()
                )
            pages[crawler] = site.take_pages()
    ours = pages[crawlers[0]]
    our_rate = len(ours) / median(costs[crawlers[0]]).wall
    for crawler in crawlers:
        cost, theirs = median(costs[crawler]), pages[crawler]
        rate = len(theirs) / cost.wall
        difference = "same" if theirs == ours else f"+{len(theirs - ours)} -{len(ours - theirs)}"
        print_row(
            name, crawler, f"{len(theirs):,}", difference, f"{cost.wall:.2f}", f"{cost.cpu:.2f}",
            f"{cost.memory:.0f}", f"{disk[crawler] / 1e6:.0f}", f"{rate:,.0f}",
            f"{our_rate / rate:.2f}" if len(theirs) > 0.99 * len(ours) else "",
        )  # fmt: skip


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--sites",
        default="magazine,wordpress,jdk,blog,python,postgresql,linux,postgresql+https",
        help="names or folders, each with an optional +https",
    )
    parser.add_argument("--peers", default="sitespider-2,textbook,crawlee,spider-rs,wget,wget2")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--ours", default="sitespider", help="or 'subclass'")
    options = parser.parse_args()
    print_header(
        "site", "crawler", "pages", "against ours", "wall s", "CPU s", "peak MB", "disk MB",
        "pages/s", "ours ÷ theirs",
    )  # fmt: skip
    for name in options.sites.split(","):
        compare(name, [options.ours, *filter(None, options.peers.split(","))], options.runs)


if __name__ == "__main__":
    main()
