"""Signals from how a page's markup places each outbound link.

A link may be hidden, outside the `html` element, in a block of unrelated links, or a form that
sends a password to another site.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import cast

from selectolax.lexbor import LexborNode

from sitespider.items import Link, LinkKind
from sitespider.parse.document import HTML_IN_UTF_8, Document
from sitespider.parse.hrefs import HrefCache, LinkResolver
from sitespider.parse.inner_documents import InnerDocuments
from sitespider.reports.queries.link_lines import INNER_DOCUMENTS, URL_ATTRIBUTES, href_of
from sitespider.reports.styles.cascade import ancestry
from sitespider.reports.styles.scripts import apply_document_writes
from sitespider.reports.styles.stylesheets import StoredSheets
from sitespider.reports.suspicious.deception import credential_signals
from sitespider.reports.suspicious.domains import Owner, owner_of
from sitespider.reports.suspicious.hidden_links import HidingDetector
from sitespider.reports.suspicious.outside_html import AFTER, BEFORE, mark_outside_html
from sitespider.reports.suspicious.signals import HINT, MODERATE, STRONG, WEAK, Signal

# Signals by a link's URL and kind.
Placements = dict[tuple[str, str], list[Signal]]

# Selects only links that may be absolute, so that relative ones never reach Python.
_MAYBE_OUTBOUND = ", ".join(
    f'{tag}:is([{name}*="//"], [{name}*=":"], [{name}*="\\\\"])'
    for tag, name in URL_ATTRIBUTES.items()
)
_ANY_LINK = ", ".join(f"{tag}[{name}]" for tag, name in URL_ATTRIBUTES.items())
_SECRET_FIELDS = 'input:is([type=password i], [autocomplete^="cc-"], [name*=cvv i], [name*=cvc i])'
_HAS_WORD = re.compile(r"\w").search
_MIN_DOMAINS_IN_BLOCK = 5
_MAX_WRAPPERS = 3
_MAX_SIBLINGS = 50
_HREFS = HrefCache()


@dataclass
class _OutboundLink:
    """An outbound link, its element, and the signals found so far."""

    link: Link
    owner: Owner
    node: LexborNode
    signals: list[Signal] = field(default_factory=list)
    # The `mem_id` of the element that hides the link.
    hider: int | None = None


def read_placements(
    document: Document,
    is_third_party: Callable[[str], bool],
    is_spam: Callable[[Link], bool],
    sheets: StoredSheets | None = None,
) -> Placements:
    """Return the signals for a page's links to URLs that pass `is_third_party`."""
    marked = mark_outside_html(document.source)
    if (source := apply_document_writes(marked or document.source)) != document.source:
        document = Document(document.url, source, HTML_IN_UTF_8)
    outbound = _outbound_links(document, is_third_party, sheets, InnerDocuments.of(document))
    _add_neighbour_signals([each for each in outbound if each.link.kind == "a"], is_spam)
    found: Placements = {}
    for each in outbound:
        if marked:
            each.signals += _outside_html_signals(each)
        if each.link.kind == "form" and each.node.css_first(_SECRET_FIELDS):
            each.signals.append(
                Signal("login", MODERATE, "it sends a password or a card to another site")
            )
        if each.signals:
            found.setdefault((each.link.url, each.link.kind), []).extend(each.signals)
    return found


def _outbound_links(
    document: Document,
    is_third_party: Callable[[str], bool],
    sheets: StoredSheets | None,
    documents: InnerDocuments,
    depth: int = 0,
) -> list[_OutboundLink]:
    """Return the outbound links of a document and its inner documents, with hiding signals."""
    base, holding = document.base, document.select(INNER_DOCUMENTS)
    holders = [(node, held) for node in holding if (held := documents.parse(node, base, depth))]
    has_external_base = base != document.url and is_third_party(base)
    nodes = document.select(_ANY_LINK if has_external_base else _MAYBE_OUTBOUND)
    outbound = list(_resolve_outbound(nodes, base, document.encoding, is_third_party))
    if not (outbound or holders):
        return []
    detector = HidingDetector(
        document, sheets, is_inner=depth > 0, has_external_base=has_external_base
    )
    _add_hiding_signals(detector, outbound)
    for holder, inner_doc in holders:
        inner = _outbound_links(inner_doc, is_third_party, sheets, documents, depth + 1)
        if hidden := detector.detect(holder):
            for each in inner:
                if each.link.kind in ("a", "iframe"):
                    each.signals.append(hidden.signal)
        outbound += inner
    return outbound


def _resolve_outbound(
    nodes: list[LexborNode], base: str, encoding: str, is_third_party: Callable[[str], bool]
) -> Iterator[_OutboundLink]:
    make_link = LinkResolver(base, encoding, _HREFS)
    for node in nodes:
        kind = cast(LinkKind, node.tag)
        href = href_of(node)
        link = make_link((href, kind, node.text() if kind == "a" else "", ""))
        if link and link.valid and is_third_party(link.url):
            yield _OutboundLink(link, owner_of(link.url), node, [*credential_signals(href, base)])


def _add_hiding_signals(detector: HidingDetector, outbound: list[_OutboundLink]) -> None:
    """Add signals to the links that are hidden, and to frames that cover the page."""
    seen = [(x, detector.detect(x.node)) for x in outbound if x.link.kind in ("a", "iframe")]
    visible = {(each.owner.domain, each.link.kind) for each, hidden in seen if not hidden}
    for each, hidden in seen:
        # Pages repeat a link for another screen size. A planted link has no visible copy.
        if hidden and (each.owner.domain, each.link.kind) in visible:
            each.signals.append(hidden.signal._replace(weight=HINT))
        elif hidden:
            each.signals.append(hidden.signal)
            each.hider = hidden.by.mem_id if hidden.signal.weight else None
        elif each.link.kind == "iframe" and detector.is_overlay(each.node):
            each.signals.append(
                Signal("overlay", MODERATE, "it is a frame that covers the whole page")
            )


def _add_neighbour_signals(outbound: list[_OutboundLink], is_spam: Callable[[Link], bool]) -> None:
    """Add signals to links that are grouped with spam, or with many unrelated domains."""
    if len(outbound) < 2:
        return
    groups: dict[int, list[_OutboundLink]] = defaultdict(list)
    for each in outbound:
        # Links with no text are a row of logos.
        if group := each.hider or (each.link.text and _link_list_id(each.node)):
            groups[group].append(each)
    for members in groups.values():
        domains = {each.owner.domain for each in members}
        is_block = len(domains) >= _MIN_DOMAINS_IN_BLOCK
        if not (is_block or members[0].hider):
            continue
        spam = {each.owner.domain for each in members if is_spam(each.link)}
        for each in members:
            has_spam_neighbour = len(spam) > (1 if each.owner.domain in spam else 0)
            # One planted link must not count against the honest list that it was added to.
            if has_spam_neighbour and (each.hider or 3 * len(spam) >= len(domains)):
                each.signals.append(Signal("company", MODERATE, "the links beside it are spam"))
            elif is_block:
                reason = f"it is in a block of links to {len(domains)} unrelated domains"
                each.signals.append(Signal("company", WEAK, reason))


def _link_list_id(node: LexborNode) -> int | None:
    """Return the `mem_id` of the element in which this link is next to another, if any."""
    for _ in range(_MAX_WRAPPERS):
        if (parent := node.parent) is None:
            break
        if _is_only_a_link(before := _neighbour(node, "prev")) or _is_only_a_link(
            after := _neighbour(node, "next")
        ):
            return parent.mem_id
        if before or after:
            break
        node = parent
    return None


def _neighbour(node: LexborNode, side: str) -> LexborNode | None:
    """Return the nearest sibling on that side ("prev" or "next") that contains a word."""
    for _ in range(_MAX_SIBLINGS):
        sibling: LexborNode | None = getattr(node, side)
        if sibling is None or _HAS_WORD(sibling.text() or ""):
            return sibling
        node = sibling
    return None


def _is_only_a_link(node: LexborNode | None) -> bool:
    if node is None or not node.is_element_node or not (link := node.css_first("a")):
        return False
    return link.mem_id == node.mem_id or link.text(strip=True) == node.text(strip=True)


def _outside_html_signals(outbound: _OutboundLink) -> Iterator[Signal]:
    tags = {node.tag for node in ancestry(outbound.node)}
    # Hosts and plug-ins append scripts of their own.
    weight = MODERATE if outbound.link.kind == "script" else STRONG
    if AFTER in tags:
        yield Signal("stray", weight, "it comes after </html>, where the page should have ended")
    elif BEFORE in tags:
        yield Signal("stray", weight, "it comes before the doctype, where the page should begin")
