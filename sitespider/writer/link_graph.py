"""The web of rows, as one transaction sees and changes it.

Every link *offers* its target a role and a depth. A row keeps the best that it has been offered,
and the policy is asked again whenever that improves. So the outcome never depends on the order
in which replies came.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple
from zlib import crc32

from sitespider import limits
from sitespider.items import FETCHED, Reason, Result
from sitespider.policy import actions
from sitespider.policy.admission import Policy, Role, too_long
from sitespider.policy.patterns import Pattern
from sitespider.policy.urls import origin_of
from sitespider.store.crawl import Counts
from sitespider.store.database import Database
from sitespider.store.graph import GraphStore, Node
from sitespider.store.patterns import PatternStore
from sitespider.store.queue import QueueStore

_LAST_RANK = 2**40
_UNREACHED = 2**30
_SUSPECTS = (Role.SUSPECT, Role.SUSPECT_ASSET)
_TOO_LONG = f"the URL is over {limits.URL_LENGTH:,} characters, or its host {limits.HOST_LENGTH}"


class _Stored(NamedTuple):
    """Where a changed row's stored copy is listed."""

    has_task: bool
    is_deferred: bool


class LinkGraph:
    def __init__(self, db: Database, policy: Policy) -> None:
        self.policy = policy
        self._graph = GraphStore(db)
        self._queue = QueueStore(db)
        self._patterns = PatternStore(db)
        self.last_stored = self._graph.last_id()
        # Rows that were queued, and are not to be fetched after all.
        self.withdrawn: list[int] = []
        self._next_id = self.last_stored + 1
        self._by_id: dict[int, Node] = {}
        self._by_url: dict[str, Node] = {}
        self._changed: dict[Node, _Stored | None] = {}  # None for a new row.
        self._tally = Counts()
        self._improved: set[Node] = set()
        self._redirects: set[int] = set()

    def by_id(self, ids: Collection[int]) -> dict[int, Node]:
        """A map that holds at least these rows."""
        self.adopt(self._graph.nodes_by_id({each for each in ids if each not in self._by_id}))
        return self._by_id

    def by_url(self, urls: Collection[str], invalid: Collection[str] = ()) -> dict[str, Node]:
        """A map that holds at least these URLs, with a new row for each that had none."""
        wanted = [url for url in urls if url not in self._by_url]
        self.adopt(self._graph.nodes_by_url(wanted))
        for url in wanted:
            if url not in self._by_url:
                self._create(url, valid=url not in invalid)
        return self._by_url

    def adopt(self, nodes: Iterable[Node]) -> list[Node]:
        """Take in rows as read, keeping our own copy of any that we may have changed."""
        ours = [self._by_id.setdefault(node.id, node) for node in nodes]
        self._by_url.update((node.url, node) for node in ours)
        return ours

    def _create(self, url: str, valid: bool) -> None:
        node = Node(
            self._next_id, url, int(valid and self.policy.site.contains(url)),
            "skipped" if valid else "broken", "excluded" if valid else "invalid-url",
            role=Role.NONE, hops=_UNREACHED,
        )  # fmt: skip
        self._next_id += 1
        self._by_id[node.id] = self._by_url[url] = node
        self._changed[node] = None
        self._tally[_outcome(node)] += 1

    def offer(
        self,
        node: Node,
        role: int,
        depth: int | None,
        source: Node | None,
        pattern: Pattern | None = None,
        hops: int = 0,
        non_clicks: int = 0,
        action: str | None = None,
    ) -> None:
        """A path with a step `non_clicks`, such as `rel=next`, yields to any that is all clicks."""
        closer = depth is not None and (
            node.depth is None or (non_clicks, depth) < (node.non_clicks, node.depth)
        )
        first_lead = node.depth is None and node.found_on is None and source not in (None, node)
        if role == Role.ACTION and node.result in FETCHED:
            role = Role.NONE  # It is too late, and must not pass on to a redirect's target.
        is_stronger = role > node.role
        if pattern and role == node.role and node.result not in FETCHED:
            is_stronger = (current := node.suspect_in) is not None and pattern.rank < current.rank
        if not (closer or first_lead or is_stronger or hops < node.hops):
            return
        self.touch(node)
        if closer or first_lead:
            node.depth, node.non_clicks = depth, non_clicks
            node.found_on = source.id if source else None
        if is_stronger:
            node.role, node.action = role, action
            node.signs, node.pattern = pattern if pattern and role in _SUSPECTS else (0, None)
        node.hops = min(node.hops, hops)
        if node.result in FETCHED:
            self._improved.add(node)
        else:
            self.judge(node)

    def judge(self, node: Node) -> None:
        """Queue or defer an unfetched row, or say why it is skipped."""
        was_admitted = node.result != "skipped" and not node.deferred
        # A sample that is retried stays one, and a suspect's redirect is followed to its end.
        pattern = None if was_admitted or node.hops else node.suspect_in
        reason = self.policy.why_skipped(node.url, node.role, node.depth, pattern)
        note = None
        if reason is None and node.hops > limits.REDIRECTS:
            reason, note = "trap", f"more than {limits.REDIRECTS} redirects lead here"
        elif reason and too_long(node.url):
            note = _TOO_LONG
        elif reason == "action":
            note = self._why_action(node)
        deferred = int(not reason and self.policy.may_cut(pattern))
        if deferred != node.deferred:
            self.touch(node)
            node.deferred = deferred
        if reason and was_admitted and self._changed.get(node, True):
            self.withdrawn.append(node.id)
        self.settle(node, "skipped" if reason else "pending", reason, note)

    def _why_action(self, node: Node) -> str | None:
        if node.role == Role.FORM:
            return actions.FORM
        return self.policy.why_action(node.url) or node.action

    def admit(self, ids: Collection[int]) -> None:
        """Queue deferred rows."""
        nodes = self.by_id(ids)
        for each in ids:
            self.touch(nodes[each])
            nodes[each].deferred = 0

    def settle(
        self, node: Node, result: Result, reason: Reason | None, note: str | None = None
    ) -> None:
        if (node.result, node.reason, node.note) != (result, reason, note):
            self.touch(node)
            self._tally[_outcome(node)] -= 1
            node.result, node.reason, node.note = result, reason, note
            node.deferred &= result == "pending"
            self._tally[_outcome(node)] += 1

    def set_internal(self, node: Node, internal: bool) -> None:
        self.touch(node)
        self._tally[_outcome(node)] -= 1
        node.internal = int(internal)
        self._tally[_outcome(node)] += 1

    def redirect(self, node: Node, target: Node) -> None:
        self.touch(node)
        node.redirect_to = target.id
        self._pass_on(node, target)

    def reopen(self, nodes: Collection[Node]) -> None:
        """Have fetched rows fetched again."""
        self._graph.forget_answers([node.id for node in nodes])
        for node in nodes:
            self.touch(node)
            node.redirect_to = None
            self.judge(node)

    def remove(self, nodes: Collection[Node]) -> None:
        """Drop stored rows that nothing leads to any more."""
        for node in nodes:
            self._tally[_outcome(node)] -= 1
            del self._by_id[node.id], self._by_url[node.url]
        self._queue.remove(ids := [node.id for node in nodes])
        self._patterns.undefer(ids)
        self._graph.delete_nodes(ids)

    def touch(self, node: Node) -> None:
        """Call before changing a node."""
        if node not in self._changed:
            self._changed[node] = _Stored(_has_task(node), bool(node.deferred))

    def save(self) -> None:
        """Write the changes, and all that follows from them. Links must be stored by now."""
        self._write()
        while self._improved:
            self._spread()
            self._write()
        if self._redirects:
            self._break_loops()
            self._write()

    def _pass_on(self, node: Node, target: Node) -> None:
        self._redirects.add(node.id)
        # A row that looked like an action was fetched because the user says that it is a page.
        role = Role.PAGE if node.role in (Role.FORM, Role.UNSAFE_LINK, Role.ACTION) else node.role
        self.offer(target, role, node.depth, node, node.suspect_in, node.hops + 1, node.non_clicks)

    def _spread(self) -> None:
        """Carry a better depth or role from fetched rows to what they lead to."""
        improved, self._improved = self._improved, set()
        links = self._graph.farther_targets(improved)
        hops = [(node, node.redirect_to) for node in improved if node.redirect_to]
        nodes = self.by_id([row[1] for row in (*links, *hops)])
        depths = {node.id: node.depth or 0 for node in improved}
        for source, target, non_clicks in links:
            self.offer(
                nodes[target], Role.NONE, depths[source] + 1, nodes[source], non_clicks=non_clicks
            )
        for node, target in hops:
            self._pass_on(node, nodes[target])

    def _break_loops(self) -> None:
        endless = self._graph.endless_redirects(self._redirects)
        self._redirects.clear()
        nodes = self.by_id(endless)
        for node in (nodes[each] for each in set(endless)):
            if node.looped:
                note = f"its redirects go round, or on for more than {limits.REDIRECTS} hops"
                self.settle(node, "broken", "redirect-loop", note)
            else:
                # A cookie gate looks like a loop until the cookie that it set is sent back.
                self.reopen([node])
                node.looped = 1

    def _write(self) -> None:
        changed, self._changed = self._changed, {}
        self._graph.save_nodes(
            new=[node for node, stored in changed.items() if stored is None],
            changed=[node for node, stored in changed.items() if stored is not None],
        )
        stored = [(node, was) for node, was in changed.items() if was]
        self._queue.remove([n.id for n, was in stored if was.has_task and not _has_task(n)])
        self._patterns.undefer([n.id for n, was in stored if was.is_deferred and not n.deferred])
        self._queue.put(
            [
                (n.id, n.internal, origin_of(n.url), _LAST_RANK if n.depth is None else n.depth)
                for n in filter(_has_task, changed)
            ]
        )
        self._patterns.defer(
            [
                (n.id, origin_of(n.url), n.signs, n.pattern or "", _sampling_rank(n))
                for n in changed
                if n.deferred
            ]
        )
        self._graph.add_to_counts(self._tally)
        self._tally.clear()


def _has_task(node: Node) -> bool:
    return node.result == "pending" and not node.deferred


def _sampling_rank(node: Node) -> int:
    """The fewest parameters first, then the deepest, then a fixed shuffle.

    An archive by date shows nothing new until its last level. The shuffle leaves out the host, so
    that a copy of the site on another port gets the same sample.
    """
    parameters = min(node.url.count("="), 100)
    height = 2**20 - min(node.depth or 0, 2**20)
    return parameters << 54 | height << 32 | crc32(node.url[len(origin_of(node.url)) :].encode())


def _outcome(node: Node) -> tuple[bool, str, str]:
    return bool(node.internal), node.result, node.reason or ""
