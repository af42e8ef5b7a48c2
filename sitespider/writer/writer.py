"""The writer's transactions: they record a batch of results, and claim more tasks."""

import logging
from collections.abc import Iterable
from dataclasses import replace

from sitespider import log
from sitespider.ipc.messages import CommitBatch, CommitResult, HostLease
from sitespider.ipc.results import FetchResult
from sitespider.items import FETCHED
from sitespider.parse.facts import PageFacts
from sitespider.policy.admission import Role
from sitespider.policy.robots import RobotsRules
from sitespider.policy.tokens import redact
from sitespider.policy.urls import origin_of
from sitespider.store.crawl import Crawl
from sitespider.store.database import ConnectionLostError
from sitespider.store.graph import GraphStore, Node
from sitespider.store.patterns import PatternStore
from sitespider.store.policy import load_policy
from sitespider.store.previous import PreviousCrawl
from sitespider.store.queue import Claim, QueueStore
from sitespider.store.responses import ReferencePage, ResponseStore
from sitespider.writer import aux_requests, rescope, rounds, start_url
from sitespider.writer.claims import Claimer
from sitespider.writer.heartbeat import Heartbeat
from sitespider.writer.hosts import HostPages
from sitespider.writer.link_graph import LinkGraph
from sitespider.writer.preparer import Preparer
from sitespider.writer.recorder import Recorder
from sitespider.writer.stored_actions import guard_stored_links

logger = logging.getLogger(__name__)

_MAX_ATTEMPTS = 10


class Writer:
    """One worker's writes. `previous` is the crawl that `since` names, and `pid` the worker's."""

    def __init__(self, crawl: Crawl, previous: Crawl | None, agent: str, pid: int) -> None:
        self._crawl = crawl
        self._db = db = crawl.db
        self._previous = PreviousCrawl(previous) if previous else None
        self._preparer = Preparer(self._previous)
        self._agent = agent
        self._graph = GraphStore(db)
        self._queue = QueueStore(db)
        self._heartbeat = Heartbeat(crawl, pid)
        self._load_caches()

    def commit(self, batch: CommitBatch) -> CommitResult:
        """Apply the batch. A large one takes several transactions, and only the last claims."""
        worker_before = self._heartbeat.worker_id
        state_only = replace(batch, requests=[], items=[], refetch=[], wants_claims=False)
        withdrawn: set[int] = set()
        for results, is_last in self._preparer.in_parts(batch.pop_results()):
            answer = self._transact(batch if is_last else state_only, results, worker_before)
            withdrawn |= answer.withdrawn
        answer.withdrawn = withdrawn
        return answer

    def _transact(
        self, batch: CommitBatch, results: list[FetchResult], worker_before: int | None
    ) -> CommitResult:
        """Apply results exactly once, even if the connection breaks during the commit."""
        answer = None
        for attempt in range(1, _MAX_ATTEMPTS + 1):
            try:
                with self._db.transaction():
                    if answer and self._heartbeat.was_committed():
                        break
                    if attempt > 1:
                        answer = None
                        self._load_caches()
                    answer = self._apply(batch, results, worker_before)
                break
            except ConnectionLostError as error:
                if attempt == _MAX_ATTEMPTS:
                    raise
                logger.debug("Trying a commit again: %s", error)
        assert answer
        return answer

    def leave(self, problem: str | None, spider_state: str | None) -> None:
        """Release this worker's claims, and store how its run ended."""
        with self._db.transaction():
            self._heartbeat.leave()
            self._crawl.update(problem=problem)
            if spider_state is not None:
                self._crawl.update(spider_state=spider_state)

    def look_up(self, url: str) -> Node | None:
        return next(iter(self._graph.nodes_by_url([url])), None)

    def reference_pages(self, claim: Claim) -> list[ReferencePage]:
        """Find the page that links to the claim's URL, a neighbour, and the host's first page."""
        first_page = self._queue.host(origin_of(claim.url)).probe_url
        urls = [claim.found_on or "", first_page or ""]
        return ResponseStore(self._db).reference_pages(claim.id, urls)

    def _load_caches(self) -> None:
        """Make everything that caches the database, at the start and after a rollback."""
        self._info = self._crawl.info()
        self._policy = load_policy(self._crawl, self._info)
        self._recorder = Recorder(self._crawl, self._previous)
        self._host_pages = HostPages(self._queue)
        self._claimer: Claimer | None = None

    def _reload_options(self) -> None:
        """Follow any change to the options or the site, which another worker may have made."""
        before, self._info = self._info, self._crawl.info()
        if self._info.policy_inputs != before.policy_inputs:
            robots = self._policy.robots
            self._policy = load_policy(self._crawl, self._info)
            self._policy.robots = robots
            self._recorder.clear_cache()

    def _apply(
        self, batch: CommitBatch, results: list[FetchResult], worker_before: int | None
    ) -> CommitResult:
        now = self._db.now()
        self._reload_options()
        workers = self._heartbeat.beat(batch, now, self._info.updated_at)
        worker = self._heartbeat.worker_id
        assert worker is not None
        lost_claims = worker_before not in (None, worker)
        if self._claimer is None or lost_claims:
            self._claimer = Claimer(self._db, worker, self._agent)
        if workers > 1:
            self._policy.cut_patterns = PatternStore(self._db).cut()
        if batch.private_site != self._info.private_site and (
            batch.private_site or self._info.private_site is None
        ):
            self._crawl.update(private_site=batch.private_site)

        self._claimer.save_reports(batch.hosts, self._policy, now)
        withdrawn: set[int] = set()
        if batch.begins_session and not self._info.has_session:
            withdrawn = self._queue.claimed_by(worker)
            self._begin_session()
        if results or batch.requests:
            withdrawn |= self._record(batch, results)
        self._crawl.add_items(batch.items)
        self._requeue_wrong_responses(batch)
        rounds.begin_rounds(self._db, self._policy)

        counts, max_pages = self._crawl.counts(), self._policy.options.max_pages
        leases = {}
        if batch.wants_claims:
            budget = None
            if max_pages is not None:
                budget = max_pages - counts.pages - self._queue.counted_claims()
            reports = {} if lost_claims else batch.hosts
            leases = self._claimer.claim(reports, self._policy, budget, workers, now)
            self._add_previous_responses(leases.values())
        has_claims = any(lease.claims for lease in leases.values())
        return CommitResult(
            info=self._info,
            counts=counts,
            leases=leases,
            is_done=not has_claims
            and (not self._crawl.has_tasks() or self._crawl.reached(max_pages)),
            workers=workers,
            lost_claims=lost_claims,
            # Some may have been queued again since.
            withdrawn=withdrawn - self._queue.holders(withdrawn).keys(),
        )

    def _begin_session(self) -> None:
        """Hold the stored links, and all later ones, to the rules for a session."""
        self._db.make_private()
        self._crawl.update(has_session=True)
        self._reload_options()
        guard_stored_links(self._crawl, self._policy)
        rescope.rescope(self._crawl, self._policy)

    def _record(self, batch: CommitBatch, delivered: list[FetchResult]) -> set[int]:
        """Write results and requests. Returns the queued rows that are not to be fetched now."""
        results = self._still_wanted(delivered)
        rows = [result for result in results if result.claim.kind == "row"]
        starts = [] if self._info.site_url else [r for r in rows if r.claim.role == Role.START]
        if starts and starts[-1].row.result == "ok":
            self._set_site(starts.pop())

        graph = LinkGraph(self._db, self._policy)
        restored_patterns = self._recorder.record(graph, rows)
        self._queue.remove([result.claim.id for result in results if result.claim.kind != "row"])
        aux_requests.record_sitemaps(graph, results)
        aux_requests.record_user_requests(graph, results, batch.requests)
        graph.save()
        for pattern in restored_patterns:
            rounds.apply_policy_to_pattern(self._db, self._policy, pattern)
        self._crawl.add_items([item for result in results for item in result.items])
        self._host_pages.note(rows, self._policy)
        if starts and self._queue.start_origin() is None:
            raise start_url.no_page_error(graph, starts[-1])
        return set(graph.withdrawn)

    def _still_wanted(self, results: list[FetchResult]) -> list[FetchResult]:
        """Keep the first result for each task, even from a worker that was taken for dead."""
        holders = self._queue.holders([result.claim.id for result in results])
        # A task that nobody holds has no place kept for it under max_pages.
        is_unlimited = self._policy.options.max_pages is None
        wanted = {task for task, holder in holders.items() if holder or is_unlimited}
        # A row may have been skipped while its request was in flight. Its response still counts.
        late = {
            result.claim.id: result.claim.url
            for result in results
            if result.claim.id not in holders and result.row.result != "skipped"
        }
        for node in self._graph.nodes_by_id(late):
            is_linked = node.role != Role.MENTIONED and node.url == late[node.id]
            if is_linked and node.result not in FETCHED:
                wanted.add(node.id)
        return list({r.claim.id: r for r in results if r.claim.id in wanted}.values())

    def _set_site(self, result: FetchResult) -> None:
        """Make the page that the start URL has led to the home of the site."""
        url, start = result.claim.url, self._info.start_url
        start_url.check_redirects(LinkGraph(self._db, self._policy), result.claim.id)
        facts = result.page.facts if result.page else PageFacts()
        self._crawl.update(site_url=url, start_noindex=facts.noindex, start_nofollow=facts.nofollow)
        self._reload_options()
        if url != start:
            log.notice(
                f"{redact(start)} redirects to {redact(url)}, so the site is crawled from there."
            )
            if (robots := self._queue.robots(origin_of(url))) is not None:
                self._policy.robots[origin_of(url)] = RobotsRules(robots, self._agent)
            rescope.rescope(self._crawl, self._policy)

    def _requeue_wrong_responses(self, batch: CommitBatch) -> None:
        for report in batch.hosts.values():
            if report.maintenance_url:
                rescope.refetch_redirects_to(self._crawl, self._policy, report.maintenance_url)
        if batch.refetch:
            rescope.refetch(self._crawl, self._policy, batch.refetch)

    def _add_previous_responses(self, leases: Iterable[HostLease]) -> None:
        if self._previous is None:
            return
        for lease in leases:
            urls = [claim.url for claim in lease.claims if claim.internal and not claim.request]
            known = self._previous.responses(urls, self._policy.options.bodies)
            lease.claims = [
                claim._replace(previous=known.get(claim.url)) if claim.internal else claim
                for claim in lease.claims
            ]
