"""One host: the tasks held for it, their retries, and whether it is up."""

import heapq
import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from sitespider import limits
from sitespider.frontier.health import Probes
from sitespider.frontier.throttle import Throttle
from sitespider.ipc.messages import FetchResult, HostReport, UserRequest
from sitespider.items import Reason
from sitespider.policy.robots import RobotsRules
from sitespider.policy.scope import Site
from sitespider.policy.urls import origin_of
from sitespider.policy.verdicts import FetchError
from sitespider.store.queue import Claim

_ROBOTS_LIFE = 24 * 3600
_FIRST_WAIT = 0.5
_LONGEST_WAIT = 4
# This many failures in a row may be an outage.
_STREAK = 6


@dataclass(slots=True, eq=False)
class Task:
    claim: Claim
    host: "Host"
    phase: Literal["queued", "fetching", "fetched", "reading", "done"] = "queued"
    started_at: float = 0
    # Those that count against it. An outage's are forgiven.
    failures: int = 0
    retry_wait: float = 0
    failed_at: float = -math.inf
    on_last_try: bool = False
    # The request to send next, once a retry or a middleware has made one.
    request: object = None
    # The request as a subclass made it, and whether any code of a subclass is to read the answer.
    own_request: object = None
    has_output: bool = False
    visit: FetchResult | None = None
    requests: list[UserRequest] = field(default_factory=list)
    items: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class TransientFailure:
    reason: Reason
    status: int | None = None
    retry_after: float | None = None

    def __str__(self) -> str:
        return f"HTTP {self.status}" if self.status else self.reason


class Host:
    def __init__(self, origin: str, site: Site) -> None:
        self.origin = origin
        self.site = site
        self.own = False
        self.pace = Throttle()
        self.held = 0
        self.active = 0
        self.has_more = False
        self.probes = Probes()
        # A page that gave the crawl a cookie, and whether this process has had one yet.
        self.cookie_url: str | None = None
        self.has_cookies = False
        # A page that offered to log out.
        self.session_url: str | None = None
        # Rows whose answers have proved to be a barrier's, and are to be fetched again.
        self.misled: list[int] = []
        self.needs_robots = True
        self.robots: RobotsRules | None = None
        self.robots_until = -math.inf
        # Set when no more requests will be sent: each task ends with this instead.
        self.refusal: FetchError | None = None
        self.down_since: float | None = None
        self.trouble: TransientFailure | None = None
        self._queue: deque[Task] = deque()
        self._retries: list[tuple[float, int, Task]] = []
        self._new_robots: str | None = None
        self._answered_at = -math.inf
        self._streak = 0
        self._failing_since = math.inf
        self._stand_in: str | None = None
        self._probing = False

    @property
    def queued(self) -> int:
        return len(self._queue)

    @property
    def is_watched(self) -> bool:
        """A host of the site that has served a page is waited for, not called broken."""
        return self.own and self.probes.first_page is not None

    def add(self, claims: list[Claim]) -> None:
        if self.own and not self.held:  # More of the site deserves another try.
            self.refusal = None
        self.held += len(claims)
        self._queue.extend(Task(claim, self) for claim in claims)

    def put_back(self, task: Task) -> None:
        if task.failed_at >= task.started_at:
            task.retry_wait = min(2 * task.retry_wait or _FIRST_WAIT, _LONGEST_WAIT)
            heapq.heappush(self._retries, (task.failed_at + task.retry_wait, id(task), task))
        else:
            self._queue.appendleft(task)

    def drop_tasks(self, is_dropped: Callable[[Task], bool]) -> None:
        """Of those that are not in flight."""
        before = len(self._queue) + len(self._retries)
        self._queue = deque(task for task in self._queue if not is_dropped(task))
        self._retries = sorted(retry for retry in self._retries if not is_dropped(retry[2]))
        self.held -= before - len(self._queue) - len(self._retries)

    def take(self, now: float) -> Task | None:
        """The next task, if the host is ready for it."""
        if self.next_at(now) > now:
            return None
        retry = self._retries and (self.refusal or self._retries[0][0] <= now)
        if self.is_watched and (self._streak >= _STREAK or (retry and self._is_in_doubt())):
            task = self._probe(self.probes.url())
        elif self.cookie_url and not self.has_cookies:  # Cookies are secrets, so none is stored.
            task, self.has_cookies = self._probe(self.cookie_url), True
        else:
            task = heapq.heappop(self._retries)[2] if retry else self._queue.popleft()
        if not self.refusal:
            self.pace.start(now)
        self.active += 1
        task.started_at = now
        return task

    def next_at(self, now: float) -> float:
        """When `take` will have a task, unless something else happens first."""
        if not (self.has_connection(now) and (self._queue or self._retries)):
            return math.inf
        if (
            not self.own
            and self.pace.ready_at - min(now, self._failing_since) > limits.OUTSIDE_WAIT
        ):
            self.refusal = FetchError(
                "rate-limited", f"the host asks us to wait over {limits.OUTSIDE_WAIT} seconds"
            )
        if self.refusal:
            return now
        if self._retries and (self._is_new(now) or not self._queue):
            return max(self.pace.ready_at, self._retries[0][0])
        return self.pace.ready_at

    def has_connection(self, now: float) -> bool:
        most = min(self.pace.connections, 1 if self._is_new(now) else math.inf)
        return self.active < most and not self._probing

    def _is_new(self, now: float) -> bool:
        return self.needs_robots and now >= self.robots_until

    def _is_in_doubt(self) -> bool:
        """A last try only counts if the host has answered something since the one before."""
        task = self._retries[0][2]
        return task.on_last_try and self._answered_at < task.failed_at

    def _probe(self, url: str) -> Task:
        self._probing = True
        return Task(Claim(0, url, "probe"), self)

    def release(self, task: Task) -> None:
        self.active -= 1
        if task.claim.kind == "probe":
            self._probing = False

    def answered(self, task: Task, now: float, detour: str | None, from_cache: bool) -> None:
        """Take note of a reply that is no trouble. `detour` is where it redirects for now."""
        is_probe = task.claim.kind == "probe"
        # A site that is down often sends every URL to one page that says so.
        is_sent_to_trouble = detour and any(t.claim.url == detour for _, _, t in self._retries)
        if is_probe and is_sent_to_trouble:
            self._stand_in = detour
            self._miss_probe(task, now)
        elif is_probe and self.probes.is_fooled(from_cache):
            self._miss_probe(task, now)
        elif not is_sent_to_trouble:
            self._prove_well(task, now)

    def _prove_well(self, task: Task, now: float) -> None:
        if task.claim.kind == "probe":
            self.pace.recover(self.trouble is not None and self.trouble.status == 429)
            if self.down_since is not None:
                for _, _, waiting in self._retries:
                    waiting.failures, waiting.on_last_try = 0, False
        self.pace.speed_up()
        self._answered_at = now
        self._streak = 0
        self._failing_since = math.inf
        self.down_since = None

    def failed(self, task: Task, trouble: TransientFailure, retries: int, now: float) -> bool:
        """Take note of trouble, and say whether to try the task again."""
        self.trouble = trouble
        self._streak += 1
        if trouble.retry_after is not None:
            self.pace.wait_until(now + trouble.retry_after)
        if trouble.retry_after is not None or trouble.status == 429:
            self._failing_since = min(self._failing_since, now)
        if task.claim.kind == "probe":
            self.probes.failed()
            self._miss_probe(task, now)
            return False
        # Another site's broken pages are no sign that it is struggling.
        if not task.failures and (self.own or trouble.status in (429, 503)):
            self.pace.slow_down(task.started_at, now, trouble.status == 429)
        allowed = self._retries_for(trouble, retries)
        confirmed = not self.is_watched or self._answered_at > task.failed_at
        task.failures += 1
        task.failed_at = now
        task.on_last_try = task.failures >= allowed
        return task.failures <= allowed or not confirmed

    def _miss_probe(self, task: Task, now: float) -> None:
        self.down_since = self.down_since or task.started_at
        self._streak = max(self._streak, _STREAK)
        self.pace.wait_until(now + min(_FIRST_WAIT + (now - self.down_since) / 4, 10))

    def _retries_for(self, trouble: TransientFailure, retries: int) -> int:
        if trouble.reason in ("timeout", "tls"):
            return min(retries, int(self.is_watched))
        # Giving up on a further host before its first page would lose that part of the site.
        is_further = not self.is_watched and self.origin != origin_of(self.site.start)
        is_at_stake = is_further and trouble.reason in ("robots", "protocol", "refused")
        deserves_more = self.own and (trouble.status == 429 or is_at_stake)
        return 2 * retries + 1 if retries and deserves_more else retries

    def learn_robots(self, rules: RobotsRules, now: float, age: float | None = None) -> None:
        """Take rules that were just fetched or, with their `age`, ones that were stored."""
        self.robots = rules
        self.robots_until = now + _ROBOTS_LIFE - (age or 0)
        if age is None:
            self._new_robots = rules.text

    def report(self, now: float) -> HostReport:
        robots, self._new_robots = self._new_robots, None
        stand_in, self._stand_in = self._stand_in, None
        slots = max(self.pace.slots, self.active)
        misled, self.misled = self.misled, []
        return HostReport(self.held, slots, self.pace.ready_at - now, robots, stand_in, misled)
