"""Writing visits into the web: each page's row, body and links."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from sitespider.compression import zstd
from sitespider.ipc import results
from sitespider.ipc.messages import FetchResult
from sitespider.items import PAGE_KINDS, Link
from sitespider.parse.headers import header_in
from sitespider.parse.mime import HTML_TYPES
from sitespider.parse.page import Page
from sitespider.policy.admission import Policy, Role
from sitespider.policy.patterns import LinkSource, Pattern, pattern_of, suspect_pattern
from sitespider.policy.urls import looks_like_asset
from sitespider.store.crawl import Crawl
from sitespider.store.graph import Answer, GraphStore, LinkKey, Node
from sitespider.store.previous import PreviousCrawl, keeps_body
from sitespider.writer.link_cache import LinkCache, Sifted
from sitespider.writer.link_graph import LinkGraph
from sitespider.writer.traps import TrapDetector, is_lead

_ASIDE = 2**29
_ONLY_IN_SITEMAPS = 2**30
_NOT_OFFERED = 2**31
_NO_HINTS = Page("")


class _Source(NamedTuple):
    node: Node
    visit: FetchResult
    links: Sifted


class Recorder:
    def __init__(self, crawl: Crawl, earlier: PreviousCrawl | None) -> None:
        self._earlier = earlier
        self._graph = GraphStore(crawl.db)
        self._traps = TrapDetector(crawl)
        self._cache = LinkCache()

    def forget(self) -> None:
        self._cache.clear()

    def record(self, web: LinkGraph, visits: Sequence[FetchResult]) -> list[Pattern]:
        """Returns the patterns that are no longer cut."""
        self.fill_in_copies(visits)
        nodes = web.by_id([visit.claim.id for visit in visits])
        fetched = [(nodes[visit.claim.id], visit) for visit in visits]
        for node, visit in fetched:
            web.settle(node, visit.row.result, visit.row.reason, visit.note)
        self._record_redirects(web, fetched)
        self._traps.begin(web, fetched)
        self._record_links(web, self._sift(fetched))
        self._record_answers(web.policy, fetched)
        return self._traps.conclude(web)

    def _record_redirects(self, web: LinkGraph, fetched: list[tuple[Node, FetchResult]]) -> None:
        hops = {
            node: web.policy.hop_url(visit.row.redirect_to, node.role)
            for node, visit in fetched
            if visit.row.redirect_to
        }
        targets = web.by_url(hops.values())
        for node, url in hops.items():
            web.redirect(node, targets[url])

    def fill_in_copies(self, visits: Sequence[FetchResult]) -> None:
        """Give each unchanged page what the earlier crawl has of it."""
        if self._earlier is None:
            return
        unchanged = {v.claim.before.id: v for v in visits if v.is_unchanged and v.claim.before}
        for row_id, copy in self._earlier.copies(unchanged).items():
            visit = unchanged[row_id]
            visit.page, visit.earlier_link_ids, visit.digest = copy.page, copy.links, copy.digest
            visit.headers, visit.packed_body = copy.headers or "", copy.body
            visit.content_type = header_in(visit.headers, "Content-Type")
            if copy.lacks_cues and copy.body and visit.row.content_type in HTML_TYPES:
                visit.is_unchanged = False
                visit.unparsed = visit.claim.url, zstd.decompress(copy.body), True
                results.parse(visit)

    def _sift(self, fetched: list[tuple[Node, FetchResult]]) -> list[_Source]:
        sources = [
            _Source(node, visit, self._cache.sift(visit.page, _level(node)))
            for node, visit in fetched
            if visit.page and not visit.is_unchanged
        ]
        if self._earlier:
            copied = [(node, visit) for node, visit in fetched if visit.page and visit.is_unchanged]
            ids = [(visit.earlier_link_ids, _level(node)) for node, visit in copied]
            sifted = self._cache.sift_copies(self._earlier, ids)
            sources += [_Source(*pair, each) for pair, each in zip(copied, sifted, strict=True)]
        return sources

    def _record_links(self, web: LinkGraph, sources: list[_Source]) -> None:
        links = [link for source in sources for link in source.links.news.values()]
        is_valid = {link.url: link.valid for link in links}
        row_urls = {url: web.policy.row_url(url) if ok else url for url, ok in is_valid.items()}
        nodes = web.by_url(row_urls.values(), {url for url, ok in is_valid.items() if not ok})
        targets = {url: nodes[row_url] for url, row_url in row_urls.items()}

        levels = [each for source in sources for each in self._offer_links(web, source, targets)]

        keys: list[LinkKey] = [
            (targets[url].id, kind, fragment, text, rel)
            for url, fragment, kind, text, rel, _ in links
        ]
        known = zip(self._graph.link_ids(keys, web.last_stored), levels, strict=True)
        for source in sources:
            self._cache.learn(source.links, islice(known, len(source.links.news)))
        self._graph.save_pages([(n.id, each.ids(), v.page) for n, v, each in sources if v.page])

    def _offer_links(
        self, web: LinkGraph, source: _Source, targets: dict[str, Node]
    ) -> Iterator[int]:
        """Yields, for each new link, the level from which it has now been offered in full."""
        node, visit, links = source.node, source.visit, source.links.news.values()
        assert visit.page
        judged = self._traps.link_source(web, node, visit, links, targets)
        stale = judged if judged and not judged.is_fresh else None
        cues = {(web.policy.row_url(url), text): cue for url, text, cue in visit.page.cues}
        depth = None if node.depth is None else node.depth + 1
        level = _level(node)
        for link in links:
            target, pattern = targets[link.url], None
            cue = cues.get((target.url, link.text)) if cues else None
            full_role, action = web.policy.role_of(link, cue)
            role = full_role
            if target.internal and role == Role.PAGE and target.role < Role.PAGE:
                if visit.followed is not None and link.url not in visit.followed:
                    role = Role.MENTIONED
                elif judged and (pattern := _pattern_for(link, target.url, judged)):
                    role = Role.SUSPECT
            elif role == Role.ASSET and stale and target.internal and is_lead(node, link):
                role, pattern = Role.SUSPECT_ASSET, _chain_pattern(target.url, stale)
            non_clicks = node.non_clicks if link.kind in PAGE_KINDS else 1
            web.offer(target, role, depth, node, pattern, non_clicks=non_clicks, action=action)
            # A row that only a sitemap names is still waiting for another page to link to it.
            is_whole = target.role >= full_role and (target is not node or depth is not None)
            yield level if is_whole else _NOT_OFFERED

    def _record_answers(self, policy: Policy, fetched: list[tuple[Node, FetchResult]]) -> None:
        answers, bodies = [], []
        for node, visit in fetched:
            row, hints = visit.row, visit.page or _NO_HINTS
            answers.append(
                Answer(
                    node.id, row.status, row.content_type, row.size, row.elapsed_ms,
                    row.fetched_at, row.title, hints.description, hints.canonical,
                    int(hints.noindex), int(hints.nofollow), visit.digest,
                    int(visit.names_fragment), visit.validator,
                )
            )  # fmt: skip
            if visit.packed_body and keeps_body(policy.options.bodies, row.content_type):
                bodies.append((node.id, visit.headers, visit.packed_body))
        self._graph.save_answers(answers)
        self._graph.save_bodies(bodies)


def _pattern_for(link: Link, url: str, source: LinkSource) -> Pattern | None:
    """None if the link is above suspicion."""
    if link.kind not in PAGE_KINDS:  # A canonical, which is trusted as far as its page is.
        return Pattern(0, pattern_of(url)) if source.pattern else None
    if looks_like_asset(url):
        return None if source.is_fresh else _chain_pattern(url, source)
    return suspect_pattern(link, url, source)


def _chain_pattern(url: str, source: LinkSource) -> Pattern:
    """For a file that a stale page names. It may prove to be one more page of an endless chain."""
    is_chain = source.pattern and not source.pattern.signs
    return source.pattern if source.pattern and is_chain else Pattern(0, pattern_of(url))


def _level(node: Node) -> int:
    return _ONLY_IN_SITEMAPS if node.depth is None else node.depth + node.non_clicks * _ASIDE
