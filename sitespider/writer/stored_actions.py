"""Searching stored links for actions: when a crawl gains a session, or was begun in format 1."""

import json
from collections import defaultdict
from collections.abc import Iterator

from sitespider.items import FETCHED, Link
from sitespider.parse.document import Document
from sitespider.parse.headers import header_in
from sitespider.parse.html import read_page
from sitespider.policy.actions import Cue
from sitespider.policy.admission import Policy, Role
from sitespider.store.crawl import Crawl
from sitespider.store.database import id_batch
from sitespider.store.graph import CLICKED_KINDS, GraphStore, Node
from sitespider.writer.link_graph import LinkGraph


def guard_stored_links(crawl: Crawl, policy: Policy) -> None:
    """Give each unfetched row the role of an action, if its links call for that."""
    for nodes in GraphStore(crawl.db).all_nodes():
        graph = LinkGraph(crawl.db, policy)
        unfetched = [
            node
            for node in graph.track(nodes)
            if node.result not in FETCHED and Role.SUSPECT <= node.role <= Role.PAGE
        ]
        cues = {
            (policy.row_url(url), text): cue
            for source in {node.found_on for node in unfetched if node.found_on}
            for url, text, cue in _cues_on(crawl, source)
        }
        links = _links_to(crawl, unfetched)
        for node in unfetched:
            offers = [policy.role_of(x, cues.get((node.url, x.text))) for x in links[node.id]]
            role, action = max(offers, key=lambda offer: offer[0], default=(node.role, None))
            if action and (role == Role.ACTION or not node.in_sitemap):
                graph.mark_dirty(node)
                node.role, node.action, node.pattern = role, action, None
                graph.apply_policy(node)
        graph.save()
    crawl.update(needs_guard=False)


def _links_to(crawl: Crawl, nodes: list[Node]) -> defaultdict[int, list[Link]]:
    links = defaultdict(list)
    for target, *link in crawl.db.fetch(
        "t.id, t.url, l.fragment, l.kind, l.text, l.rel",
        "batch CROSS JOIN url_rows t CROSS JOIN link_rows l"
        f" WHERE t.id = batch.id AND l.target = t.id AND l.kind IN ({CLICKED_KINDS})",
        batch=id_batch([node.id for node in nodes]),
    ):
        links[target].append(Link(*link))
    return links


def _cues_on(crawl: Crawl, row_id: int) -> Iterator[tuple[str, str, Cue]]:
    page = crawl.db.row(
        "SELECT r.url, p.cues FROM url_rows r JOIN pages p ON p.row_id = r.id WHERE r.id = ?",
        row_id,
    )
    if page and page[1]:
        yield from json.loads(page[1])
    elif page and (stored := crawl.body(row_id)):
        headers, body = stored
        yield from read_page(Document(page[0], body, header_in(headers, "Content-Type"))).cues
