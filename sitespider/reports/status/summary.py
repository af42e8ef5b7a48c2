"""The summary of a crawl: its state, its counts, warnings, and the commands to run next."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Literal, get_args

from sitespider.errors import CrawlError
from sitespider.items import Result
from sitespider.policy.tokens import redact
from sitespider.reports.builtin.broken import BROKEN, UNVERIFIED
from sitespider.reports.builtin.fragments import count_routes
from sitespider.reports.core.derived_tables import cached_until_changed
from sitespider.reports.core.listing import Entry, ValueList
from sitespider.reports.status.progress import Progress
from sitespider.reports.status.spa_detection import looks_like_spa
from sitespider.store.catalog import Catalog
from sitespider.store.crawl import Counts, Crawl, CrawlInfo
from sitespider.store.patterns import PatternStore
from sitespider.store.workers import Worker, WorkerStore
from sitespider.text import counted, timestamp
lazy from sitespider.reports.suspicious.prescreen import high_findings

State = Literal["running", "finished", "at its limit", "paused", "failed", "interrupted"]

RESULTS: tuple[Result, ...] = get_args(Result)
CRAWL_COLUMNS = (
    "db", "site", "state", "started_at", "elapsed", "percent", "rate", "found", "fetched",
    *RESULTS, "workers", "fetching", "problem",
)  # fmt: skip
_PATTERNS_SHOWN = 20


@dataclass(frozen=True)
class Summary:
    """A crawl's state and counts at one moment. `workers` has only the workers that are alive."""

    name: str
    info: CrawlInfo
    counts: Counts
    state: State
    workers: list[Worker]
    # Only `summarise_in_detail` sets the fields below.
    # The number of skipped URLs, by the URL pattern that was cut as a crawler trap.
    cut_patterns: Mapping[str, int] = field(default_factory=dict)
    suspicious_urls: Sequence[str] = ()
    needs_rendering: bool = False
    unvisited_routes: int = 0
    has_previous: bool = False

    @property
    def site(self) -> str:
        if self.info.source == "list":
            return f"a list that begins {self.info.start_url}"
        return ", ".join((self.info.options.folder or "").splitlines()) or self.info.home_url

    @property
    def progress(self) -> Progress:
        elapsed = self.info.elapsed
        average = self.counts.fetched / elapsed if elapsed else 0
        rate = sum(worker.rate for worker in self.workers) if self.workers else average
        return Progress(self.counts, self.info.options.max_pages, rate, elapsed)

    def entry(self) -> Entry:
        """Return the crawl as a row with the columns `CRAWL_COLUMNS`."""
        progress = self.progress
        return {
            "db": self.name,
            "site": self.site,
            "state": self.state,
            "started_at": timestamp(self.info.started_at),
            "elapsed": round(progress.elapsed, 1),
            "percent": progress.percent,
            "rate": round(progress.rate, 1),
            "found": progress.found,
            "fetched": progress.fetched,
            **{result: self.counts.of(result) for result in RESULTS},
            "workers": len(self.workers),
            "fetching": ValueList(url for worker in self.workers for url in worker.fetching),
            "problem": self.info.problem,
        }

    def lines(self) -> Iterator[str]:
        """Yield the lines that are printed after a crawl, and by `status`."""
        counts = self.counts
        yield f"{self.state.capitalize()}: {redact(self.site)}, stored in {self.name}"
        yield str(self.progress)
        yield ", ".join(f"{n:,} {result}" for result in RESULTS if (n := counts.of(result)))
        reasons = sorted({reason for _, result, reason in counts if result == "skipped"})
        if skipped := [f"{counts.of('skipped', reason=reason):,} {reason}" for reason in reasons]:
            yield f"Skipped: {', '.join(skipped)}"
        if actions := counts.of("skipped", reason="action"):
            yield (
                f"Not requested: {counted(actions, 'link or form', 'links and forms')} that may "
                "change the site (see 'sitespider report skipped')."
            )
        yield from self._cut_pattern_lines()
        if self.info.start_nofollow:
            yield "The start page says nofollow, as staging sites do: the crawl went on anyway."
        if truncated := counts.of("ok", reason="truncated"):
            yield f"{counted(truncated, 'page')} truncated: 'sitespider show URL' says why."
        if self.needs_rendering:
            yield "The pages are empty until scripts fill them in: crawl with render=1 (--render)."
        if self.unvisited_routes:
            routes = counted(self.unvisited_routes, "#/ route")
            yield f"Not visited: {routes}. Only the first view of each page is read."
        if self.suspicious_urls:
            links_look = counted(len(self.suspicious_urls), "link looks", "links look")
            yield (
                f"Suspicious: {links_look} planted or hijacked, such as "
                f"{self.suspicious_urls[0]:.100} (see 'sitespider report suspicious')."
            )
        for worker in self.workers:
            place = f"process {worker.pid} on {worker.machine.partition('/')[0]}"
            yield f"Worker: {place}, {worker.rate:,.0f}/s"
            yield from (f"  fetching {url}" for url in worker.fetching[:8])

    def _cut_pattern_lines(self) -> Iterator[str]:
        if not self.cut_patterns:
            return
        yield (
            f"{counted(len(self.cut_patterns), 'URL pattern')} gave no new pages, and "
            f"{'was' if len(self.cut_patterns) == 1 else 'were'} cut. To fetch one, resume with "
            "--fetch-pattern PATTERN, or for all with --no-traps:"
        )
        for pattern, urls in islice(self.cut_patterns.items(), _PATTERNS_SHOWN):
            yield f"  {urls:>7,}  {pattern}"
        if (more := len(self.cut_patterns) - _PATTERNS_SHOWN) > 0:
            yield f"  and {more:,} more: see 'sitespider report skipped'."

    def caveat(self) -> str | None:
        """Return a warning to print with any result from an unfinished crawl."""
        if self.state == "finished":
            return None
        return (
            f"This crawl is incomplete ({self.state}, with {counted(self.counts.pending, 'URL')} "
            "pending), so the answer may be too."
        )

    def next_steps(self) -> Iterator[tuple[str, str]]:
        """Yield (command, purpose) for each command worth running, without the program's name."""
        counts, options = self.counts, self.info.options
        if self.suspicious_urls:
            yield "report suspicious", "the links that look planted, with their pages and lines"
        if self.needs_rendering and self.info.source == "url":
            yield f"crawl {shlex.quote(self.info.start_url)} --render", "run the pages' scripts"
        if self.state == "at its limit":
            yield "resume --more 1000", f"go on with the {counts.pending:,} pending"
        elif self.state not in ("finished", "running"):
            yield "resume", "go on from here"
        if self.info.source == "list":
            yield "report listed", "where each URL ends up"
        if self.has_previous:
            yield "diff", "what has changed since the last crawl of this site"
        if broken := counts.of("broken"):
            yield "report broken", f"{BROKEN.describe_count(broken)}, and the pages that link there"
        if unverified := counts.of("unverified"):
            yield (
                "report unverified",
                f"{UNVERIFIED.describe_count(unverified)} that may work in a browser",
            )
        if counts.of("skipped", reason="external") and self.state == "finished":
            flags = "--check all --no-offline" if options.offline else "--check all"
            yield f"resume {flags}", "also test outside links, images and scripts"
        if any(not internal for internal, _, _ in counts):
            yield "report domains", "the other sites that are linked to"
            if not self.suspicious_urls:
                yield "report suspicious", "look for planted or hijacked links"
        if options.bodies != "none":
            yield "search WORDS", "search the pages' text"
        yield "export html -o report.html", "one file to send to someone"


def summarise(crawl: Crawl) -> Summary:
    """Return a crawl's state and counts. This is fast, because it reads no page."""
    info, now = crawl.info(), crawl.db.now()
    workers = WorkerStore(crawl.db).all()
    alive = [worker for worker in workers if worker.is_alive(now)]
    state: State
    if not crawl.has_tasks():
        state = "finished"
    elif alive:
        state = "running"
    elif crawl.reached(info.options.max_pages):
        state = "at its limit"
    elif workers:  # A worker that stops cleanly removes its row.
        state = "interrupted"
    else:
        state = "failed" if info.problem else "paused"
    return Summary(crawl.db.name, info, crawl.counts(), state, alive)


def summarise_in_detail(crawl: Crawl) -> Summary:
    """Return the summary with its warnings, some of which need stored pages to be read."""
    summary = replace(summarise(crawl), needs_rendering=looks_like_spa(crawl))
    if summary.state == "running":  # The checks below would slow the crawl, and soon be stale.
        return summary
    if previous := Catalog.containing(crawl.db.location).previous(crawl):
        previous.close()
    has_external = not all(internal for internal, _, _ in summary.counts)
    suspicious = (
        cached_until_changed(crawl, "suspicious", _high_suspicious_urls) if has_external else ()
    )
    cut = PatternStore(crawl.db).cut_counts()
    return replace(
        summary,
        cut_patterns=cut,
        suspicious_urls=suspicious,
        has_previous=previous is not None,
        unvisited_routes=count_routes(crawl) if summary.info.options.render else 0,
    )


def _high_suspicious_urls(crawl: Crawl) -> list[str]:
    # Passing `high_findings` itself would import it even when its result is cached.
    return high_findings(crawl)


def list_crawls(catalog: Catalog) -> Iterator[Summary]:
    """Yield a summary of each crawl, the newest first. Files that are not crawls are skipped."""
    for location in catalog.locations():
        with suppress(CrawlError), closing(catalog.open(location)) as crawl:
            yield summarise(crawl)
