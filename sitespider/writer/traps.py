"""Judging what each fetched page yields, and charging it to the budget of its URL's pattern."""

import re
from collections.abc import Collection, Mapping

from sitespider.compression import zstd
from sitespider.ipc.messages import FetchResult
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
from sitespider.writer.link_graph import LinkGraph

_IS_DOWNLOAD = re.compile(r"(image|audio|video)/|application/(?!.*(json|xml)$)").match
# Where scripts that load pictures late keep their URLs.
_LAZY = frozenset({"data-src", "data-srcset", "data-original", "data-lazy-src"})
_READ_FOR_LINKS = HTML_TYPES | {"text/css"}
# A fresh page also renews the budgets of this many suspects on the way to it.
_CREDITED_ANCESTORS = 3


def is_lead(source: Node, link: Link) -> bool:
    """Whether it can be a step in an endless chain: to a page, or from one asset to the next."""
    return link.kind in PAGE_KINDS or (source.role <= Role.ASSET and link.kind != "form")


class TrapDetector:
    """For each batch: call `begin`, then `link_source` for each page, then `conclude`."""

    def __init__(self, crawl: Crawl) -> None:
        self._crawl = crawl
        self._store = PatternStore(crawl.db)
        self._novelty = Novelty()
        # This batch's suspects, with the pattern that each had when it was fetched.
        self._suspects: dict[Node, Pattern] = {}
        self._budgets: dict[Pattern, PatternBudget] = {}
        self._fresh: list[Node] = []

    def begin(self, web: LinkGraph, fetched: Collection[tuple[Node, FetchResult]]) -> None:
        """Judge the suspects that gave no page. Their redirects are recorded by now."""
        self._suspects = {node: pattern for node, _ in fetched if (pattern := node.suspect_in)}
        self._budgets = self._store.budgets(set(self._suspects.values()))
        self._fresh = []
        for node, visit in fetched:
            if node in self._suspects and not visit.page and visit.row.result != "skipped":
                self._judge_other_answer(web, node, visit)

    def _judge_other_answer(self, web: LinkGraph, node: Node, visit: FetchResult) -> None:
        budget, row = self._budgets[self._suspects[node]], visit.row
        target = web.by_id([node.redirect_to])[node.redirect_to] if node.redirect_to else None
        if target and target.found_on == node.id:
            if not target.internal:  # An outside link that is known in no other way.
                self._fresh.append(node)
            elif target.result == "pending":
                return  # The target will be charged in its place.
        elif row.result == "ok" and node.role >= Role.SUSPECT and _is_a_file(visit):
            self._fresh.append(node)
        # Users want to know of broken links, so those are no sign.
        is_machinery = budget.pattern.signs > 0 and row.result != "broken"
        budget.charge(is_machinery=is_machinery, grew=False)

    def link_source(
        self,
        web: LinkGraph,
        node: Node,
        visit: FetchResult,
        links: Collection[Link],
        targets: Mapping[str, Node],
    ) -> LinkSource | None:
        """Judge a page. None means that all of its links are above suspicion."""
        policy, page = web.policy, visit.page
        if not (page and policy.options.traps and visit.row.content_type in _READ_FOR_LINKS):
            return None
        # By how much the least trusted of its targets is above suspicion.
        trust = min(
            (
                target.role - (Role.SUSPECT if link.kind in PAGE_KINDS else Role.SUSPECT_ASSET)
                for link in links
                if is_lead(node, link) and (target := targets[link.url]).internal
            ),
            default=1,
        )
        pattern = self._suspects.get(node)
        is_fresh = False
        if pattern:
            is_fresh = self._judge_suspect(policy, node, visit, links, grew=trust < 0)
        elif trust <= 0:  # Otherwise, nothing depends on whether it is fresh.
            is_fresh = not _is_declared_machinery(policy, visit, 0) and self._is_fresh(visit, links)
        if visit.packed_body and is_paginated(node.url):
            # A sorted or filtered listing shows the entries of any of its pages.
            self._learn(zstd.decompress(visit.packed_body), visit.content_type)
        nofollow = page.nofollow and policy.heeds_nofollow
        return LinkSource(node.url, pattern, is_fresh=is_fresh, nofollow=nofollow)

    def _judge_suspect(
        self, policy: Policy, node: Node, visit: FetchResult, links: Collection[Link], *, grew: bool
    ) -> bool:
        """Credit or charge its pattern, and say whether it is fresh."""
        budget = self._budgets[self._suspects[node]]
        signs, has_query = budget.pattern.signs, "?" in node.url
        is_machinery, is_fresh = _is_declared_machinery(policy, visit, signs), False
        if not is_machinery and signs and node.found_on:
            title = self._crawl.db.value("SELECT title FROM url_rows WHERE id = ?", node.found_on)
            has_own_title = title != visit.row.title
            # With a path and a title of its own it is a page, however little it says.
            is_fresh = has_own_title and not (has_query or grew)
            if not is_fresh:
                self._read_source(node.found_on)
                is_fresh = self._is_fresh(visit, links, is_variant=True)
            is_machinery = has_query and not has_own_title
        elif not is_machinery:
            is_fresh = self._is_fresh(visit, links)
        if is_fresh:
            self._fresh.append(node)
        else:
            budget.charge(is_machinery=is_machinery, grew=grew)
        return is_fresh

    def _is_fresh(
        self, visit: FetchResult, links: Collection[Link], *, is_variant: bool = False
    ) -> bool:
        url = visit.row.url
        if is_variant:  # Its title and links differ from its page's, even if its content does not.
            is_fresh = self._novelty.in_media(url, links)
        else:
            is_fresh = self._novelty.at_a_glance(url, visit.row.title or "", links)
        if is_fresh or visit.packed_body is None:
            return True
        document = Document(url, zstd.decompress(visit.packed_body), visit.content_type)
        if self._novelty.in_pictures(_lazy_pictures(document)):
            return True
        return self._novelty.in_text(url, document.passages(), links, is_variant=is_variant)

    def _read_source(self, row_id: int) -> None:
        """Learn the page that a variant may be a copy of. Most pages are fresh at a glance."""
        if self._novelty.is_unread(row_id) and (stored := self._crawl.body(row_id)):
            headers, body = stored
            self._learn(body, header_in(headers, "Content-Type"))

    def _learn(self, body: bytes, content_type: str) -> None:
        document = Document("", body, content_type)
        self._novelty.in_pictures(_lazy_pictures(document))
        self._novelty.learn_text(document.passages())

    def conclude(self, web: LinkGraph) -> list[Pattern]:
        """Save the budgets. Returns the cut patterns that have now led to a fresh page."""
        credited = [self._suspects[node] for node in self._fresh]
        generation = set(self._fresh)
        for _ in range(_CREDITED_ANCESTORS):
            ids = {node.found_on for node in generation if node.found_on}
            nodes = web.by_id(ids)
            generation = {nodes[each] for each in ids if nodes[each].pattern}
            credited += filter(None, (node.suspect_in for node in generation))
        budgets = self._budgets | self._store.budgets(set(credited) - self._budgets.keys())
        restored = []
        for budget in map(budgets.__getitem__, credited):
            budget.fresh += 1
            if budget.cut:
                budget.cut = False
                restored.append(budget.pattern)
        self._store.save(budgets.values())
        web.policy.cut_patterns.difference_update(restored)
        return restored


def _is_a_file(visit: FetchResult) -> bool:
    """A download, or a file that the server has on disk. A generated feed or export is neither."""
    is_static = visit.validator is not None and "?" not in visit.row.url
    return is_static or bool(_IS_DOWNLOAD(visit.row.content_type or ""))


def _is_declared_machinery(policy: Policy, visit: FetchResult, signs: int) -> bool:
    """Whether the page says that it is not worth indexing, and is to be believed."""
    assert visit.page
    url, canonical = visit.row.url, visit.page.canonical
    if signs and visit.row.result == "unverified":
        return True
    # Whole members' areas say noindex, and whole sites name the wrong canonical.
    if visit.page.noindex and policy.heeds_noindex and (signs or not policy.has_session):
        return True
    return bool(signs and canonical and _target(canonical) != _target(url))


def _target(url: str) -> str:
    """Without the host, since a staging site names the live one."""
    return url.removeprefix(origin_of(url)).lower() if "/" in url[len("https://") :] else url


def _lazy_pictures(document: Document) -> list[str]:
    images = (node.attributes for node in document.select("img"))
    return [image[name] or "" for image in images for name in image.keys() & _LAZY]
