"""Holding stored rows to the options, when a crawl begins and whenever they change."""

from collections.abc import Sequence

from sitespider.items import FETCHED
from sitespider.policy.admission import Policy, Role
from sitespider.store import refetching, schema
from sitespider.store.crawl import Crawl
from sitespider.store.graph import GraphStore, Node
from sitespider.writer.link_graph import LinkGraph
from sitespider.writer.rounds import begin_rounds

_AT_A_TIME = 10_000


def enqueue_seeds(crawl: Crawl, policy: Policy, urls: Sequence[str], role: int) -> None:
    """Queue the URLs that a crawl begins with."""
    graph = GraphStore(crawl.db)
    for start in range(0, len(urls), _AT_A_TIME):
        some = urls[start : start + _AT_A_TIME]
        web = LinkGraph(crawl.db, policy)
        nodes = web.by_url(some)
        for url in some:
            web.offer(nodes[url], role, 0, None)
        web.save()
        if not policy.follows_links:
            graph.save_listed([nodes[url].id for url in some], start)


def rescope(
    crawl: Crawl, policy: Policy, *, retry: bool = False, fill_in_bodies: bool = False
) -> None:
    """Reopen what the options now admit, and skip what they no longer do."""
    graph = GraphStore(crawl.db)
    failing = refetching.failing_redirects(crawl.db) if retry else set()
    has_changed = False
    for nodes in graph.all_nodes():
        web = LinkGraph(crawl.db, policy)
        again = _without_bodies(crawl, policy, nodes) if fill_in_bodies else []
        dropped: list[Node] = []
        tracked: list[Node] = []
        for node in web.adopt(nodes):
            if node.reason == "invalid-url" and not node.internal:
                continue
            joined = False
            if (internal := policy.site.contains(node.url)) != node.internal:
                web.set_internal(node, internal)
                joined, has_changed = internal, True
            may_merge = (joined or node.result not in FETCHED) and node.role < Role.SEED
            if may_merge and policy.row_url(node.url) != node.url:
                tracked.append(node)
            elif node.result not in FETCHED:
                web.judge(node)
            elif retry and (node.result in ("broken", "unverified") or node.id in failing):
                # A hop that nothing links to comes back only if a redirect still leads to it.
                (dropped if node.hops else again).append(node)
            # An outside page was only checked, so its links have still to be read.
            elif (joined and node.result == "ok") or (retry and node.reason == "truncated"):
                again.append(node)
        web.reopen(again)
        heirs = _merged_into_bare_urls(web, tracked) | _sources_of(dropped)
        web.save()
        if heirs:
            refetching.divert(crawl.db, [(node.id, heir) for node, heir in heirs.items()])
            web.remove(heirs)
            web.save()
            has_changed = True
    begin_rounds(crawl.db, policy)
    if has_changed:
        schema.drop_indexes(crawl.db)


def undo_redirects_to(crawl: Crawl, policy: Policy, url: str) -> None:
    """That URL has proved to stand in for all others during an outage."""
    for stand_in in GraphStore(crawl.db).nodes_by_url([url]):
        undo_answers(crawl, policy, refetching.sent_for_now_to(crawl.db, stand_in.id))


def undo_answers(crawl: Crawl, policy: Policy, ids: Sequence[int]) -> None:
    """Queue rows again whose answers were a maintenance page's or a barrier's."""
    web = LinkGraph(crawl.db, policy)
    nodes = [
        node for node in web.adopt(GraphStore(crawl.db).nodes_by_id(ids)) if node.result in FETCHED
    ]
    targets = {node.redirect_to for node in nodes if node.redirect_to}
    web.reopen(nodes)
    for target in map(web.by_id(targets).__getitem__, targets):
        if target.hops and target.result not in FETCHED:  # Nothing links to it.
            web.touch(target)
            target.role = Role.MENTIONED
            web.judge(target)
    web.save()


def _merged_into_bare_urls(web: LinkGraph, tracked: list[Node]) -> dict[Node, int | None]:
    """These have a parameter that is now dropped: the option is new, or they joined the site."""
    heirs: dict[Node, int | None] = {}
    for node in tracked:
        url = web.policy.row_url(node.url)
        bare = web.by_url([url])[url]
        source = web.by_id([node.found_on])[node.found_on] if node.found_on else None
        web.offer(
            bare,
            node.role,
            node.depth,
            source,
            node.suspect_in,
            node.hops,
            node.non_clicks,
            node.action,
        )
        if bare.found_on == node.id:
            web.touch(bare)
            bare.found_on = node.found_on
        heirs[node] = bare.id
    return heirs


def _sources_of(hops: list[Node]) -> dict[Node, int | None]:
    """For each, the nearest row on the way to it that is not among them."""
    by_id, sources = {node.id: node for node in hops}, {}
    for node in hops:
        source = node.found_on
        while source in by_id:
            source = by_id[source].found_on
        sources[node] = source
    return sources


def _without_bodies(crawl: Crawl, policy: Policy, nodes: list[Node]) -> list[Node]:
    """A row that the options no longer admit keeps its answer, since it would not get another."""
    ids = [node.id for node in nodes]
    lacking = refetching.lacking_bodies(crawl.db, ids, policy.options.bodies)
    return [
        node
        for node in nodes
        if node.id in lacking
        and not policy.why_skipped(node.url, node.role, node.depth, node.suspect_in)
    ]
