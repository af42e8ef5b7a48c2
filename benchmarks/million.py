"""A generated site of a million pages, crawled for real, with a stop half-way.

python -m benchmarks.million [PAGES]

The crawl is left in the cache, for `benchmarks.answers --db`.
"""

import sys
import time

from benchmarks import origin
from benchmarks.blog import blog_at
from benchmarks.measure import CACHE, SCRAPY, SITESPIDER, measure, print_header, print_row


def main(size: int) -> None:
    CACHE.mkdir(parents=True, exist_ok=True)
    db = CACHE / f"crawled-{size}.db"
    for file in CACHE.glob(f"{db.name}*"):
        file.unlink()
    print_header("part", "pages", "wall s", "peak MB", "first page after s", "pages/s")
    with origin.serving(lambda _, __, path: (blog_at(path, size), 0), size) as site:
        halves = {
            "first half": ["crawl", site.url, "--max-pages", size // 2],
            "second half": ["resume", "--max-pages", "none"],
        }
        served = []
        for name, arguments in halves.items():
            began = time.time()
            cost = measure([SITESPIDER, *arguments, "--db", db], CACHE)
            served.append(times := site.take_times())
            first, rate = f"{times[0] - began:.2f}", f"{len(times) / cost.wall:,.0f}"
            print_row(
                name, f"{len(times):,}", f"{cost.wall:.0f}", f"{cost.memory:.0f}", first, rate
            )
    tenth = size // 10
    for name, times in {"first tenth": served[0][:tenth], "last tenth": served[1][-tenth:]}.items():
        span = times[-1] - times[0]
        print_row(name, f"{tenth:,}", f"{span:.0f}", "", "", f"{tenth / span:,.0f}")
    feed = [SCRAPY, "crawl", "site", "-a", f"db={db}", "-O", "/dev/null:jsonl"]
    cost = measure(["env", "SCRAPY_SETTINGS_MODULE=sitespider.settings", *feed], CACHE)
    print_row("feed", f"{size:,}", f"{cost.wall:.0f}", f"{cost.memory:.0f}", "", "")
    print(f"\n{db}: {db.stat().st_size / 1e9:.1f} GB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
