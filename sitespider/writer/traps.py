"""Trap detection: judging what each page yields, and charging that to its URL pattern's budget."""

import re
from collections.abc import Collection, Mapping

from sitespider.ipc.results import FetchResult
from sitespider.items import PAGE_KINDS, Link
from sitespider.parse.document import Document
from sitespider.parse.headers import header_in
from sitespider.parse.mime import HTML_TYPES
from sitespider.policy.admission import Policy, Role
from sitespider.policy.novelty import Novelty
from sitespider.policy.patterns import LinkSource, Pattern, is_paginated
from sitespider.policy.traps import PatternBudget
from sitespider.policy.urls import origin_of
from sitespider.store.crawl import Crawl
from sitespider.store.graph import Node
from sitespider.store.patterns import PatternStore
from sitespider.store.responses import ResponseStore
from sitespider.writer.link_graph import LinkGraph

_IS_DOWNLOAD = re.compile(r"(image|audio|video)/|application/(?!.*(json|xml)$)").match
# Where scripts that load pictures late keep their URLs.
_LAZY = frozenset({"data-src", "data-srcset", "data-original", "data-lazy-src"})
_READ_FOR_LINKS = HTML_TYPES | {"text/css"}
# A fresh page also renews the budgets of this many suspects on the way to it.
_CREDITED_ANCESTORS = 3


def may_extend_chain(source: Node, link: Link) -> bool:
    """Whether the link can extend an endless chain: it leads to a page, or from asset to asset."""
    return link.kind in PAGE_KINDS or (source.role <= Role.ASSET and link.kind != "form")


class TrapDetector:
    """Judges pages. For each batch, call `begin_batch`, `judge_page` for each, and `end_batch`."""

    def __init__(self, crawl: Crawl) -> None:
        self._crawl = crawl
        self._store = PatternStore(crawl.db)
        self._novelty = Novelty()
        # This batch's suspects, with the pattern that each had when it was fetched.
        self._suspects: dict[Node, Pattern] = {}
        self._budgets: dict[Pattern, PatternBudget] = {}
        self._fresh: list[Node] = []

    def begin_batch(self, graph: LinkGraph, fetched: Mapping[Node, FetchResult]) -> None:
        """Judge the suspects that gave no page. Their redirects are recorded by now."""
        self._suspects = {node: pattern for node in fetched if (pattern := node.suspect_in)}
        self._budgets = self._store.budgets(set(self._suspects.values()))
        self._fresh = []
        for node, result in fetched.items():
            if node in self._suspects and not result.page and result.row.result != "skipped":
                self._judge_non_page(graph, node, result)

    def _judge_non_page(self, graph: LinkGraph, node: Node, result: FetchResult) -> None:
        budget, row = self._budgets[self._suspects[node]], result.row
        target = graph.node(node.redirect_to) if node.redirect_to else None
        if target and target.found_on == node.id:
            if not target.internal:  # An outside link that is known in no other way.
                self._fresh.append(node)
            elif target.result == "pending":
                return  # The target will be charged in its place.
        elif row.result == "ok" and node.role >= Role.SUSPECT and _is_a_file(result):
            self._fresh.append(node)
        # A broken link does not count as machinery, since users want each one found.
        is_machinery = budget.pattern.signs > 0 and row.result != "broken"
        budget.charge(is_machinery=is_machinery, grew=False)

    def judge_page(
        self,
        graph: LinkGraph,
        node: Node,
        result: FetchResult,
        links: Collection[Link],
        targets: Mapping[str, Node],
        *,
        has_more_links: bool,
    ) -> LinkSource | None:
        """Judge a page by its new links. None means that all of its links are above suspicion."""
        policy, page = graph.policy, result.page
        if not (page and policy.options.traps and result.row.content_type in _READ_FOR_LINKS):
            return None
        # Negative if a link leads to a URL that is not yet a suspect, or better: the site grows.
        # Zero if the weakest target is a suspect, which a fresh page would clear.
        margin = min(
            (
                target.role - (Role.SUSPECT if link.kind in PAGE_KINDS else Role.SUSPECT_ASSET)
                for link in links
                if may_extend_chain(node, link) and (target := targets[link.url]).internal
            ),
            default=1,
        )
        if has_more_links:  # Any of the rest may lead to a new URL.
            margin = -1
        pattern = self._suspects.get(node)
        is_fresh = False
        if pattern:
            is_fresh = self._judge_suspect(policy, node, result, links, grew=margin < 0)
        elif margin <= 0:  # Otherwise, nothing depends on whether it is fresh.
            is_fresh = not _is_declared_machinery(policy, result, 0) and self._is_fresh(
                result, links
            )
        if result.body and is_paginated(node.url):
            # A sorted or filtered listing shows the entries of any of its pages.
            self._learn(result.body, result.content_type)
        nofollow = page.facts.nofollow and policy.heeds_nofollow
        return LinkSource(node.url, pattern, is_fresh=is_fresh, nofollow=nofollow)

    def _judge_suspect(
        self,
        policy: Policy,
        node: Node,
        result: FetchResult,
        links: Collection[Link],
        *,
        grew: bool,
    ) -> bool:
        """Credit or charge the suspect's pattern, and return whether its page is fresh."""
        budget = self._budgets[self._suspects[node]]
        signs, has_query = budget.pattern.signs, "?" in node.url
        is_machinery, is_fresh = _is_declared_machinery(policy, result, signs), False
        if not is_machinery and signs and node.found_on:
            title = ResponseStore(self._crawl.db).title_of(node.found_on)
            has_own_title = title != result.row.title
            # With a path and a title of its own it is a page, however little it says.
            is_fresh = has_own_title and not (has_query or grew)
            if not is_fresh:
                self._read_source(node.found_on)
                is_fresh = self._is_fresh(result, links, is_variant=True)
            is_machinery = has_query and not has_own_title
        elif not is_machinery:
            is_fresh = self._is_fresh(result, links)
        if is_fresh:
            self._fresh.append(node)
        else:
            budget.charge(is_machinery=is_machinery, grew=grew)
        return is_fresh

    def _is_fresh(
        self, result: FetchResult, links: Collection[Link], *, is_variant: bool = False
    ) -> bool:
        url = result.row.url
        if is_variant:  # Its title and links differ from its page's, even if its content does not.
            is_fresh = self._novelty.has_new_media(url, links)
        else:
            is_fresh = self._novelty.has_new_title_or_links(url, result.row.title or "", links)
        if is_fresh or result.body is None:
            return True
        document = Document(url, result.body, result.content_type)
        if self._novelty.has_new_images(_lazy_pictures(document)):
            return True
        return self._novelty.has_new_text(url, document.passages(), links, is_variant=is_variant)

    def _read_source(self, row_id: int) -> None:
        """Learn the text of the page that a variant may copy. Most pages are judged without it."""
        if self._novelty.is_first_read(row_id) and (stored := self._crawl.body(row_id)):
            headers, body = stored
            self._learn(body, header_in(headers, "Content-Type"))

    def _learn(self, body: bytes, content_type: str) -> None:
        document = Document("", body, content_type)
        self._novelty.has_new_images(_lazy_pictures(document))
        self._novelty.learn_text(document.passages())

    def end_batch(self, graph: LinkGraph) -> list[Pattern]:
        """Save the budgets. Returns the cut patterns that have now led to a fresh page."""
        credited = [self._suspects[node] for node in self._fresh]
        generation = set(self._fresh)
        for _ in range(_CREDITED_ANCESTORS):
            ids = {node.found_on for node in generation if node.found_on}
            generation = {node for node in graph.by_id(ids).values() if node.pattern}
            credited += filter(None, (node.suspect_in for node in generation))
        budgets = self._budgets | self._store.budgets(set(credited) - self._budgets.keys())
        restored = []
        for budget in map(budgets.__getitem__, credited):
            budget.fresh += 1
            if budget.cut:
                budget.cut = False
                restored.append(budget.pattern)
        self._store.save(budgets.values())
        graph.policy.cut_patterns.difference_update(restored)
        return restored


def _is_a_file(result: FetchResult) -> bool:
    """Whether it is a download or a static file. A generated feed or export is neither."""
    is_static = result.validator is not None and "?" not in result.row.url
    return is_static or bool(_IS_DOWNLOAD(result.row.content_type or ""))


def _is_declared_machinery(policy: Policy, result: FetchResult, signs: int) -> bool:
    """Whether the page says that it is not worth indexing, and is to be believed."""
    assert result.page
    url, canonical = result.row.url, result.page.facts.canonical
    if signs and result.row.result == "unverified":
        return True
    # Whole members' areas say noindex, and whole sites name the wrong canonical.
    if result.page.facts.noindex and policy.heeds_noindex and (signs or not policy.has_session):
        return True
    return bool(signs and canonical and _without_host(canonical) != _without_host(url))


def _without_host(url: str) -> str:
    """Strip the URL's host, since a staging site's canonicals name the live one."""
    return url.removeprefix(origin_of(url)).lower() if "/" in url[len("https://") :] else url


def _lazy_pictures(document: Document) -> list[str]:
    images = (node.attributes for node in document.select("img"))
    return [image[name] or "" for image in images for name in image.keys() & _LAZY]
