"""The frontier: it hands claimed tasks to Scrapy's scheduler, and takes their results."""

import asyncio
import logging
import math
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from time import monotonic

from sitespider.errors import CrawlError
from sitespider.frontier import outages
from sitespider.frontier.budget import ByteBudget
from sitespider.frontier.committer import Committer
from sitespider.frontier.host import Host
from sitespider.frontier.task import Phase, Task
from sitespider.frontier.timers import HostTimers
from sitespider.frontier.writer_client import WriterClient
from sitespider.ipc.messages import CommitBatch, CommitResult, HostLease
from sitespider.ipc.results import FetchResult, UserRequest
from sitespider.items import UrlRow
from sitespider.limits import MiB
from sitespider.policy.addresses import AddressGuard
from sitespider.policy.robots import RobotsRules
from sitespider.policy.urls import origin_of
from sitespider.store.crawl import Crawl
from sitespider.store.graph import Node
from sitespider.store.policy import load_policy
from sitespider.store.queue import Claim
from sitespider.store.responses import ReferencePage

logger = logging.getLogger(__name__)

# The task whose response the current asyncio task is scraping.
_scraping: ContextVar[Task | None] = ContextVar("scraping", default=None)

_URLS_IN_STATUS = 20
# What a full sitemap's URLs take once they are read, however small its file.
_SITEMAP_BYTES = 6 * MiB


class Frontier:
    """Moves each task through its phases: `take`, `release`, `begin_scrape` and `finish`."""

    def __init__(
        self,
        crawl: Crawl,
        writer: WriterClient,
        *,
        agent: str,
        outage_wait: float,
        clock: Callable[[], float] = monotonic,
    ) -> None:
        self._crawl = crawl
        self._info = info = crawl.info()
        self.policy = load_policy(crawl, info)
        start = origin_of(info.start_url)
        self.guard = AddressGuard(start, self.policy.site.listed, info.private_site)
        self.agent = agent
        self.counts = crawl.counts()
        self._pending = self.counts.pending
        self.failure: CrawlError | None = None
        self.is_done = False

        # Called when `take` may have a task again, and when the run must end, with the reason.
        self.on_ready: Callable[[], None] = lambda: None
        self.on_stop: Callable[[str], None] = lambda reason: None
        # Lets a component pause a host's tasks, until it calls `mark_ready`.
        self.is_paused: Callable[[Host], bool] = lambda host: False

        self._writer = writer
        self.budget = ByteBudget()
        self._committer = Committer(
            writer,
            self.budget,
            clock,
            before_commit=self._add_state,
            after_commit=self._apply_commit,
            on_error=self.fail,
        )
        self.clock = clock
        self._outage_wait = outage_wait
        self._hosts: dict[str, Host] = {}
        # Hosts that may have a task to give, in round-robin order.
        self._ready: OrderedDict[Host, None] = OrderedDict()
        self._timers = HostTimers(self.mark_ready)
        self._in_flight: set[Task] = set()
        self._is_starved = False
        self._is_holding = False
        self._session_stored = asyncio.Event()

    def open(self) -> None:
        """Begin claiming tasks. Later calls do nothing."""
        self._committer.start()

    async def close(self, spider_state: str | None) -> None:
        """Commit the finished tasks, and release the rest."""
        await self._committer.close()
        self._timers.cancel_all()
        try:
            await self._writer.close(str(self.failure) if self.failure else None, spider_state)
        except CrawlError as error:
            self.failure = self.failure or error

    def fail(self, error: CrawlError) -> None:
        """End the run. The first error is the one that is reported."""
        if self.failure is None:
            self.failure = error
            self._session_stored.set()
            self.on_stop("failed")

    async def begin_session(self) -> None:
        """Apply the rules for a session, and return once no task that they forbid can be sent."""
        self._committer.batch.begins_session = True
        if self._committer.has_started:
            self._committer.commit_soon()
            await self._session_stored.wait()
        else:
            self.policy.has_session = True

    @contextmanager
    def holding_tasks(self) -> Iterator[None]:
        """Give no task meanwhile, as during a login."""
        self._is_holding = True
        try:
            yield
        finally:
            self._is_holding = False
            self._notify_ready()

    @property
    def is_giving_tasks(self) -> bool:
        return self._committer.has_started and not self._is_holding

    @property
    def scraping(self) -> Task | None:
        """The task whose response the current asyncio task is scraping."""
        task = _scraping.get()
        return task if task and task.result else None

    @property
    def in_flight(self) -> list[Task]:
        """Tasks that have been taken, and neither finished nor put back."""
        return list(self._in_flight)

    @property
    def waiting(self) -> int:
        """Rows that were pending at the latest commit, and have not been taken."""
        return max(self._pending - len(self._in_flight), 0)

    @property
    def rate(self) -> float:
        return self._committer.rate

    def is_heartbeat_fresh(self, now: float) -> bool:
        return self._committer.is_heartbeat_fresh(now)

    def describe_wait(self) -> str:
        """Say what the crawl is waiting for, if anything, as the end of a progress line."""
        now = self.clock()
        if not self.is_heartbeat_fresh(now):
            return "; waiting for the database"
        return outages.describe_wait(self._hosts.values(), now)

    def host(self, origin: str) -> Host:
        if (host := self._hosts.get(origin)) is None:
            host = self._hosts[origin] = Host(origin, self.policy)
        return host

    def mark_ready(self, host: Host) -> None:
        """Look at the host again: its delay has ended, or a browser request has come or gone."""
        self._ready[host] = None
        if host.held and not host.throttle.slots:
            self._committer.commit_soon()  # For a lease of connections.
        self._notify_ready()

    def take(self) -> Task | None:
        """Give the next task, from each ready host in turn. It holds one of its connections."""
        now, committer = self.clock(), self._committer
        while (
            self._ready
            and not self._is_holding
            and committer.is_heartbeat_fresh(now)
            and not self.budget.is_full
        ):
            host, _ = self._ready.popitem(last=False)
            if self.is_paused(host):
                continue
            if task := host.acquire(now):
                self._ready[host] = None
                self._in_flight.add(task)
                task.move_to(Phase.DOWNLOADING)
                logger.debug("Requesting %s", task)
                return task
            self._timers.set(host, host.next_task_at(now), now)
        self._is_starved = True
        return None

    def release(self, task: Task) -> None:
        """Free the task's connection, if it still holds one."""
        if task.phase is Phase.DOWNLOADING:
            task.move_to(Phase.DOWNLOADED)
            task.host.release(task)
            self._ready[task.host] = None

    def hold(self, task: Task, size: int) -> None:
        """Count a response of this size against the budget, in place of the task's last one."""
        if not task.awaits_response:
            return  # It answers a user's copy of the task's request.
        self._drop_response(task)
        task.held_bytes = size + (_SITEMAP_BYTES if task.claim.kind == "sitemap" else 0)
        self.budget.add(task.held_bytes)

    def put_back(self, task: Task) -> None:
        """Queue the task for another attempt."""
        self.release(task)
        self._in_flight.remove(task)
        self._drop_response(task)
        task.move_to(Phase.QUEUED)
        if not task.is_probe:
            task.host.queue.put_back(task)
        self._ready[task.host] = None

    def begin_scrape(self, task: Task, result: FetchResult) -> None:
        """Give the task its result. What this asyncio task yields from now on is added to it."""
        self.release(task)
        task.move_to(Phase.SCRAPING)
        task.result = result
        _scraping.set(task)

    def finish(self, task: Task) -> None:
        """Hand the task's result to the committer."""
        self._in_flight.remove(task)
        self._drop_response(task)
        task.move_to(Phase.DONE)
        result, task.result, task.next_request = task.result, None, None
        assert result
        if logger.isEnabledFor(logging.DEBUG):
            logger.debug("Finished %s: %s", task, result.describe())
        if task.is_probe:
            return
        self._pending -= 1
        host = task.host
        host.record_result(result)
        self._committer.add(result)
        # Large batches are cheaper, so commit early only if a connection may soon stand idle.
        may_idle = host.queue.is_low and (
            host.queue.has_more or task.claim.internal or not self._in_flight
        )
        if may_idle or any(request.priority > 0 for request in result.requests):
            self._committer.commit_soon()

    def add_row(self, row: UrlRow) -> None:
        """Store the row as the pipelines left it."""
        if (task := self.scraping) and task.result:
            task.result.row = row

    def add_item(self, item: str) -> None:
        task = _scraping.get()
        if not (task and task.result):
            self._committer.batch.items.append(item)
        elif task.calls_user:  # Otherwise, it is only what a pipeline has made of the row.
            task.result.items.append(item)

    def add_request(self, request: UserRequest) -> None:
        if (task := self.scraping) and task.result:
            task.result.requests.append(request)
        else:
            self._committer.batch.requests.append(request)
            self.is_done = False
            self._committer.commit_soon()

    def refetch(self, row_ids: Iterable[int]) -> None:
        """Discard the stored responses of these rows, and queue the rows again."""
        self._committer.batch.refetch += row_ids
        self.is_done = False
        self._committer.commit_soon()

    async def look_up(self, url: str) -> Node | None:
        """Read a URL's row as it was last committed."""
        with suppress(CrawlError):  # The next commit meets the error too, and ends the run.
            return await self._writer.look_up(url)
        return None

    async def reference_pages(self, claim: Claim) -> list[ReferencePage]:
        """Find pages that have worked, and are like the claim's."""
        with suppress(CrawlError):
            return await self._writer.reference_pages(claim)
        return []

    def _drop_response(self, task: Task) -> None:
        self.budget.remove(task.held_bytes)
        task.held_bytes = 0

    def _notify_ready(self) -> None:
        if self._is_starved and not self._committer.is_closing:
            self._is_starved = False
            self.on_ready()

    def _add_state(self, batch: CommitBatch) -> None:
        now = self.clock()
        batch.hosts = {origin: host.report(now) for origin, host in self._hosts.items()}
        downloading = [task for task in self._in_flight if task.phase is Phase.DOWNLOADING]
        batch.fetching = [task.claim.url for task in downloading[:_URLS_IN_STATUS]]
        batch.private_site = self.guard.private_site

    def _apply_commit(self, commit: CommitResult) -> None:
        now, info = self.clock(), commit.info
        self.counts, self._pending = commit.counts, commit.counts.pending
        if info.policy_inputs != self._info.policy_inputs:
            self._info, self.policy = info, load_policy(self._crawl, info)
        if info.private_site or self.guard.private_site is None:
            self.guard.private_site = info.private_site
        self._drop_unleased(commit)
        if info.has_session:
            self._session_stored.set()
        for origin, lease in commit.leases.items():
            self._apply_lease(self.host(origin), lease, now)
        unsent = self._committer.batch
        self.is_done = commit.is_done and not (unsent.requests or unsent.refetch)

        if error := outages.outage_error(self._hosts.values(), now, self._outage_wait):
            self.fail(error)
        if info.pause_asked:
            self.on_stop("paused")
        if self.is_done or any(host.next_task_at(now) < math.inf for host in self._ready):
            self._notify_ready()
        # Other workers may be finding tasks for this one.
        self._committer.is_polling = commit.workers > 1 and not self._in_flight

    def _drop_unleased(self, commit: CommitResult) -> None:
        """Forget the tasks and the connections that this worker no longer holds."""
        for origin, host in list(self._hosts.items()):
            if commit.lost_claims:
                host.queue.drop(lambda task: True)
            elif commit.withdrawn:
                host.queue.drop(lambda task: task.claim.id in commit.withdrawn)
            if origin not in commit.leases:
                host.throttle.slots = 0
                # A host of the site keeps its throttle and its health, as more links may follow.
                if not (host.held or (host.is_site and self.policy.follows_links)):
                    del self._hosts[origin]

    def _apply_lease(self, host: Host, lease: HostLease, now: float) -> None:
        if lease.robots is not None:
            host.robots.set_stored(RobotsRules(lease.robots, self.agent), now - lease.robots_age)
        host.apply_policy(self.policy)
        host.apply_lease(lease, now)
        self._ready[host] = None
