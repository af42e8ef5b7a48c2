"""Crawl a client-rendered Vite app with --render and with Crawlee, in the same Chromium.

python -m benchmarks.rendering --pages 200 --memory-pages 1000

It needs npm and Chromium. The app is built, and Crawlee installed, in the cache on the first run.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

import psutil

from benchmarks import nginx
from benchmarks.blog import title_of
from benchmarks.crawlers import crawlee_python
from benchmarks.measure import CACHE, SITESPIDER, measure, median, print_header, print_row
from sitespider.store.catalog import Catalog

HERE = Path(__file__).parent
_ON_A_SHELF = 24
# As a single-page app is deployed: each route gets the shell, and hashed files never change.
_SERVER = """
    types { text/html html; text/css css; text/javascript js; application/json json; }
    default_type text/html;
    location /assets/ { expires max; }
"""


def built_app() -> Path:
    folder = CACHE / "app"
    shutil.copytree(HERE / "app", folder, dirs_exist_ok=True)
    if not (folder / "node_modules").exists():
        subprocess.run(["npm", "install", "--silent", "--no-package-lock"], cwd=folder, check=True)
    subprocess.run(["npm", "run", "build"], cwd=folder, check=True, capture_output=True)
    return folder / "dist"


def write_site(app: Path, size: int) -> tuple[Path, set[str]]:
    """The app with its data, and the `size` routes that it then has."""
    root = CACHE / "sites" / f"app-{size}"
    shutil.rmtree(root, ignore_errors=True)
    shutil.copytree(app, root)
    fixed = ["/", "/about", "/shop"]
    shelves = [f"/shelves/{n}" for n in range(-((len(fixed) - size) // (_ON_A_SHELF + 1)))]
    items = [f"/items/{n}" for n in range(size - len(fixed) - len(shelves))]

    def write(route: str, number: int, paths: list[str]) -> None:
        entries = [{"path": path, "name": title_of(number + n)} for n, path in enumerate(paths)]
        text = " ".join(title_of(100 * number + n) for n in range(60))
        file = root / f"api{route}.json"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps({"title": title_of(number), "text": text, "entries": entries}))

    write("/home", 0, shelves)
    for n, shelf in enumerate(shelves):
        write(shelf, n, items[n :: len(shelves)])
    for n, item in enumerate(items):
        write(item, n, [items[(n * step + 1) % len(items)] for step in (3, 7, 11)])
    for route in (*fixed[1:], *shelves, *items):
        (root / route[1:]).parent.mkdir(exist_ok=True)
        shutil.copy(app / "index.html", root / route[1:])
    return root, {*fixed, *shelves, *items}


def routes_asked(site: nginx.Served) -> set[str]:
    return {path.removesuffix("index.html") for path in site.take_pages()}


def compare_speed(app: Path, size: int, runs: int, chromium: str) -> None:
    root, routes = write_site(app, size)
    print_header("crawler", "routes found", "wall s", "pages/s", "ours ÷ theirs")
    with nginx.serving(root, directives=_SERVER) as site:
        peer = HERE / "peers" / "crawlee_playwright.py"
        commands = {
            "sitespider": [SITESPIDER, "crawl", site.url, "--render"],
            "crawlee": [crawlee_python(), peer, site.url, chromium, "h1"],
        }
        costs, found = {name: [] for name in commands}, {}
        for name in [*commands] * runs:
            with tempfile.TemporaryDirectory() as folder:
                costs[name].append(measure(commands[name], Path(folder)))
            found[name] = routes_asked(site) & routes
    rates = {name: len(found[name]) / median(costs[name]).wall for name in commands}
    for name, rate in rates.items():
        print_row(
            name, f"{len(found[name]):,} of {len(routes):,}", f"{median(costs[name]).wall:.1f}",
            f"{rate:.1f}", f"{rates['sitespider'] / rate:.2f}",
        )  # fmt: skip


def memory_of(process: psutil.Process) -> float:
    """In MB, with every descendant, and shared pages counted once."""
    total = 0
    with suppress(psutil.Error):
        for each in (process, *process.children(recursive=True)):
            with suppress(psutil.Error):
                total += each.memory_full_info().pss
    return total / 1e6


def watch_memory(site: nginx.Served, folder: str) -> Iterator[tuple[int, float]]:
    """Pages so far and memory, every second."""
    command = [SITESPIDER, "crawl", site.url, "--render", "--db", "crawl.db"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with psutil.Popen(command, cwd=folder, **quiet) as crawling:
        seen: set[str] = set()
        while crawling.poll() is None:
            time.sleep(0.7)
            seen |= routes_asked(site)
            yield len(seen), memory_of(crawling)


def show_memory(app: Path, size: int) -> None:
    root, routes = write_site(app, size)
    with nginx.serving(root, directives=_SERVER) as site, tempfile.TemporaryDirectory() as folder:
        samples = list(watch_memory(site, folder))
        with closing(Catalog(folder).open(f"{folder}/crawl.db")) as crawl:
            whole = crawl.counts().of("ok", "redirect", reason="", internal=True)
    print_header("pages", "median MB", "peak MB")
    for fifth in range(5):
        low, high = size * fifth // 5, size * (fifth + 1) // 5
        if during := [memory for pages, memory in samples if low < pages <= high]:
            typical = statistics.median(during)
            print_row(f"{low + 1:,} to {high:,}", f"{typical:.0f}", f"{max(during):.0f}")
    print(f"\n{whole:,} of {len(routes):,} routes were rendered whole.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=200, help="0 leaves the comparison out")
    parser.add_argument("--memory-pages", type=int, default=1000, help="0 leaves memory out")
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--chromium", default="chromium")
    options = parser.parse_args()
    chromium = shutil.which(options.chromium) or sys.exit(f"{options.chromium} is not installed.")
    os.environ["SITESPIDER_CHROMIUM"] = chromium
    app = built_app()
    if options.pages:
        compare_speed(app, options.pages, options.runs, chromium)
    if options.memory_pages:
        show_memory(app, options.memory_pages)


if __name__ == "__main__":
    main()
