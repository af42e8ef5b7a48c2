"""The writer's side of the frontier: results in, claims out, in one transaction."""

from collections.abc import Iterable
from itertools import count

from sitespider.ipc import results
from sitespider.ipc.messages import CommitBatch, CommitResult, FetchResult, HostLease
from sitespider.items import FETCHED
from sitespider.policy.admission import Role
from sitespider.policy.robots import RobotsRules
from sitespider.policy.tokens import redact
from sitespider.policy.urls import origin_of
from sitespider.store.crawl import Crawl, CrawlInfo
from sitespider.store.database import ConnectionLostError
from sitespider.store.graph import GraphStore, Node, ReferencePage
from sitespider.store.patterns import PatternStore
from sitespider.store.policy import load_policy
from sitespider.store.previous import PreviousCrawl
from sitespider.store.queue import Claim, QueueStore
from sitespider.store.workers import LEASE, WorkerStore
from sitespider.writer import aux_requests, start_url
from sitespider.writer.claims import Claimer
from sitespider.writer.hosts import FirstPages
from sitespider.writer.link_graph import LinkGraph
from sitespider.writer.recorder import Recorder
from sitespider.writer.rescope import rescope, undo_answers, undo_redirects_to
from sitespider.writer.rounds import begin_rounds, rejudge

# Seconds. After a gap this long in our own commits, others too may have been kept waiting.
_GAP = 2
# They are given this long to show that they live.
_GRACE = 3
_MOST_TRIES = 10


class Writer:
    """`pid` is the crawl's process, and `earlier` the crawl that the option `since` names."""

    def __init__(self, crawl: Crawl, earlier: Crawl | None, agent: str, pid: int) -> None:
        self._crawl = crawl
        self._earlier = PreviousCrawl(earlier) if earlier else None
        self._agent = agent
        self._pid = pid
        self._graph = GraphStore(crawl.db)
        self._queue = QueueStore(crawl.db)
        self._workers = WorkerStore(crawl.db)
        self._recorder = Recorder(crawl, self._earlier)
        self._claimer: Claimer | None = None
        self._record = crawl.info()
        self.policy = load_policy(crawl, self._record)
        self._firsts = FirstPages(self._queue)
        self._notices: list[str] = []
        self._withdrawn: set[int] = set()
        self._last_at = self._steady_since = 0.0

    def exchange(self, delivery: CommitBatch) -> CommitResult:
        """Exactly once, even if the connection breaks in the middle of the commit."""
        # Before taking the lock, which other workers wait for.
        visits = list(map(results.prepared, delivery.visits()))
        before, receipt = self._claimer, None
        for tries in count(1):
            try:
                with self._crawl.db.transaction():
                    if tries > 1:
                        if receipt and self._was_committed():
                            break
                        receipt = None
                        self._forget_the_undone()
                    receipt = self._exchange(delivery, visits, before)
                break
            except ConnectionLostError:
                if tries == _MOST_TRIES:
                    raise
        assert receipt
        return receipt

    def _exchange(
        self, delivery: CommitBatch, visits: list[FetchResult], before: Claimer | None
    ) -> CommitResult:
        now = self._crawl.db.now()
        claimer, workers = self._sign_in(delivery, now)
        claimer.save_reports(delivery.hosts, self.policy, now)
        self._write(delivery, visits)
        for report in delivery.hosts.values():
            if report.stand_in:
                undo_redirects_to(self._crawl, self.policy, report.stand_in)
            if report.misled:
                undo_answers(self._crawl, self.policy, report.misled)
        begin_rounds(self._crawl.db, self.policy)

        counts = self._crawl.counts()
        max_pages = self.policy.options.max_pages
        budget = None
        if max_pages is not None:
            budget = max_pages - counts.pages - self._queue.counted_claims()
        lost = before is not None and claimer is not before
        grants = {}
        if delivery.wants_claims:
            grants = claimer.claim(
                {} if lost else delivery.hosts, self.policy, budget, workers, now
            )
            self._recall_earlier_answers(grants.values())
        busy = any(grant.claims for grant in grants.values())
        done = not busy and (not self._crawl.has_tasks() or self._crawl.reached(max_pages))
        notices, self._notices = self._notices, []
        withdrawn, self._withdrawn = self._withdrawn, set()
        withdrawn -= self._queue.holders(withdrawn).keys()  # They have been queued again.
        return CommitResult(self._record, counts, grants, done, workers, lost, withdrawn, notices)

    def _was_committed(self) -> bool:
        assert self._claimer
        seen_at = self._workers.seen_at(self._claimer.worker)
        return seen_at is not None and abs(seen_at - self._last_at) < 1e-5

    def _forget_the_undone(self) -> None:
        self._record = self._crawl.info()
        self.policy = load_policy(self._crawl, self._record)
        self._recorder.forget()
        self._firsts.forget()
        if self._claimer:
            self._claimer.forget()

    def _recall_earlier_answers(self, grants: Iterable[HostLease]) -> None:
        if self._earlier is None:
            return
        for grant in grants:
            urls = [c.url for c in grant.claims if c.internal and c.request is None]
            known = self._earlier.answers(urls, self.policy.options.bodies)
            grant.claims = [
                c._replace(before=known.get(c.url)) if c.internal else c for c in grant.claims
            ]

    def leave(self, problem: str | None, spider_state: str | None) -> None:
        with self._crawl.db.transaction():
            if self._claimer:
                self._workers.release(self._claimer.worker)
            self._crawl.update(problem=problem)
            if spider_state is not None:
                self._crawl.update(spider_state=spider_state)

    def look_up(self, url: str) -> Node | None:
        return next(iter(self._graph.nodes_by_url([url])), None)

    def reference_pages(self, claim: Claim) -> list[ReferencePage]:
        """The page that links to it, a neighbour, and the host's first page."""
        first = [
            host.probe_url or "" for host in self._queue.hosts([origin_of(claim.url)]).values()
        ]
        return self._graph.reference_pages(claim.id, [claim.found_on or "", *first])

    def _sign_in(self, delivery: CommitBatch, now: float) -> tuple[Claimer, int]:
        """Show that we live, bury those who do not, and see what others have changed."""
        mine = self._claimer.worker if self._claimer else None
        if now - self._last_at > _GAP:
            self._steady_since = now
        self._last_at = now
        can_judge_silence = now - self._steady_since > _GRACE
        living = []
        for worker in self._workers.all():
            if worker.id == mine or (
                worker.is_alive(now) if can_judge_silence else not worker.has_ended()
            ):
                living.append(worker.id)
            else:
                self._workers.release(worker.id)
        record = self._crawl.info()
        changes: dict[str, object] = {"updated_at": now}
        if living and (gap := now - record.updated_at) > 0 and (mine or gap < LEASE):
            changes["elapsed"] = record.elapsed + gap
        if record.private_site is None or delivery.private_site:
            changes["private_site"] = delivery.private_site
        self._crawl.update(**changes)
        self._follow(record)
        if self._claimer is None or mine not in living:
            self._claimer = Claimer(
                self._queue, self._workers, self._workers.join(self._pid, now), self._agent
            )
            living.append(self._claimer.worker)
        self._workers.beat(self._claimer.worker, now, delivery.rate, delivery.fetching)
        if len(living) > 1:
            self.policy.cut_patterns = PatternStore(self._crawl.db).cut()
        return self._claimer, len(living)

    def _follow(self, record: CrawlInfo) -> None:
        old, self._record = self._record, record
        if record.terms != old.terms:
            robots = self.policy.robots
            self.policy = load_policy(self._crawl, record)
            self.policy.robots = robots
            self._recorder.forget()

    def _write(self, delivery: CommitBatch, delivered: list[FetchResult]) -> None:
        if not (delivered or delivery.requests or delivery.items):
            return
        visits = self._awaited(delivered)
        rows = [visit for visit in visits if visit.claim.kind == "row"]
        starts = [] if self._record.site_url else [v for v in rows if v.claim.role == Role.START]
        if starts and starts[-1].row.result == "ok":
            self._land(starts.pop())

        web = LinkGraph(self._crawl.db, self.policy)
        restored = self._recorder.record(web, rows)
        self._queue.remove([visit.claim.id for visit in visits if visit.claim.kind != "row"])
        for visit in visits:
            if visit.claim.kind == "sitemap":
                self._notices += aux_requests.complaints_about(visit)
            if visit.sitemap:
                aux_requests.record_sitemap(web, self._queue, visit.sitemap, visit.claim.depth or 0)
        self._write_requests(web, visits, delivery)
        web.save()
        self._withdrawn.update(web.withdrawn)
        for pattern in restored:
            rejudge(self._crawl.db, self.policy, pattern)
        self._graph.save_items([*(i for visit in visits for i in visit.items), *delivery.items])
        self._notices += self._firsts.note(rows, self.policy)
        if starts:
            self._check_start(web, starts[-1])

    def _awaited(self, delivered: list[FetchResult]) -> list[FetchResult]:
        """The first answer for a task counts, even from a worker that was taken for dead."""
        holders = self._queue.holders([visit.claim.id for visit in delivered])
        # A task that nobody holds has no place kept for it under max_pages.
        is_unlimited = self.policy.options.max_pages is None
        awaited = {task for task, holder in holders.items() if holder or is_unlimited}
        # A row that was withdrawn too late has been requested, so it must not read as skipped.
        late = {
            visit.claim.id: visit.claim.url
            for visit in delivered
            if visit.claim.id not in holders and visit.row.result != "skipped"
        }
        for node in self._graph.nodes_by_id(late):
            is_linked = node.role != Role.MENTIONED and node.url == late[node.id]
            if is_linked and node.result not in FETCHED:
                awaited.add(node.id)
        return list({v.claim.id: v for v in delivered if v.claim.id in awaited}.values())

    def _write_requests(
        self, web: LinkGraph, visits: list[FetchResult], delivery: CommitBatch
    ) -> None:
        requests = [(request, None, 0) for request in delivery.requests]
        found = []
        for visit in (visit for visit in visits if visit.requests):
            claim = visit.claim
            source = web.by_id([claim.id])[claim.id] if claim.kind == "row" else None
            depth = source.depth if source else claim.depth
            if depth is not None and visit.row.result != "redirect":
                depth += 1
            found += [(request, source, depth) for request in visit.requests]
        if requests or found:
            aux_requests.record_requests(web, self._graph, self._queue, [*found, *requests])

    def _land(self, visit: FetchResult) -> None:
        url, start = visit.claim.url, self._record.start_url
        web = LinkGraph(self._crawl.db, self.policy)
        start_url.check_move(web, self._graph, web.by_id([visit.claim.id])[visit.claim.id])
        self._recorder.fill_in_copies([visit])
        noindex, nofollow = (visit.page.noindex, visit.page.nofollow) if visit.page else (0, 0)
        self._crawl.update(site_url=url, start_noindex=noindex, start_nofollow=nofollow)
        self._follow(self._crawl.info())
        if url != start:
            move = f"{redact(start)} redirects to {redact(url)}"
            self._notices.append(f"{move}, so the site is crawled from there.")
            if (robots := self._queue.robots(origin_of(url))) is not None:
                self.policy.robots[origin_of(url)] = RobotsRules(robots, self._agent)
            rescope(self._crawl, self.policy)

    def _check_start(self, web: LinkGraph, visit: FetchResult) -> None:
        if self._queue.start_origin() is None:
            node = web.by_id([visit.claim.id])[visit.claim.id]
            if node.redirect_to and (hop := web.by_id([node.redirect_to])[node.redirect_to]).reason:
                visit.row.reason = hop.reason if hop.reason == "robots" else "redirect-loop"
            raise start_url.dead_end(self._record.start_url, node, visit, self.policy.has_session)
