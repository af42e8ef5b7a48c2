"""Applying a changed policy to stored rows, and queueing fetched rows again."""

from collections.abc import Sequence

from sitespider.items import FETCHED
from sitespider.policy.admission import Policy, Role
from sitespider.store import refetching, schema
from sitespider.store.crawl import Crawl
from sitespider.store.graph import GraphStore, Node
from sitespider.writer.link_graph import LinkGraph
from sitespider.writer.rounds import begin_rounds


def rescope(
    crawl: Crawl, policy: Policy, *, retry: bool = False, fill_in_bodies: bool = False
) -> None:
    """Queue the rows that the policy now admits, and skip those that it no longer does.

    `retry` also queues failed rows, and `fill_in_bodies` those whose body is now wanted.
    """
    failing = refetching.failing_redirects(crawl.db) if retry else set()
    has_moved_links = False
    for nodes in GraphStore(crawl.db).all_nodes():
        graph = LinkGraph(crawl.db, policy)
        to_refetch = _lacking_bodies(crawl, policy, nodes) if fill_in_bodies else []
        to_drop: list[Node] = []
        to_merge: list[Node] = []
        for node in graph.track(nodes):
            if node.reason == "invalid-url" and not node.internal:
                continue
            has_joined = False
            if (is_internal := policy.site.contains(node.url)) != node.internal:
                graph.set_internal(node, is_internal)
                has_joined, has_moved_links = is_internal, True
            may_merge = (has_joined or node.result not in FETCHED) and node.role < Role.SEED
            if may_merge and policy.row_url(node.url) != node.url:
                to_merge.append(node)
            elif node.result not in FETCHED:
                graph.apply_policy(node)
            elif retry and (node.result in ("broken", "unverified") or node.id in failing):
                # A hop that nothing links to comes back only if a redirect still leads to it.
                (to_drop if node.hops else to_refetch).append(node)
            # An outside page was only checked, so its links have still to be read.
            elif (has_joined and node.result == "ok") or (retry and node.reason == "truncated"):
                to_refetch.append(node)
        graph.reopen(to_refetch)
        replacements = _merge_into_bare_urls(graph, to_merge) | _nearest_sources(to_drop)
        graph.save()
        if replacements:
            moves = [(node.id, replacement) for node, replacement in replacements.items()]
            refetching.replace_references(crawl.db, moves)
            graph.remove(replacements)
            graph.save()
            has_moved_links = True
    begin_rounds(crawl.db, policy)
    if has_moved_links:
        schema.drop_derived_tables(crawl.db)


def refetch_redirects_to(crawl: Crawl, policy: Policy, maintenance_url: str) -> None:
    """Queue the rows again that were temporarily redirected to a maintenance page."""
    for page in GraphStore(crawl.db).nodes_by_url([maintenance_url]):
        refetch(crawl, policy, refetching.temporary_redirects_to(crawl.db, page.id))


def refetch(crawl: Crawl, policy: Policy, ids: Sequence[int]) -> None:
    """Queue rows again whose responses were a maintenance page's or a barrier's."""
    graph = LinkGraph(crawl.db, policy)
    stored = graph.track(GraphStore(crawl.db).nodes_by_id(ids))
    nodes = [node for node in stored if node.result in FETCHED]
    targets = graph.by_id({node.redirect_to for node in nodes if node.redirect_to})
    graph.reopen(nodes)
    for target in targets.values():
        if target.hops and target.result not in FETCHED:  # Nothing links to it.
            graph.mark_dirty(target)
            target.role = Role.MENTIONED
            graph.apply_policy(target)
    graph.save()


def _merge_into_bare_urls(graph: LinkGraph, nodes: list[Node]) -> dict[Node, int | None]:
    """Pass each row's offers to its URL less the ignored parameters, and give that row's id."""
    replacements: dict[Node, int | None] = {}
    for node in nodes:
        url = graph.policy.row_url(node.url)
        bare = graph.by_url([url])[url]
        source = graph.node(node.found_on) if node.found_on else None
        graph.offer(
            *(bare, node.role, node.depth, source, node.suspect_in),
            hops=node.hops,
            non_clicks=node.non_clicks,
            action=node.action,
        )
        if bare.found_on == node.id:
            graph.mark_dirty(bare)
            bare.found_on = node.found_on
        replacements[node] = bare.id
    return replacements


def _nearest_sources(hops: list[Node]) -> dict[Node, int | None]:
    """Give, for each hop, the nearest row on the way to it that is not one of the hops."""
    by_id, sources = {node.id: node for node in hops}, {}
    for node in hops:
        source = node.found_on
        while source in by_id:
            source = by_id[source].found_on
        sources[node] = source
    return sources


def _lacking_bodies(crawl: Crawl, policy: Policy, nodes: list[Node]) -> list[Node]:
    """Find the rows with no stored body, except those that the policy would not fetch again."""
    ids = [node.id for node in nodes]
    lacking = refetching.lacking_bodies(crawl.db, ids, policy.options.bodies)
    return [
        node
        for node in nodes
        if node.id in lacking
        and not policy.why_skipped(node.url, node.role, node.depth, node.suspect_in)
    ]
