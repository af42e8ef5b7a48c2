"""The rows of a crawl, as one transaction reads and changes them. Each URL has one row.

Every link *offers* its target a role and a distance from the start. A row keeps the best that it
has been offered, and the policy is applied again whenever that improves.

A distance is the pair (steps that are not clicks, all steps). Both add up along a path, so a better
path to a page is a better path to all that it links to, and the order of replies does not matter.
"""

import logging
from collections.abc import Collection, Iterable
from typing import NamedTuple
from zlib import crc32

from sitespider import limits
from sitespider.items import FETCHED, Reason, Result
from sitespider.policy import actions
from sitespider.policy.admission import Policy, Role, is_too_long
from sitespider.policy.patterns import Pattern
from sitespider.policy.tokens import redact
from sitespider.policy.urls import origin_of
from sitespider.store.crawl import Counts
from sitespider.store.database import Database, Row
from sitespider.store.graph import GraphStore, Node
from sitespider.store.patterns import PatternStore
from sitespider.store.queue import QueueStore
from sitespider.store.responses import ResponseStore

logger = logging.getLogger(__name__)

# How many URLs to take in between calls of `flush`.
SLICE_SIZE = 10_000

_LAST_RANK = 2**40
_UNREACHED = 2**30
_SUSPECTS = (Role.SUSPECT, Role.SUSPECT_ASSET)
_TOO_LONG = f"the URL is over {limits.URL_LENGTH:,} characters, or its host {limits.HOST_LENGTH}"


class _Stored(NamedTuple):
    """Which of the two queues held a row before it was changed."""

    has_task: bool
    is_deferred: bool


class LinkGraph:
    """A unit of work over `Node`s: read some, change them, and then call `save`."""

    def __init__(self, db: Database, policy: Policy) -> None:
        self.db = db
        self.policy = policy
        self._store = GraphStore(db)
        self._queue = QueueStore(db)
        self._patterns = PatternStore(db)
        self.last_stored_id = self._store.last_id()
        # Rows that were queued, and are not to be fetched after all.
        self.withdrawn: list[int] = []
        self._next_id = self.last_stored_id + 1
        self._by_id: dict[int, Node] = {}
        self._by_url: dict[str, Node] = {}
        self._dirty: dict[Node, _Stored | None] = {}  # None for a new row.
        self._count_changes = Counts()
        # Ids of fetched rows with a better offer to pass on, and rows whose redirects may loop.
        self._improved: set[int] = set()
        self._redirects: set[int] = set()

    def node(self, row_id: int) -> Node:
        return self.by_id([row_id])[row_id]

    def by_id(self, ids: Collection[int]) -> dict[int, Node]:
        self.track(self._store.nodes_by_id({each for each in ids if each not in self._by_id}))
        return {each: self._by_id[each] for each in ids}

    def by_url(self, urls: Collection[str], invalid: Collection[str] = ()) -> dict[str, Node]:
        """Give each URL's row, creating those that are missing."""
        known = self._by_url
        self.track(self._store.nodes_by_url([url for url in urls if url not in known]))
        return {url: known.get(url) or self._create(url, url not in invalid) for url in urls}

    def track(self, nodes: Iterable[Node]) -> list[Node]:
        """Take in rows that were just read. For one that is tracked already, give that copy."""
        tracked = [self._by_id.setdefault(node.id, node) for node in nodes]
        self._by_url.update((node.url, node) for node in tracked)
        return tracked

    def mark_dirty(self, node: Node) -> None:
        """Have the node saved. Call this before changing it."""
        if node not in self._dirty:
            self._dirty[node] = _Stored(_has_task(node), bool(node.deferred))

    def offer(
        self,
        node: Node,
        role: int,
        depth: int | None = None,
        source: Node | None = None,
        pattern: Pattern | None = None,
        *,
        hops: int = 0,
        non_clicks: int = 0,
        action: str | None = None,
    ) -> None:
        """Offer the node a role, and a path through `source`. It keeps whichever is better."""
        is_closer = depth is not None and (
            node.depth is None or (non_clicks, depth) < (node.non_clicks, node.depth)
        )
        is_first_source = (
            node.depth is None and node.found_on is None and source not in (None, node)
        )
        if role == Role.ACTION and node.result in FETCHED:
            role = Role.NONE  # It is too late, and must not pass on to a redirect's target.
        is_stronger = role > node.role
        if pattern and role == node.role and node.result not in FETCHED:
            is_stronger = (current := node.suspect_in) is not None and pattern.rank < current.rank
        if not (is_closer or is_first_source or is_stronger or hops < node.hops):
            return
        self.mark_dirty(node)
        if is_closer or is_first_source:
            node.depth, node.non_clicks = depth, non_clicks
            node.found_on = source.id if source else None
        if is_stronger:
            node.role, node.action = role, action
            node.signs, node.pattern = pattern if pattern and role in _SUSPECTS else (0, None)
        node.hops = min(node.hops, hops)
        if node.result in FETCHED:
            self._improved.add(node.id)
        else:
            self.apply_policy(node)

    def apply_policy(self, node: Node) -> None:
        """Queue, defer or skip a row that has no stored response."""
        was_queued = node.result != "skipped" and not node.deferred
        # A suspect that has been queued once, or that a redirect leads to, waits for no round.
        pattern = None if was_queued or node.hops else node.suspect_in
        reason = self.policy.why_skipped(node.url, node.role, node.depth, pattern)
        note = None
        if reason is None and node.hops > limits.REDIRECTS:
            reason, note = "trap", f"more than {limits.REDIRECTS} redirects lead here"
        elif reason and is_too_long(node.url):
            note = _TOO_LONG
        elif reason == "action":
            note = self._why_action(node)
        deferred = int(not reason and self.policy.may_cut(pattern))
        if deferred != node.deferred:
            self.mark_dirty(node)
            node.deferred = deferred
        is_unsaved = node in self._dirty and self._dirty[node] is None
        if reason and was_queued and not is_unsaved:
            self.withdrawn.append(node.id)
        self.set_result(node, "skipped" if reason else "pending", reason, note)

    def queue_deferred(self, ids: Collection[int]) -> None:
        for node in self.by_id(ids).values():
            self.mark_dirty(node)
            node.deferred = 0

    def set_result(
        self, node: Node, result: Result, reason: Reason | None, note: str | None = None
    ) -> None:
        if (node.result, node.reason, node.note) != (result, reason, note):
            self.mark_dirty(node)
            self._count_changes[_count_key(node)] -= 1
            node.result, node.reason, node.note = result, reason, note
            if result != "pending":
                node.deferred = 0
            self._count_changes[_count_key(node)] += 1

    def set_internal(self, node: Node, is_internal: bool) -> None:
        self.mark_dirty(node)
        self._count_changes[_count_key(node)] -= 1
        node.internal = int(is_internal)
        self._count_changes[_count_key(node)] += 1

    def add_redirect(self, node: Node, target: Node) -> None:
        self.mark_dirty(node)
        node.redirect_to = target.id
        self._offer_redirect(node, target)

    def reopen(self, nodes: Collection[Node]) -> None:
        """Discard the responses of fetched rows, and apply the policy to the rows again."""
        ResponseStore(self.db).delete([node.id for node in nodes])
        for node in nodes:
            self.mark_dirty(node)
            node.redirect_to = None
            self.apply_policy(node)

    def remove(self, nodes: Collection[Node]) -> None:
        """Delete stored rows that nothing leads to any more."""
        for node in nodes:
            self._count_changes[_count_key(node)] -= 1
            del self._by_id[node.id], self._by_url[node.url]
        ids = [node.id for node in nodes]
        self._queue.remove(ids)
        self._patterns.undefer(ids)
        ResponseStore(self.db).delete(ids)
        self._store.delete_nodes(ids)

    def save(self) -> None:
        """Write the changes, and all that follows from them. Links must be stored by now."""
        self._write()
        if self._improved:
            self._propagate()
        if self._redirects:
            self._break_redirect_loops()
            self._write()

    def flush(self, keep: Iterable[Node] = ()) -> None:
        """Write the changes so far, and free the nodes. The caller may use only those in `keep`."""
        self._write()
        self.last_stored_id = self._next_id - 1
        self._by_id, self._by_url = {}, {}
        self.track(keep)

    def _create(self, url: str, is_valid: bool) -> Node:
        is_internal = is_valid and self.policy.site.contains(url)
        node = Node(self._next_id, url, int(is_internal), "skipped", "excluded", Role.NONE)
        node.hops = _UNREACHED
        if not is_valid:
            node.result, node.reason = "broken", "invalid-url"
        self._next_id += 1
        self._by_id[node.id] = self._by_url[url] = node
        self._dirty[node] = None
        self._count_changes[_count_key(node)] += 1
        return node

    def _why_action(self, node: Node) -> str | None:
        if node.role == Role.FORM:
            return actions.FORM
        return self.policy.why_action(node.url) or node.action

    def _offer_redirect(self, node: Node, target: Node) -> None:
        """Offer a redirect's target the role and the distance of the row that redirects."""
        self._redirects.add(node.id)
        # A row that looked like an action was fetched because the user says that it is a page.
        role = Role.PAGE if node.role in (Role.FORM, Role.UNSAFE_LINK, Role.ACTION) else node.role
        hops, pattern = node.hops + 1, node.suspect_in
        self.offer(target, role, node.depth, node, pattern, hops=hops, non_clicks=node.non_clicks)

    def _propagate(self) -> None:
        """Pass a better distance or role from fetched rows to the rows that they lead to."""
        callers_nodes = list(self._by_id.values())
        while self._improved:
            improved, self._improved = self._improved, set()
            for ids in self._store.in_groups(improved, links=SLICE_SIZE):
                self._propagate_from(self.by_id(ids).values(), keep=callers_nodes)

    def _propagate_from(self, sources: Collection[Node], keep: Collection[Node]) -> None:
        links = self._store.farther_targets(sources)
        for source in sources:
            if source.redirect_to:
                self._offer_redirect(source, self.node(source.redirect_to))
        # At least once, so that the redirects' offers are written too.
        for start in range(0, max(len(links), 1), SLICE_SIZE):
            self._offer_paths(links[start : start + SLICE_SIZE])
            self._write()
            if len(self._by_id) > len(keep) + SLICE_SIZE:
                self.flush(keep)

    def _offer_paths(self, links: list[Row]) -> None:
        nodes = self.by_id({row_id for link in links for row_id in link[:2]})
        for source, target, depth, non_clicks in links:
            self.offer(nodes[target], Role.NONE, depth, nodes[source], non_clicks=non_clicks)

    def _break_redirect_loops(self) -> None:
        endless = self._store.endless_redirects(self._redirects)
        self._redirects.clear()
        for node in self.by_id(endless).values():
            if node.looped:
                note = f"its redirects go round, or on for more than {limits.REDIRECTS} hops"
                self.set_result(node, "broken", "redirect-loop", note)
            else:
                # A cookie gate looks like a loop until the cookie that it set is sent back.
                self.reopen([node])
                node.looped = 1

    def _write(self) -> None:
        dirty, self._dirty = self._dirty, {}
        changed = {node: stored for node, stored in dirty.items() if stored}
        self._store.save_nodes([node for node in dirty if node not in changed], list(changed))
        self._queue.remove(
            [n.id for n, was in changed.items() if was.has_task and not _has_task(n)]
        )
        self._patterns.undefer(
            [node.id for node, was in changed.items() if was.is_deferred and not node.deferred]
        )
        self._queue.put(
            [
                (n.id, n.internal, origin_of(n.url), _LAST_RANK if n.depth is None else n.depth)
                for n in filter(_has_task, dirty)
            ]
        )
        self._patterns.defer(
            [
                (n.id, origin_of(n.url), n.signs, n.pattern or "", _sampling_rank(n))
                for n in dirty
                if n.deferred
            ]
        )
        self._store.add_to_counts(self._count_changes)
        self._count_changes.clear()
        if logger.isEnabledFor(logging.DEBUG):
            _log_unqueued(dirty)


def _log_unqueued(nodes: Iterable[Node]) -> None:
    for node in nodes:
        if node.result == "skipped":
            why = f"{node.reason}: {node.note}" if node.note else node.reason
            logger.debug("Skipped %s (%s)", redact(node.url), why)
        elif node.deferred:
            logger.debug("Deferred %s, of the pattern %s", redact(node.url), node.pattern)


def _has_task(node: Node) -> bool:
    return node.result == "pending" and not node.deferred


def _sampling_rank(node: Node) -> int:
    """Order a pattern's rows: the fewest parameters first, then the deepest, then a fixed shuffle.

    An archive by date shows nothing new until its last level. The shuffle leaves out the host, so
    that a copy of the site on another port gets the same sample.
    """
    parameters = min(node.url.count("="), 100)
    height = 2**20 - min(node.depth or 0, 2**20)
    return parameters << 54 | height << 32 | crc32(node.url[len(origin_of(node.url)) :].encode())


def _count_key(node: Node) -> tuple[bool, str, str]:
    return bool(node.internal), node.result, node.reason or ""
