"""Leasing connections and tasks to one worker, so that limits hold for all workers together."""

import math
from collections.abc import Mapping

from sitespider.ipc.messages import HostLease, HostReport
from sitespider.policy.admission import Policy
from sitespider.policy.concurrency import connection_limit, prefetch_limit
from sitespider.policy.robots import RobotsRules
from sitespider.store.database import Database
from sitespider.store.queue import HostTasks, QueueStore, StoredHost
from sitespider.store.workers import WorkerStore

_HOSTS_AT_ONCE = 400


class Claimer:
    """Claims tasks for the worker with this id. `agent` is its name in robots.txt."""

    def __init__(self, db: Database, worker: int, agent: str) -> None:
        self._worker = worker
        self._queue = QueueStore(db)
        self._workers = WorkerStore(db)
        self._agent = agent
        self._saved_slots: dict[str, int] | None = None
        # For each leased host, when the robots.txt that this worker has was fetched.
        self._robots_at: dict[str, float] = {}

    def save_reports(self, reports: Mapping[str, HostReport], policy: Policy, now: float) -> None:
        """Store each host's new robots.txt and its wait, for other workers and later runs."""
        for origin, report in reports.items():
            if report.new_robots is not None:
                self._queue.save_host(origin, robots=report.new_robots, robots_at=now)
                self._cache_robots(policy, origin, report.new_robots, now)
            if report.wait > 0:
                ready_at = max(self._queue.host(origin).ready_at, now + report.wait)
                self._queue.save_host(origin, ready_at=ready_at)

    def claim(
        self,
        reports: Mapping[str, HostReport],
        policy: Policy,
        budget: int | None,
        workers: int,
        now: float,
    ) -> dict[str, HostLease]:
        """Renew this worker's leases and add new ones. `budget` is what max_pages leaves."""
        groups = self._unclaimed_groups(policy, budget)
        held = {origin: report.held for origin, report in reports.items() if report.held}
        origins = dict.fromkeys(held)
        for _, origin in groups:
            if len(origins) < _HOSTS_AT_ONCE or policy.site.owns(origin):
                origins[origin] = None
        leases = self._lease_connections(list(origins), reports, policy, workers, now)

        # Tasks outside max_pages sort first, so that a host's sitemaps do not wait for its pages.
        for group in sorted(groups):
            lease = leases.get(group.origin)
            if lease is None or not lease.slots:
                continue
            room = prefetch_limit(lease.slots, policy.site.owns(group.origin))
            room -= held.get(group.origin, 0) + len(lease.claims)
            if group.counted and budget is not None:
                room = min(room, budget)
            claims = self._queue.peek(group, room) if room > 0 else []
            lease.claims += claims
            lease.has_more |= len(claims) >= room
            if group.counted and budget is not None:
                budget -= len(claims)
        ids = [claim.id for lease in leases.values() for claim in lease.claims]
        self._queue.assign(ids, self._worker)

        leases = {o: lease for o, lease in leases.items() if lease.claims or o in held}
        self._robots_at = {o: at for o, at in self._robots_at.items() if o in leases}
        self._save_slots(leases, reports)
        return leases

    def _unclaimed_groups(self, policy: Policy, budget: int | None) -> list[HostTasks]:
        groups = self._queue.unclaimed(counted=False, limit=_HOSTS_AT_ONCE)
        if budget is None or budget > 0:
            groups = self._queue.unclaimed(counted=True, limit=_HOSTS_AT_ONCE) + groups
        # Until the start URL has led to a page, nobody can say which other hosts may be asked.
        if not policy.site.is_home_known and (start := self._queue.start_origin()):
            return [group for group in groups if group.origin == start]
        return groups

    def _lease_connections(
        self,
        origins: list[str],
        reports: Mapping[str, HostReport],
        policy: Policy,
        workers: int,
        now: float,
    ) -> dict[str, HostLease]:
        taken = self._workers.slots_of_others(self._worker) if workers > 1 else {}
        hosts = self._queue.hosts(origins)
        leases = {}
        for origin in origins:
            stored = hosts.get(origin, StoredHost())
            lease = leases[origin] = HostLease(wait=stored.ready_at - now, stored=stored)
            if stored.robots_at and (
                origin not in reports or abs(stored.robots_at - self._robots_at.get(origin, 0)) > 1
            ):
                lease.robots, lease.robots_age = self._queue.robots(origin), now - stored.robots_at
                self._cache_robots(policy, origin, lease.robots or "", stored.robots_at)
            limit = connection_limit(policy, origin)
            free = limit - taken.get(origin, 0)
            if _can_be_shared(policy, origin):
                lease.slots = max(0, min(free, math.ceil(limit / workers)))
            elif free == limit:
                lease.slots = limit
        return leases

    def _cache_robots(self, policy: Policy, origin: str, text: str, fetched_at: float) -> None:
        self._robots_at[origin] = fetched_at
        known = policy.robots.get(origin)
        if policy.site.owns(origin) and policy.follows_links and not (known and known.text == text):
            policy.robots[origin] = RobotsRules(text, self._agent)

    def _save_slots(
        self, leases: Mapping[str, HostLease], reports: Mapping[str, HostReport]
    ) -> None:
        # Connections that this worker gives up stay its own until it reports that they are idle.
        slots = {
            origin: max(lease.slots, reports[origin].slots if origin in reports else 0)
            for origin, lease in leases.items()
        }
        if slots != self._saved_slots:
            self._workers.save_leases(self._worker, slots)
            self._saved_slots = slots


def _can_be_shared(policy: Policy, origin: str) -> bool:
    """Whether several workers may use the host: not with a delay, or before robots.txt is read."""
    if policy.options.delay or not policy.site.owns(origin):
        return False
    rules = policy.robots.get(origin)
    return not policy.options.robots or (rules is not None and not rules.delay)
