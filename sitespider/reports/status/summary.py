"""A crawl in a few lines: its state, its counts, and what is worth a look."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Literal, get_args

from sitespider.errors import CrawlError
from sitespider.items import Result
from sitespider.policy.tokens import redact
from sitespider.reports.core.derived_tables import remembered
from sitespider.reports.core.listing import Entry, Several
from sitespider.reports.status.progress import Progress
from sitespider.reports.status.spa_detection import looks_like_shells
from sitespider.store.catalog import Catalog
from sitespider.store.crawl import Counts, Crawl, CrawlInfo
from sitespider.store.patterns import PatternStore
from sitespider.store.workers import Worker, WorkerStore
from sitespider.text import counted, timestamp

State = Literal["running", "finished", "at its limit", "paused", "failed", "interrupted"]

RESULTS: tuple[Result, ...] = get_args(Result)
CRAWL_COLUMNS = (
    "db", "site", "state", "started_at", "elapsed", "percent", "rate", "found", "fetched",
    *RESULTS, "workers", "fetching", "problem",
)  # fmt: skip
_PATTERNS_SHOWN = 20


@dataclass(frozen=True)
class Summary:
    name: str
    info: CrawlInfo
    counts: Counts
    state: State
    workers: list[Worker]
    # Only `sum_up` fills these in.
    cut: Mapping[str, int] = field(default_factory=dict)  # URLs, by pattern.
    planted: Sequence[str] = ()
    needs_rendering: bool = False
    has_earlier: bool = False

    @property
    def site(self) -> str:
        if self.info.source == "list":
            return f"a list that begins {self.info.start_url}"
        return self.info.options.folder or self.info.site_url or self.info.start_url

    @property
    def progress(self) -> Progress:
        elapsed = self.info.elapsed
        average = self.counts.fetched / elapsed if elapsed else 0
        rate = sum(worker.rate for worker in self.workers) if self.workers else average
        return Progress(self.counts, self.info.options.max_pages, rate, elapsed)

    def entry(self) -> Entry:
        progress = self.progress
        values = (
            self.name, self.site, self.state, timestamp(self.info.started_at),
            round(progress.elapsed, 1), progress.percent, round(progress.rate, 1), progress.found,
            progress.fetched, *map(self.counts.of, RESULTS), len(self.workers),
            Several(url for worker in self.workers for url in worker.fetching), self.info.problem,
        )  # fmt: skip
        return dict(zip(CRAWL_COLUMNS, values, strict=True))

    def lines(self) -> Iterator[str]:
        counts = self.counts
        yield f"{self.state.capitalize()}: {redact(self.site)}, stored in {self.name}"
        yield str(self.progress)
        yield ", ".join(f"{n:,} {result}" for result in RESULTS if (n := counts.of(result)))
        reasons = sorted({why for _, result, why in counts if result == "skipped"})
        if skipped := [f"{counts.of('skipped', reason=why):,} {why}" for why in reasons]:
            yield f"Skipped: {', '.join(skipped)}"
        if actions := counts.of("skipped", reason="action"):
            yield (
                f"Not requested: {counted(actions, 'link or form', 'links and forms')} that may "
                "change the site (see 'sitespider report skipped')."
            )
        yield from self._cut_lines()
        if self.info.start_nofollow:
            yield "The start page says nofollow, as staging sites do: the crawl went on anyway."
        if short := counts.of("ok", reason="truncated"):
            yield f"{counted(short, 'page')} truncated: 'sitespider show URL' says why."
        if self.needs_rendering:
            yield "The pages are empty until scripts fill them in: crawl with render=1 (--render)."
        if self.planted:
            yield (
                f"Suspicious: {counted(len(self.planted), 'link looks', 'links look')} planted or "
                f"hijacked, such as {self.planted[0]:.100} (see 'sitespider report suspicious')."
            )
        for worker in self.workers:
            place = f"process {worker.pid} on {worker.machine.partition('/')[0]}"
            yield f"Worker: {place}, {worker.rate:,.0f}/s"
            yield from (f"  fetching {url}" for url in worker.fetching[:8])

    def _cut_lines(self) -> Iterator[str]:
        if not self.cut:
            return
        yield (
            f"{counted(len(self.cut), 'URL pattern')} gave no new pages, and "
            f"{'was' if len(self.cut) == 1 else 'were'} cut. To fetch one, resume with "
            "--fetch-pattern PATTERN, or for all with --no-traps:"
        )
        for pattern, urls in islice(self.cut.items(), _PATTERNS_SHOWN):
            yield f"  {urls:>7,}  {pattern}"
        if (more := len(self.cut) - _PATTERNS_SHOWN) > 0:
            yield f"  and {more:,} more: see 'sitespider report skipped'."

    def caveat(self) -> str | None:
        if self.state == "finished":
            return None
        return (
            f"This crawl is incomplete ({self.state}, with {counted(self.counts.pending, 'URL')} "
            "pending), so the answer may be too."
        )

    def next_steps(self) -> Iterator[tuple[str, str]]:
        """The commands worth running, without the program's name, and what each gives."""
        counts, options = self.counts, self.info.options
        if self.planted:
            yield "report suspicious", "the links that look planted, with their pages and lines"
        if self.needs_rendering and self.info.source == "url":
            yield f"crawl {shlex.quote(self.info.start_url)} --render", "run the pages' scripts"
        if self.state == "at its limit":
            yield "resume --more 1000", f"go on with the {counts.pending:,} pending"
        elif self.state not in ("finished", "running"):
            yield "resume", "go on from here"
        if self.info.source == "list":
            yield "report listed", "where each URL ends up"
        if self.has_earlier:
            yield "diff", "what has changed since the last crawl of this site"
        if broken := counts.of("broken"):
            yield "report broken", f"{counted(broken, 'broken URL')}, and the pages that link there"
        if unverified := counts.of("unverified"):
            yield "report unverified", f"{counted(unverified, 'URL')} that turned us away"
        if counts.of("skipped", reason="external") and self.state == "finished":
            yield "resume --check all", "also test outside links, images and scripts"
        if any(not internal for internal, _, _ in counts):
            yield "report domains", "the other sites that are linked to"
            if not self.planted:
                yield "report suspicious", "look for planted or hijacked links"
        if options.bodies != "none":
            yield "search WORDS", "search the pages' text"
        yield "export html -o report.html", "one file to send to someone"


def summarise(crawl: Crawl) -> Summary:
    info, now = crawl.info(), crawl.db.now()
    workers = WorkerStore(crawl.db).all()
    living = [worker for worker in workers if worker.is_alive(now)]
    state: State
    if not crawl.has_tasks():
        state = "finished"
    elif living:
        state = "running"
    elif crawl.reached(info.options.max_pages):
        state = "at its limit"
    else:
        state = "interrupted" if workers else "failed" if info.problem else "paused"
    return Summary(crawl.db.name, info, crawl.counts(), state, living)


def sum_up(crawl: Crawl) -> Summary:
    """The summary that a person is shown, which takes a quick look at the pages too."""
    summary = replace(summarise(crawl), needs_rendering=looks_like_shells(crawl))
    if summary.state == "running":  # A look would slow it, and be out of date at once.
        return summary
    if earlier := Catalog.around(crawl.db.location).earlier(crawl):
        earlier.close()
    links_outward = not all(internal for internal, _, _ in summary.counts)
    planted = remembered(crawl, "planted", _planted) if links_outward else ()
    cut = PatternStore(crawl.db).cut_counts()
    return replace(summary, cut=cut, planted=planted, has_earlier=earlier is not None)


def _planted(crawl: Crawl) -> list[str]:
    from sitespider.reports.suspicious.prescreen import high_findings

    return high_findings(crawl)


def list_crawls(catalog: Catalog) -> Iterator[Summary]:
    """Newest first, passing over files that are not crawls."""
    for location in catalog.locations():
        with suppress(CrawlError), closing(catalog.open(location)) as crawl:
            yield summarise(crawl)
