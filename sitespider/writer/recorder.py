"""Recording results: each one's row, redirect, links and body."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from sitespider.ipc.results import FetchResult
from sitespider.items import PAGE_KINDS, Link
from sitespider.policy.admission import Role
from sitespider.policy.patterns import LinkSource, Pattern, pattern_of, suspect_pattern
from sitespider.policy.urls import looks_like_asset
from sitespider.store.crawl import Crawl
from sitespider.store.graph import GraphStore, LinkKey, Node
from sitespider.store.previous import PreviousCrawl, keeps_body
from sitespider.store.responses import ResponseStore
from sitespider.writer.link_cache import LinkCache, PageLinks
from sitespider.writer.link_graph import SLICE_SIZE, LinkGraph
from sitespider.writer.traps import TrapDetector, may_extend_chain

# A page's distance from the start is its (non_clicks, depth) as one number.
_NON_CLICK = 2**29
_ONLY_IN_SITEMAPS = 2**60
_NOT_OFFERED = 2**61


class Recorder:
    """Writes the results of rows into a `LinkGraph`, a batch at a time."""

    def __init__(self, crawl: Crawl, previous: PreviousCrawl | None) -> None:
        self._previous = previous
        self._store = GraphStore(crawl.db)
        self._responses = ResponseStore(crawl.db)
        self._traps = TrapDetector(crawl)
        self._cache = LinkCache()
        # How each page of the batch was judged, by its first slice of links.
        self._sources: dict[Node, LinkSource | None] = {}

    def clear_cache(self) -> None:
        """Have every link offered again, as a new policy needs."""
        self._cache.clear()

    def record(self, graph: LinkGraph, results: Sequence[FetchResult]) -> list[Pattern]:
        """Record the results, and return the URL patterns that are no longer cut."""
        nodes = graph.by_id([result.claim.id for result in results])
        fetched = {nodes[result.claim.id]: result for result in results}
        for node, result in fetched.items():
            graph.set_result(node, result.row.result, result.row.reason, result.note)
        _record_redirects(graph, fetched)
        self._traps.begin_batch(graph, fetched)
        self._record_pages(graph, fetched)
        self._responses.save_fields(results)
        self._responses.save_bodies(
            [
                (result.claim.id, result.headers, result.compressed_body)
                for result in results
                if result.compressed_body
                and keeps_body(graph.policy.options.bodies, result.row.content_type)
            ]
        )
        return self._traps.end_batch(graph)

    def _record_pages(self, graph: LinkGraph, fetched: Mapping[Node, FetchResult]) -> None:
        """Store each page and its links. Very many links are taken a slice at a time."""
        pages = {node: result for node, result in fetched.items() if result.page}
        link_ids: dict[Node, dict[int, None]] = {node: {} for node in pages}
        self._sources = {}
        unfinished, start = pages, 0
        while unfinished:
            if start:
                graph.flush(keep=fetched)
            sliced = self._split_known(unfinished, slice(start, start + SLICE_SIZE))
            self._record_links(graph, unfinished, sliced)
            for node, links in sliced.items():
                link_ids[node] |= links.ids()
            start += SLICE_SIZE
            unfinished = {node: r for node, r in unfinished.items() if r.link_count > start}
        self._responses.save_pages(
            [(node.id, list(link_ids[node]), r.page) for node, r in pages.items() if r.page]
        )

    def _record_links(
        self, graph: LinkGraph, fetched: Mapping[Node, FetchResult], pages: Mapping[Node, PageLinks]
    ) -> None:
        new = [link for links in pages.values() for link in links.new.values()]
        is_valid = {link.url: link.valid for link in new}
        row_urls = {url: graph.policy.row_url(url) if ok else url for url, ok in is_valid.items()}
        nodes = graph.by_url(row_urls.values(), {url for url, ok in is_valid.items() if not ok})
        targets = {url: nodes[row_url] for url, row_url in row_urls.items()}

        distances = [
            distance
            for node, links in pages.items()
            for distance in self._offer_links(graph, node, fetched[node], links, targets)
        ]

        keys: list[LinkKey] = [
            (targets[url].id, kind, fragment, text, rel)
            for url, fragment, kind, text, rel, _ in new
        ]
        entries = zip(self._store.link_ids(keys, graph.last_stored_id), distances, strict=True)
        for links in pages.values():
            self._cache.add(links, islice(entries, len(links.new)))

    def _split_known(
        self, fetched: Mapping[Node, FetchResult], part: slice
    ) -> dict[Node, PageLinks]:
        pages = {
            node: self._cache.split_known(result.page, part, _distance(node))
            for node, result in fetched.items()
            if result.page and not result.is_unchanged
        }
        if self._previous:
            copied = [node for node in fetched if node not in pages]
            ids = [(fetched[node].previous_link_ids[part], _distance(node)) for node in copied]
            links = self._cache.split_known_copies(self._previous, ids)
            pages.update(zip(copied, links, strict=True))
        return pages

    def _offer_links(
        self,
        graph: LinkGraph,
        node: Node,
        result: FetchResult,
        page_links: PageLinks,
        targets: Mapping[str, Node],
    ) -> Iterator[int]:
        """Offer each new link to its target. Yields the distance to cache for the link."""
        assert result.page
        policy, links = graph.policy, page_links.new.values()
        if node not in self._sources:
            self._sources[node] = self._traps.judge_page(
                graph, node, result, links, targets, has_more_links=result.link_count > SLICE_SIZE
            )
        source = self._sources[node]
        stale = source if source and not source.is_fresh else None
        cues = {(policy.row_url(url), text): cue for url, text, cue in result.page.cues}
        followed = result.followed
        if followed is not None:
            followed = followed | {r.url for r in result.requests if r.role == Role.SUSPECT}
        depth = None if node.depth is None else node.depth + 1
        distance, steps = _distance(node), node.non_clicks
        for link in links:
            target, pattern = targets[link.url], None
            cue = cues.get((target.url, link.text)) if cues else None
            full_role, action = policy.role_of(link, cue)
            role = full_role
            if target.internal and role == Role.PAGE and target.role < Role.PAGE:
                if followed is not None and link.url not in followed:
                    role = Role.MENTIONED
                elif source and (pattern := _suspect_pattern(link, target.url, source)):
                    role = Role.SUSPECT
            elif role == Role.ASSET and stale and target.internal and may_extend_chain(node, link):
                role, pattern = Role.SUSPECT_ASSET, _chain_pattern(target.url, stale)
            non_clicks = steps if link.kind in PAGE_KINDS else steps + 1
            graph.offer(target, role, depth, node, pattern, non_clicks=non_clicks, action=action)
            # If the target got less than the link could give, a later page must offer it again.
            # So must it if this is a page's link to itself, and only a sitemap leads to the page.
            is_in_full = target.role >= full_role and (target is not node or depth is not None)
            yield distance if is_in_full else _NOT_OFFERED


def _record_redirects(graph: LinkGraph, fetched: Mapping[Node, FetchResult]) -> None:
    hops = {
        node: graph.policy.redirect_row_url(result.row.redirect_to, node.role)
        for node, result in fetched.items()
        if result.row.redirect_to
    }
    targets = graph.by_url(hops.values())
    for node, url in hops.items():
        graph.add_redirect(node, targets[url])


def _suspect_pattern(link: Link, url: str, source: LinkSource) -> Pattern | None:
    """Give the pattern under which the link's target is sampled, or None to fetch it outright."""
    if link.kind not in PAGE_KINDS:  # A canonical, which is trusted as far as its page is.
        return Pattern(0, pattern_of(url)) if source.pattern else None
    if looks_like_asset(url):
        return None if source.is_fresh else _chain_pattern(url, source)
    return suspect_pattern(link, url, source)


def _chain_pattern(url: str, source: LinkSource) -> Pattern:
    """Give the pattern of a file that a stale page names, which may extend an endless chain."""
    if source.pattern and not source.pattern.signs:
        return source.pattern
    return Pattern(0, pattern_of(url))


def _distance(node: Node) -> int:
    return _ONLY_IN_SITEMAPS if node.depth is None else node.non_clicks * _NON_CLICK + node.depth
