"""One host: when its next task may be sent, and whether a failed one is retried."""

import logging
import math

from sitespider import limits
from sitespider.frontier.health import HealthCheck, TransientFailure
from sitespider.frontier.queue import HostQueue
from sitespider.frontier.robots import RobotsCache
from sitespider.frontier.task import Task
from sitespider.frontier.throttle import Throttle
from sitespider.ipc.messages import HostLease, HostReport
from sitespider.ipc.results import FetchResult
from sitespider.policy.admission import Policy
from sitespider.policy.concurrency import prefetch_limit
from sitespider.policy.tokens import redact
from sitespider.policy.urls import origin_of
from sitespider.policy.verdicts import FetchError
from sitespider.store.queue import Claim, StoredHost

logger = logging.getLogger(__name__)

# Seconds. This worker's own wait comes back from the writer a little later than it was reported.
_LEASE_LAG = 0.2


class Host:
    """Joins a host's queue, throttle, health check and robots.txt. Every time is passed in."""

    def __init__(self, origin: str, policy: Policy) -> None:
        self.origin = origin
        self.queue = HostQueue()
        self.throttle = Throttle(origin)
        self.health = HealthCheck(origin)
        self.robots = RobotsCache()
        self.stored = StoredHost()
        # Set when no more requests will be sent: each task ends with this error instead.
        self.refusal: FetchError | None = None
        self._has_cookies = False
        self._is_probing = False
        self._maintenance_url: str | None = None
        self.apply_policy(policy)

    @property
    def held(self) -> int:
        """How much work the host has here, counting requests that have no task."""
        return max(self.queue.held + self.throttle.waiters, self.throttle.active)

    @property
    def is_monitored(self) -> bool:
        """Whether it is waited for when it is down: it is the site's, and has served a page."""
        return self.is_site and self.health.first_page is not None

    def apply_policy(self, policy: Policy) -> None:
        """Follow the options, and any `Crawl-delay`. Call it again when either changes."""
        self.site = policy.site
        self.is_site = policy.site.owns(self.origin)
        self.robots.is_obeyed = policy.options.robots
        self.throttle.delay = max(policy.options.delay, self.robots.delay)

    def apply_lease(self, lease: HostLease, now: float) -> None:
        throttle = self.throttle
        if now + lease.wait > throttle.ready_at + _LEASE_LAG or not throttle.slots:
            throttle.wait_until(now + lease.wait)
        throttle.slots = lease.slots
        self.stored = lease.stored
        self.health.first_page = lease.stored.probe_url
        # The refused tasks have all ended, so the host is tried again for the new ones.
        if self.is_site and not self.held:
            self.refusal = None
        tasks = [Task(claim, self) for claim in lease.claims]
        self.queue.add(tasks)
        self.queue.has_more = lease.has_more
        self.queue.low_water_mark = prefetch_limit(lease.slots, self.is_site) // 3
        if logger.isEnabledFor(logging.DEBUG):
            for task in tasks:
                source = f", found on {redact(task.claim.found_on)}" if task.claim.found_on else ""
                logger.debug("Claimed %s at depth %s%s", task, task.claim.depth, source)

    def report(self, now: float) -> HostReport:
        """Give the state that the writer needs. News is reported once."""
        maintenance_url, self._maintenance_url = self._maintenance_url, None
        return HostReport(
            held=self.held,
            slots=max(self.throttle.slots, self.throttle.active),
            wait=self.throttle.ready_at - now,
            new_robots=self.robots.pop_unsaved(),
            maintenance_url=maintenance_url,
        )

    def has_free_connection(self, now: float) -> bool:
        """Nothing is sent beside a probe, or beside the request that waits for robots.txt."""
        active = self.throttle.active
        if self._is_probing or (active and self.robots.needs_fetching(now)):
            return False
        return active < self.throttle.limit

    def next_task_at(self, now: float) -> float:
        """When `acquire` will give a task, unless something else happens first."""
        queue, throttle = self.queue, self.throttle
        has_tasks = queue.prefetched or queue.next_retry
        if not has_tasks or throttle.waiters or not self.has_free_connection(now):
            return math.inf
        if not self.is_site and throttle.total_wait(now) > limits.EXTERNAL_WAIT:
            self.refusal = FetchError(
                "rate-limited", f"the host asks us to wait over {limits.EXTERNAL_WAIT} seconds"
            )
        if self.refusal:
            return now
        # While robots.txt is failing, other tasks would only ask for it again without a backoff.
        if queue.next_retry and (not queue.prefetched or self.robots.needs_fetching(now)):
            return max(throttle.ready_at, queue.next_retry_at)
        return throttle.ready_at

    def acquire(self, now: float) -> Task | None:
        """Take the next task and a connection for it, if the host is ready."""
        if self.next_task_at(now) > now:
            return None
        retry = self.queue.next_retry if self.refusal or self.queue.next_retry_at <= now else None
        if self.is_monitored and self.health.needs_probe(retry):
            task = self._start_probe(self.health.probe_url())
        elif self.stored.cookie_url and not self._has_cookies:
            # Cookies are secrets and are not stored, so each process asks for them again.
            task, self._has_cookies = self._start_probe(self.stored.cookie_url), True
        else:
            task = self.queue.pop(now)
        self.throttle.acquire(now)
        task.started_at = now
        return task

    def release(self, task: Task) -> None:
        """Give back the task's connection."""
        self.throttle.release()
        if task.is_probe:
            self._is_probing = False

    def record_result(self, result: FetchResult) -> None:
        """Note the end of a task that came from the queue."""
        self.queue.task_done()
        self._has_cookies |= result.sets_cookie
        if result.unparsed or result.page:
            self.health.latest_page = result.claim.url

    def record_response(
        self, task: Task, now: float, *, redirect: str | None = None, is_cached: bool = False
    ) -> None:
        """Note a response that needs no retry. `redirect` is the target of a temporary one."""
        # A site that is down often redirects every URL to one page that says so.
        if redirect and self.queue.is_retrying(redirect):
            if task.is_probe:
                self._maintenance_url = redirect
                self._mark_down(task, now)
            return
        if task.is_probe:
            if is_cached and self.health.reject_cached_probe():
                self._mark_down(task, now)
                return
            self._recover()
        self.throttle.speed_up()
        self.health.record_success(now)

    def record_failure(
        self, task: Task, failure: TransientFailure, now: float, *, retries: int
    ) -> bool:
        """Note a failed attempt, and return whether to retry the task."""
        self.health.record_failure(failure)
        is_rate_limited = failure.status == 429
        if is_rate_limited or failure.retry_after is not None:
            self.throttle.record_rate_limit(now, failure.retry_after)
        if task.is_probe:
            self.health.vary_probe()
            self._mark_down(task, now)
            return False
        # Another site's broken pages are no sign that it is struggling.
        if not task.failures and (self.is_site or failure.status in (429, 503)):
            self.throttle.slow_down(task.started_at, now, is_rate_limited=is_rate_limited)
        limit = retries if task.user_request else self._retry_limit(failure, retries)
        may_be_outage = self.is_monitored and not self.health.has_succeeded_since(task.failed_at)
        task.failures += 1
        task.failed_at = now
        task.is_on_last_try = task.failures >= limit
        return task.failures <= limit or may_be_outage

    def _retry_limit(self, failure: TransientFailure, retries: int) -> int:
        if failure.reason in ("timeout", "tls"):
            return min(retries, 1) if self.is_monitored else 0
        # Giving up on a further host before its first page would lose that part of the site.
        is_unvisited = not self.is_monitored and self.origin != origin_of(self.site.start)
        may_lose_host = is_unvisited and failure.reason in ("robots", "protocol", "refused")
        if retries and self.is_site and (failure.status == 429 or may_lose_host):
            return 2 * retries + 1
        return retries

    def _start_probe(self, url: str) -> Task:
        self._is_probing = True
        return Task(Claim(0, url, "probe"), self)

    def _mark_down(self, probe: Task, now: float) -> None:
        self.throttle.wait_until(self.health.mark_down(probe.started_at, now))

    def _recover(self) -> None:
        logger.debug("Health check of %s passed", self.origin)
        failure = self.health.last_failure
        self.throttle.recover(was_rate_limited=failure is not None and failure.status == 429)
        if self.health.down_since is not None:
            self.queue.reset_failures()
