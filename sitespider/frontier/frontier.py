"""The event loop's side of the frontier: which held task goes next, and when to commit."""

import asyncio
import logging
import math
import os
from collections import OrderedDict, deque
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from time import monotonic
from typing import cast

from sitespider import limits
from sitespider.errors import CrawlError
from sitespider.frontier import outages
from sitespider.frontier.host import Host, Task
from sitespider.frontier.timers import Alarms
from sitespider.frontier.writer_client import WriterClient
from sitespider.ipc import results
from sitespider.ipc.messages import CommitBatch, CommitResult, FetchResult, HostLease, UserRequest
from sitespider.items import UrlRow
from sitespider.policy.addresses import AddressGuard
from sitespider.policy.concurrency import prefetch_limit
from sitespider.policy.robots import RobotsRules
from sitespider.policy.urls import origin_of
from sitespider.store.crawl import Crawl
from sitespider.store.graph import Node, ReferencePage
from sitespider.store.policy import load_policy
from sitespider.store.queue import Claim
from sitespider.store.workers import LEASE

logger = logging.getLogger("sitespider")

# The task whose callback is running. What it yields is committed with it.
_current_task: ContextVar[Task | None] = ContextVar("current_task", default=None)

_COMMIT_EVERY = 0.25
_POLL_EVERY = 0.03
# Numbers of visits: enough for a commit, and too many to be waiting for one.
_BATCH = 64
_BEHIND = 200
_COMMIT_BYTES = 8 * limits.MiB
_MOST_BYTES = 48 * limits.MiB
_RATE_SPAN = 5


class Frontier:
    """`wake` is called when there may be a task to take, and `stop` when the run must end."""

    def __init__(self, crawl: Crawl, since: str | None, agent: str, patience: float) -> None:
        self._opening = crawl.db.location, crawl.db.name, since, agent, os.getpid()
        self._writer = WriterClient()
        self._crawl = crawl
        self._record = info = crawl.info()
        self.policy = load_policy(crawl, info)
        start = origin_of(info.start_url)
        self.guard = AddressGuard(start, self.policy.site.listed, info.private_site)
        self.agent = agent
        self.counts = crawl.counts()
        self.rate = 0.0
        self.failure: CrawlError | None = None
        self.wake: Callable[[], None] = lambda: None
        self.stop: Callable[[str], None] = lambda reason: None
        # Whether a host's tasks must wait for work that has none, until `reconsider` is called.
        self.holds_back: Callable[[Host], bool] = lambda host: False
        self._patience = patience
        self._hosts: dict[str, Host] = {}
        self._ready: OrderedDict[Host, None] = OrderedDict()
        self._alarms = Alarms(self.reconsider)
        self._out: set[Task] = set()
        self._delivery = CommitBatch()
        self._unwritten_bytes = 0
        self._finished = self._written = 0
        self._history: deque[tuple[float, int]] = deque()
        self._due = asyncio.Event()
        self._writing: asyncio.Task[None] | None = None
        self._lease_until = math.inf
        self._starved = self._done = self._closing = self._is_signed_in = False

    def open(self) -> None:
        if self._writing is None and not self._closing:
            self._writing = asyncio.create_task(self._keep_writing())

    async def close(self, spider_state: str | None) -> None:
        """Commit what has been done, and give back the rest."""
        self._closing = True
        self._due.set()
        if self._writing:
            await self._writing
        self._alarms.cancel_all()
        problem = str(self.failure) if self.failure else None
        try:
            if self._is_signed_in:
                await self._writer.call("leave", problem, spider_state)
        except CrawlError as error:
            self.failure = self.failure or error
        self._writer.close()

    @property
    def is_done(self) -> bool:
        return self._done

    @property
    def out(self) -> list[Task]:
        """Tasks that were taken and have not come back."""
        return list(self._out)

    def host(self, origin: str) -> Host:
        if (host := self._hosts.get(origin)) is None:
            host = self._hosts[origin] = Host(origin, self.policy.site)
            self.tune(host)
        return host

    def tune(self, host: Host) -> None:
        options = self.policy.options
        host.site = self.policy.site
        host.own = host.site.owns(host.origin)
        host.needs_robots = options.robots
        asked = host.robots.delay if host.robots and options.robots else 0
        host.pace.delay = max(options.delay, asked)

    def take(self) -> Task | None:
        """The next task, from each ready host in turn."""
        now = monotonic()
        while self._ready and self.has_lease(now) and self._unwritten_bytes < _MOST_BYTES:
            host, _ = self._ready.popitem(last=False)
            if self.holds_back(host):
                continue
            if task := host.take(now):
                self._ready[host] = None
                self._out.add(task)
                task.phase = "fetching"
                return task
            self._alarms.set(host, host.next_at(now))
        self._starved = True
        return None

    def has_lease(self, now: float) -> bool:
        """Past its lease, a worker must assume that others have its connections."""
        return now < self._lease_until

    def reconsider(self, host: Host) -> None:
        """The host's wait is over, or work that has no task has taken or left some of it."""
        self._ready[host] = None
        if host.held and not host.pace.slots:
            self._due.set()
        self._wake_if_starved()

    def fetched(self, task: Task) -> None:
        """The task no longer needs its connection."""
        if task.phase == "fetching":
            task.phase = "fetched"
            task.host.release(task)
            self._ready[task.host] = None

    def put_back(self, task: Task) -> None:
        self.fetched(task)
        self._out.discard(task)
        task.phase = "queued"
        if task.claim.kind != "probe":
            task.host.put_back(task)
        self._ready[task.host] = None

    def begin_reading(self, task: Task, visit: FetchResult) -> None:
        """From here on, what is yielded in this context is committed with the task."""
        self.fetched(task)
        task.phase, task.visit = "reading", visit
        _current_task.set(task)

    def finish(self, task: Task) -> None:
        """Hand over the task's visit, to be committed."""
        if task not in self._out:
            return
        self._out.remove(task)
        task.phase = "done"
        visit, task.visit, task.request = task.visit, None, None
        if task.claim.kind == "probe":
            return
        assert visit
        host = task.host
        host.held -= 1
        host.has_cookies |= visit.sets_cookie
        if visit.unparsed or visit.page:
            host.probes.latest_page = task.claim.url
        visit.requests, visit.items = task.requests, task.items
        if self._finished - self._written > _BEHIND or self._unwritten_bytes > _COMMIT_BYTES:
            visit = results.prepared(visit)
        self._unwritten_bytes += self._delivery.add(visit)
        self._finished += 1
        # Large batches are cheaper, so wait for more unless a connection may soon stand idle.
        running_low = host.queued <= prefetch_limit(host.pace.slots, host.own) // 3
        may_get_more = host.has_more or visit.claim.internal or not self._out
        is_large = (
            len(self._delivery.packed_visits) >= _BATCH or self._unwritten_bytes > _COMMIT_BYTES
        )
        if is_large or (running_low and may_get_more):
            self._due.set()

    def add_row(self, row: UrlRow) -> None:
        if (task := self._reading_task()) and task.visit:
            task.visit.row = row
            if not task.has_output:
                self.finish(task)

    def add_request(self, request: UserRequest) -> None:
        if task := self._reading_task():
            task.requests.append(request)
        else:
            self._delivery.requests.append(request)
            self._done = False
            self._due.set()

    def add_item(self, item: str) -> None:
        task = self._reading_task()
        # Where no subclass yields anything, this is only what a pipeline has made of the row.
        if task is None or task.has_output:
            (task or self._delivery).items.append(item)

    async def look_up(self, url: str) -> Node | None:
        """A URL's row as it was last committed."""
        with suppress(CrawlError):  # The next commit meets it too, and ends the run.
            if self._is_signed_in:
                return cast(Node | None, await self._writer.call("look_up", url))
        return None

    async def reference_pages(self, claim: Claim) -> list[ReferencePage]:
        """Pages like this task's that have worked."""
        with suppress(CrawlError):
            return cast(list[ReferencePage], await self._writer.call("reference_pages", claim))
        return []

    def hold_up(self) -> str:
        if not self.has_lease(now := monotonic()):
            return "; waiting for the database"
        return outages.hold_up(self._hosts.values(), now)

    @staticmethod
    def _reading_task() -> Task | None:
        task = _current_task.get()
        return task if task and task.phase == "reading" else None

    def _wake_if_starved(self) -> None:
        if self._starved and not self._closing:
            self._starved = False
            self.wake()

    async def _keep_writing(self) -> None:
        loop = asyncio.get_running_loop()
        try:
            await self._writer.call("open", *self._opening)
            self._is_signed_in = True
            while True:
                last = self._closing
                self._due.clear()
                began, sent_bytes = monotonic(), self._unwritten_bytes
                delivery = self._next_delivery(began)
                receipt = await self._writer.call("exchange", delivery)
                self._unwritten_bytes -= sent_bytes
                self._written += len(delivery.packed_visits)
                self._lease_until = began + LEASE * 0.8
                self._accept(receipt)
                if last:
                    return
                waiting_for_others = receipt.workers > 1 and not self._out
                timer = loop.call_later(
                    _POLL_EVERY if waiting_for_others else _COMMIT_EVERY, self._due.set
                )
                await self._due.wait()
                timer.cancel()
        except CrawlError as error:
            self.fail(error)
        except Exception as error:
            logger.exception("The writer failed")
            self.fail(CrawlError(f"Cannot write the database ({error!r}): please report this."))

    def _next_delivery(self, now: float) -> CommitBatch:
        delivery, self._delivery = self._delivery, CommitBatch()
        self._history.append((now, self._finished))
        while now - self._history[0][0] > _RATE_SPAN:
            self._history.popleft()
        since, before = self._history[0]
        self.rate = delivery.rate = (self._finished - before) / max(now - since, 0.001)
        delivery.hosts = {origin: host.report(now) for origin, host in self._hosts.items()}
        delivery.fetching = [t.claim.url for t in self._out if t.phase == "fetching"][:20]
        delivery.private_site = self.guard.private_site
        delivery.wants_claims = not self._closing
        return delivery

    def _accept(self, receipt: CommitResult) -> None:
        now = monotonic()
        info, self.counts = receipt.info, receipt.counts
        if info.terms != self._record.terms:
            self._record, self.policy = info, load_policy(self._crawl, info)
        if info.private_site or self.guard.private_site is None:
            self.guard.private_site = info.private_site
        for notice in receipt.notices:
            logger.info("%s", notice, extra={"notice": True})
        for origin, host in list(self._hosts.items()):
            if receipt.lost_claims:
                host.drop_tasks(lambda task: True)
            elif receipt.withdrawn:
                host.drop_tasks(lambda task: task.claim.id in receipt.withdrawn)
            if origin not in receipt.grants:
                host.pace.slots = 0
                if not (host.held or host.active or (host.own and self.policy.follows_links)):
                    del self._hosts[origin]
        for origin, grant in receipt.grants.items():
            self._take_on(self.host(origin), grant, now)
        self._done = receipt.done and not self._delivery.requests
        if error := outages.reason_to_give_up(self._hosts.values(), now, self._patience):
            self.fail(error)
        if info.pause_asked:
            self.stop("paused")
        if self._done or any(host.next_at(now) < math.inf for host in self._ready):
            self._wake_if_starved()

    def _take_on(self, host: Host, grant: HostLease, now: float) -> None:
        if grant.robots is not None:
            host.learn_robots(RobotsRules(grant.robots, self.agent), now, grant.robots_age)
        self.tune(host)
        # Our own waits come back a little later than we reported them, which must not add up.
        if now + grant.wait > host.pace.ready_at + 0.2 or not host.pace.slots:
            host.pace.wait_until(now + grant.wait)
        host.pace.slots = grant.slots
        host.has_more = grant.has_more
        host.probes.first_page, host.cookie_url = grant.probe_url, grant.cookie_url
        host.session_url = grant.session_url
        host.add(grant.claims)
        self._ready[host] = None

    def fail(self, error: CrawlError) -> None:
        """End the run. The first error is the one that is reported."""
        if self.failure is None:
            self.failure = error
            self.stop("failed")
