"""Sharing out tasks and connections, so that limits hold for all workers together."""

import math
from collections.abc import Mapping

from sitespider.ipc.messages import HostLease, HostReport
from sitespider.policy.admission import Policy
from sitespider.policy.concurrency import connection_limit, prefetch_limit
from sitespider.policy.robots import RobotsRules
from sitespider.store.queue import QueueStore, StoredHost
from sitespider.store.workers import WorkerStore

_HOSTS_AT_ONCE = 400


class Claimer:
    def __init__(self, queue: QueueStore, workers: WorkerStore, worker: int, agent: str) -> None:
        self.worker = worker
        self._queue = queue
        self._workers = workers
        self._agent = agent
        self._leases: dict[str, int] = {}
        # For the hosts in hand: when the robots.txt that this worker has was fetched.
        self._robots_at: dict[str, float] = {}

    def forget(self) -> None:
        """The last transaction was undone."""
        self._leases = {"": 0}
        self._robots_at.clear()

    def save_reports(self, reports: Mapping[str, HostReport], policy: Policy, now: float) -> None:
        for origin, report in reports.items():
            if report.new_robots is not None:
                self._queue.save_host(origin, robots=report.new_robots, robots_at=now)
                self._learn_robots(policy, origin, report.new_robots, now)
            if report.wait > 0:
                stored = self._queue.hosts([origin]).get(origin, StoredHost())
                self._queue.save_host(origin, ready_at=max(stored.ready_at, now + report.wait))

    def claim(
        self,
        reports: Mapping[str, HostReport],
        policy: Policy,
        budget: int | None,
        workers: int,
        now: float,
    ) -> dict[str, HostLease]:
        """Top up the hosts in hand and take on new ones. `budget` is what max_pages leaves."""
        lanes = self._queue.open_lanes(0, _HOSTS_AT_ONCE)
        if budget is None or budget > 0:
            lanes = self._queue.open_lanes(1, _HOSTS_AT_ONCE) + lanes
        # Until the site is found, nobody can say which other hosts may be asked.
        if not policy.site.has_landed and (first := self._queue.start_origin()):
            lanes = [lane for lane in lanes if lane[1] == first]
        held = {origin: report.held for origin, report in reports.items() if report.held}
        origins = dict.fromkeys(held)
        for _, origin in lanes:
            if len(origins) < _HOSTS_AT_ONCE or policy.site.owns(origin):
                origins[origin] = None
        grants = self._share(list(origins), reports, policy, workers, now)

        # A host's few uncounted tasks, its sitemaps among them, must not wait behind its pages.
        for lane in sorted(lanes):
            counted, origin = lane
            if (grant := grants.get(origin)) is None or not grant.slots:
                continue
            room = prefetch_limit(grant.slots, policy.site.owns(origin)) - held.get(origin, 0)
            room -= len(grant.claims)
            if counted and budget is not None:
                room = min(room, budget)
            claims = self._queue.peek(lane, room) if room > 0 else []
            grant.claims += claims
            grant.has_more |= len(claims) >= room
            if counted and budget is not None:
                budget -= len(claims)
        self._queue.assign([c.id for grant in grants.values() for c in grant.claims], self.worker)

        grants = {o: grant for o, grant in grants.items() if grant.claims or o in held}
        self._robots_at = {o: at for o, at in self._robots_at.items() if o in grants}
        self._hold(grants, reports)
        return grants

    def _share(
        self,
        origins: list[str],
        reports: Mapping[str, HostReport],
        policy: Policy,
        workers: int,
        now: float,
    ) -> dict[str, HostLease]:
        taken = self._workers.slots_of_others(self.worker) if workers > 1 else {}
        hosts = self._queue.hosts(origins)
        grants = {}
        for origin in origins:
            stored = hosts.get(origin, StoredHost())
            grant = grants[origin] = HostLease(0, wait=stored.ready_at - now)
            grant.probe_url, grant.cookie_url = stored.probe_url, stored.cookie_url
            grant.session_url = stored.session_url
            if stored.robots_at and (
                origin not in reports or abs(stored.robots_at - self._robots_at.get(origin, 0)) > 1
            ):
                grant.robots, grant.robots_age = self._queue.robots(origin), now - stored.robots_at
                self._learn_robots(policy, origin, grant.robots or "", stored.robots_at)
            limit = connection_limit(policy, origin)
            free = limit - taken.get(origin, 0)
            if self._can_be_shared(policy, origin):
                grant.slots = max(0, min(free, math.ceil(limit / workers)))
            elif free == limit:
                grant.slots = limit
        return grants

    @staticmethod
    def _can_be_shared(policy: Policy, origin: str) -> bool:
        """A delay is kept by giving the whole host to one worker, as is the first contact."""
        if policy.options.delay or not policy.site.owns(origin):
            return False
        rules = policy.robots.get(origin)
        return not policy.options.robots or (rules is not None and not rules.delay)

    def _learn_robots(self, policy: Policy, origin: str, text: str, fetched_at: float) -> None:
        self._robots_at[origin] = fetched_at
        known = policy.robots.get(origin)
        if policy.site.owns(origin) and policy.follows_links and not (known and known.text == text):
            policy.robots[origin] = RobotsRules(text, self._agent)

    def _hold(self, grants: Mapping[str, HostLease], reports: Mapping[str, HostReport]) -> None:
        # Connections that we give up stay ours until we have reported that they are idle.
        leases = {
            origin: max(grant.slots, reports[origin].slots if origin in reports else 0)
            for origin, grant in grants.items()
        }
        if leases != self._leases:
            self._workers.save_leases(self.worker, leases)
            self._leases = leases
