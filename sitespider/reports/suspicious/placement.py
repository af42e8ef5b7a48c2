"""What a page's markup says against each of its outbound links."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import cast

from selectolax.lexbor import LexborNode

from sitespider.items import Link, LinkKind
from sitespider.parse.document import HTML_IN_UTF_8, Document
from sitespider.parse.hrefs import LinkMaker
from sitespider.parse.html import inner_document, read_page
from sitespider.reports.suspicious.deception import signs_in_login
from sitespider.reports.suspicious.domains import Owner, owner_of
from sitespider.reports.suspicious.hidden_links import Hiding
from sitespider.reports.suspicious.outside_html import AFTER, BEFORE, with_strays_marked
from sitespider.reports.suspicious.scripts import with_writes_done
from sitespider.reports.suspicious.sheets import StoredSheets
from sitespider.reports.suspicious.signals import FAIR, HINT, STRONG, WEAK, Sign
from sitespider.reports.suspicious.styles import ancestry

# By the URL and the kind of link.
Placements = dict[tuple[str, str], list[Sign]]

_ATTRIBUTES: dict[LinkKind, str] = {
    "a": "href", "area": "href", "frame": "src", "iframe": "src", "script": "src", "form": "action",
}  # fmt: skip
# Most of a page's links are relative, and need never be brought into Python.
_MAY_LEAVE = ", ".join(
    f'{tag}:is([{name}*="//"], [{name}*=":"], [{name}*="\\\\"])'
    for tag, name in _ATTRIBUTES.items()
)
_ANY_LINK = ", ".join(f"{tag}[{name}]" for tag, name in _ATTRIBUTES.items())
_HOLDS_MARKUP = "iframe[srcdoc], template[shadowrootmode]"
_SECRET_FIELDS = 'input:is([type=password i], [autocomplete^="cc-"], [name*=cvv i], [name*=cvc i])'
_DOMAINS_IN_A_BLOCK = 5
_WRAPPERS = 3


@dataclass
class _Placed:
    link: Link
    owner: Owner
    node: LexborNode
    signs: list[Sign] = field(default_factory=list)
    # The element that hides it.
    hider: int | None = None


def read_placements(
    document: Document,
    is_stranger: Callable[[str], bool],
    is_spam: Callable[[Link], bool],
    sheets: StoredSheets | None = None,
) -> Placements:
    marked = with_strays_marked(document.source)
    if (source := with_writes_done(marked or document.source)) != document.source:
        document = Document(document.url, source, HTML_IN_UTF_8)
    placed = _placed_in(document, is_stranger, sheets)
    _note_company([each for each in placed if each.link.kind == "a"], is_spam)
    found: Placements = {}
    for each in placed:
        if marked:
            each.signs += _stray_signs(each)
        if each.link.kind == "form" and each.node.css_first(_SECRET_FIELDS):
            each.signs.append(Sign("login", FAIR, "it sends a password or a card to another site"))
        if each.signs:
            found.setdefault((each.link.url, each.link.kind), []).extend(each.signs)
    return found


def _placed_in(
    document: Document,
    is_stranger: Callable[[str], bool],
    sheets: StoredSheets | None,
    nesting: int = 0,
) -> list[_Placed]:
    """Its outbound links and those of the documents within it, with any that are hidden noted."""
    special = document.select(f"base[href], {_HOLDS_MARKUP}")
    base = read_page(document, with_links=False).base if special else document.url
    holders = [(node, held) for node in special if (held := inner_document(node, base, nesting))]
    is_based_elsewhere = base != document.url and is_stranger(base)
    nodes = document.select(_ANY_LINK if is_based_elsewhere else _MAY_LEAVE)
    placed = list(_outbound(nodes, base, document.encoding, is_stranger))
    if not (placed or holders):
        return []
    hiding = Hiding(document, sheets, is_inner=nesting > 0, is_based_elsewhere=is_based_elsewhere)
    _note_hiding(hiding, placed)
    for holder, held in holders:
        inner = _placed_in(held, is_stranger, sheets, nesting + 1)
        if hidden := hiding.of(holder):
            for each in inner:
                each.signs += [hidden.sign] if each.link.kind in ("a", "iframe") else []
        placed += inner
    return placed


def _outbound(
    nodes: list[LexborNode], base: str, encoding: str, is_stranger: Callable[[str], bool]
) -> Iterator[_Placed]:
    make = LinkMaker(base, encoding)
    for node in nodes:
        kind = cast(LinkKind, node.tag)
        href = node.attributes[_ATTRIBUTES[kind]] or ""
        link = make((href, kind, node.text() if kind == "a" else "", ""))
        if link and link.valid and is_stranger(link.url):
            yield _Placed(link, owner_of(link.url), node, [*signs_in_login(href, base)])


def _note_hiding(hiding: Hiding, placed: list[_Placed]) -> None:
    seen = [(x, hiding.of(x.node)) for x in placed if x.link.kind in ("a", "iframe")]
    in_view = {(each.owner.domain, each.link.kind) for each, hidden in seen if not hidden}
    for each, hidden in seen:
        # Pages repeat a link for another size of screen. A planted one has no visible twin.
        if hidden and (each.owner.domain, each.link.kind) in in_view:
            each.signs.append(hidden.sign._replace(weight=HINT))
        elif hidden:
            each.signs.append(hidden.sign)
            each.hider = hidden.by.mem_id if hidden.sign.weight else None
        elif each.link.kind == "iframe" and hiding.is_overlay(each.node):
            each.signs.append(Sign("overlay", FAIR, "it is a frame that covers the whole page"))


def _note_company(placed: list[_Placed], is_spam: Callable[[Link], bool]) -> None:
    groups: dict[int, list[_Placed]] = defaultdict(list)
    for each in placed if len(placed) > 1 else ():
        if group := each.hider or _run_of_links(each.node):
            groups[group].append(each)
    for members in groups.values():
        domains = {each.owner.domain for each in members}
        is_block = len(domains) >= _DOMAINS_IN_A_BLOCK
        if not (is_block or members[0].hider):
            continue
        spam = {each.owner.domain for each in members if is_spam(each.link)}
        for each in members:
            # One planted link does not taint the honest list that it was slipped into.
            if len(spam) > (each.owner.domain in spam) and (
                each.hider or 3 * len(spam) >= len(domains)
            ):
                each.signs.append(Sign("company", FAIR, "the links beside it are spam"))
            elif is_block:
                reason = f"it is in a block of links to {len(domains)} unrelated domains"
                each.signs.append(Sign("company", WEAK, reason))


def _run_of_links(node: LexborNode) -> int | None:
    """The element in which this link follows or precedes another, with hardly a word between."""
    if not node.text().strip():
        return None  # A row of logos.
    for _ in range(_WRAPPERS):
        if (parent := node.parent) is None:
            break
        neighbours = [_neighbour(node, "prev"), _neighbour(node, "next")]
        if any(each and _is_only_a_link(each) for each in neighbours):
            return parent.mem_id
        if any(neighbours):
            break
        node = parent
    return None


def _neighbour(node: LexborNode, side: str) -> LexborNode | None:
    """The next sibling on that side that has a word in it."""
    sibling: LexborNode | None = getattr(node, side)
    while sibling and not re.search(r"\w", sibling.text() or ""):
        sibling = getattr(sibling, side)
    return sibling


def _is_only_a_link(node: LexborNode) -> bool:
    link = node.css_first("a") if node.is_element_node else None
    return link is not None and link.text(strip=True) == node.text(strip=True)


def _stray_signs(placed: _Placed) -> Iterator[Sign]:
    tags = {node.tag for node in ancestry(placed.node)}
    # Hosts and plug-ins append scripts of their own.
    weight = FAIR if placed.link.kind == "script" else STRONG
    if AFTER in tags:
        yield Sign("stray", weight, "it comes after </html>, where the page should have ended")
    elif BEFORE in tags:
        yield Sign("stray", weight, "it comes before the doctype, where the page should begin")
