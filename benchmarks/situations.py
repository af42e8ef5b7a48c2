"""Crawls that test something other than throughput.

python -m benchmarks.situations [latency chain start since postgres hosts]
"""

import statistics
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import psycopg

from benchmarks import nginx, origin
from benchmarks.blog import blog_at
from benchmarks.crawlers import command_for
from benchmarks.measure import SITESPIDER, Cost, measure, median, print_header, print_row
from benchmarks.sites import root_of
from tests.support.postgres import FOLDERS, Postgres


def in_turns(runs: int, *commands: Sequence[object]) -> list[Cost]:
    costs: list[list[Cost]] = [[] for _ in commands]
    for _ in range(runs):
        for command, its in zip(commands, costs, strict=True):
            with tempfile.TemporaryDirectory() as folder:
                its.append(measure(command, Path(folder)))
    return list(map(median, costs))


def report(what: str, ours: float, against: str, theirs: float, unit: str = "s") -> None:
    print_row(what, f"{ours:,.2f} {unit}", against, f"{theirs:,.2f} {unit}", f"{ours / theirs:.2f}")


def latency() -> None:
    size, delay, connections = 2000, 0.05, 8
    with origin.serving(lambda _, __, path: (blog_at(path, size), delay), size) as site:
        for crawler in ("sitespider", "textbook"):
            in_turns(1, command_for(crawler, site.url))
            times = site.take_times()
            rate = (len(times) - 1) / (times[-1] - times[0])
            report(
                f"{crawler}, 50 ms a reply", rate, "8 connections", connections / delay, "pages/s"
            )


def _against_textbook(what: str, site_name: str, runs: int) -> None:
    with nginx.serving(root_of(site_name)) as site:
        ours, theirs = in_turns(
            runs, *(command_for(c, site.url) for c in ("sitespider", "textbook"))
        )
    report(what, ours.wall, "textbook", theirs.wall)


def chain() -> None:
    _against_textbook("a chain of 1,000 pages", "chain-1000", 5)


def start() -> None:
    _against_textbook("one page", "chain-1", 15)


def since() -> None:
    with nginx.serving(root_of("jdk")) as site, tempfile.TemporaryDirectory() as folder:
        crawl = [SITESPIDER, "crawl", site.url]
        measure([*crawl, "--db", "old.db"], Path(folder))
        whole = sum(int(entry[2]) for entry in site.take_log())
        again = [*crawl, "--since", Path(folder, "old.db")]
        in_turns(1, again)
        report(
            "since, jdk",
            sum(int(e[2]) for e in site.take_log()) / 1e6,
            "in full",
            whole / 1e6,
            "MB",
        )
        ours, theirs = in_turns(2, again, crawl)
    report("since, jdk", ours.wall, "in full", theirs.wall)


def postgres() -> None:
    server = Postgres(FOLDERS[0] / "initdb", durable=True)
    try:
        for name in ("jdk", "blog"):
            with nginx.serving(root_of(name)) as site:
                crawl = [SITESPIDER, "crawl", site.url]
                ours, theirs = in_turns(2, [*crawl, "--db", server.new_database()], crawl)
                pages = len(site.take_pages())
                db = server.new_database()
                locked = _seconds_locked(db, [*crawl, "--db", db])
            rate = pages / ours.wall
            report(f"PostgreSQL, {name}", rate, "SQLite", pages / theirs.wall, "pages/s")
            report(f"its ceiling, {name}", pages / locked, "one worker", rate, "pages/s")
    finally:
        server.remove()


def _seconds_locked(db: str, command: Sequence[object]) -> float:
    """For how long a crawl holds the lock at which all its workers would take turns."""
    sql = "SELECT count(*) > 0 FROM pg_locks WHERE locktype = 'advisory' AND granted"
    samples = []
    with psycopg.connect(db, autocommit=True) as watcher, ThreadPoolExecutor() as pool:
        crawling = pool.submit(in_turns, 1, command)
        while not wait([crawling], timeout=0.01).done:
            samples += watcher.execute(sql).fetchone()
    return crawling.result()[0].wall * statistics.mean(samples)


def hosts() -> None:
    """Five links to each host. Every tenth host never answers, and costs the default timeout."""
    addresses = [f"127.0.{1 + n // 250}.{1 + n % 250}" for n in range(500)]

    def pages(address: str, port: int, path: str) -> tuple[str | None, float]:
        if address != "127.0.0.1":
            return "<title>Elsewhere</title>", 3600 * address.endswith("1")
        linked = addresses[: int(path[1:])] if path[1:].isdigit() else []
        links = [f'<a href="http://{a}:{port}/{n}">x</a>' for a in linked for n in range(5)]
        return "".join(links) or None, 0

    with origin.serving(pages, 0, ["127.0.0.1", *addresses]) as site:
        checks = ([SITESPIDER, "crawl", f"{site.url}{n}", "--check", "all"] for n in (500, 1))
        many, one = in_turns(1, *checks)
    report("500 hosts, 50 hanging", many.wall, "1 hanging host", one.wall)
    report("500 hosts, 50 hanging", many.memory, "1 hanging host", one.memory, "MB")


if __name__ == "__main__":
    situations = {each.__name__: each for each in (latency, chain, start, since, postgres, hosts)}
    print_header("situation", "ours", "against", "theirs", "ratio")
    for chosen in sys.argv[1:] or situations:
        situations[chosen]()
