"""A simplified CSS cascade: computes an element's style from attributes and simple selectors."""

from collections.abc import Hashable, Iterator
from functools import lru_cache
from itertools import count, repeat

from selectolax.lexbor import LexborNode

from sitespider.parse.document import Document
from sitespider.parse.hrefs import LinkResolver
from sitespider.reports.styles.declarations import BLOCKS, Declaration
from sitespider.reports.styles.scripts import rules_in_script
from sitespider.reports.styles.selectors import MAX_ANCESTORS, Element, matches, names_in, names_of
from sitespider.reports.styles.sheet_index import Rule, SheetSet
from sitespider.reports.styles.stylesheets import Sheet, StoredSheets, is_every_screen

_REVEALING = {"display", "visibility", "opacity", "left", "top", "height", "max-height", "clip"}
_PRESENTATIONAL_ATTRIBUTES = {
    "bgcolor": "background-color",
    "background": "background-image",
    "color": "color",
    "width": "width",
    "height": "height",
}
_STYLING_ATTRIBUTES = (*_PRESENTATIONAL_ATTRIBUTES, "style")
_STYLE_IDS = count()
_MAX_SHEETS = 1000
_MAX_SHARED_STYLES = 5000
# An unread sheet is unlikely to style these tags unless they have a class or an id.
_PLAIN_TAGS = frozenset({"a", "b", "center", "div", "em", "font", "i", "p", "span", "strong", "u"})


class Style(dict[str, str]):
    """An element's CSS values by property. `linked` names the ones set by a linked sheet.

    Elements share one, with its `id`, if they and their ancestors look alike to the style sheets.
    `names` has the element's and its ancestors' ids and classes, if a sheet mentions them.
    """

    def __init__(self, tag: str, names: frozenset[str], parent: Style | None) -> None:
        self.id = next(_STYLE_IDS)
        self.element: Element = Element(tag, names, None if parent is None else parent.element)
        self.names: frozenset[str] = names if parent is None else names | parent.names
        self.linked: set[str] = set()

    def is_matched_by(self, rule: Rule) -> bool:
        return bool(rule.steps and rule.names <= self.names and matches(rule.steps, self.element))


def ancestry(node: LexborNode) -> list[LexborNode]:
    """Return the element and then its ancestors, the nearest first."""
    found = [node]
    while len(found) < MAX_ANCESTORS and (parent := found[-1].parent) and parent.is_element_node:
        found.append(parent)
    return found


class Styles:
    """Computes and caches the styles of one document's elements."""

    def __init__(self, document: Document, stored: StoredSheets | None, is_inner: bool) -> None:
        self._document = document
        # Whether a linked sheet, a script or an enclosing page may also style the document.
        self.has_unread_styles = is_inner
        sheets = tuple(each for each in self._sheets_in_order(stored) if each.text)
        self._sheets, self._shared = _shared_by_pages(sheets[-_MAX_SHEETS:])
        self._styles: dict[int, Style] = {}

    def _sheets_in_order(self, stored: StoredSheets | None) -> Iterator[Sheet]:
        make_link = LinkResolver(self._document.url, self._document.encoding)
        for node in self._document.select("base[href], style, script, link[rel~=stylesheet i]"):
            if node.tag == "script":
                self.has_unread_styles |= "src" in node.attributes
                yield Sheet(rules_in_script(node.text()))
                continue
            attributes = node.attributes
            always = is_every_screen(attributes.get("media"))
            if node.tag == "style":
                if node.parent and node.parent.tag != "noscript":
                    self.has_unread_styles |= "@import" in (text := node.text())
                    yield Sheet(text, always)
                continue
            self.has_unread_styles |= node.tag == "link"
            link = stored and make_link((attributes.get("href") or "", "stylesheet", "", ""))
            if link and link.valid and node.tag == "base":
                make_link = LinkResolver(link.url, self._document.encoding)
            elif link and stored:
                is_chosen = "alternate" not in (attributes.get("rel") or "").lower()
                yield from stored.load(link.url, always and is_chosen)

    def style_of(self, node: LexborNode) -> Style:
        """Return the properties set on the element itself, without inheritance."""
        if (known := self._styles.get(node.mem_id)) is not None:
            return known
        unknown = []
        each: LexborNode | None = node
        while each and each.is_element_node and each.mem_id not in self._styles:
            unknown.append(each)
            each = each.parent if len(unknown) < MAX_ANCESTORS else None
        style = self._styles.get(each.mem_id) if each else None
        for each in reversed(unknown):
            style = self._styles[each.mem_id] = self._shared_style(each, style)
        return self._styles[node.mem_id]

    def _shared_style(self, node: LexborNode, parent: Style | None) -> Style:
        attributes, shared = node.attributes, self._shared
        all_names = names_in(attributes.get("id"), attributes.get("class"))
        names = all_names & self._sheets.names
        styling = "hidden" in attributes, *map(attributes.get, _STYLING_ATTRIBUTES)
        key = None if parent is None else parent.id, node.tag, names, bool(all_names), styling
        if (style := shared.get(key)) is None:
            if len(shared) >= _MAX_SHARED_STYLES:
                shared.clear()
            style = Style((node.tag or "").lower(), names, parent)
            declared = self._declared_for(node, style)
            for each, is_linked in sorted(declared, key=lambda pair: pair[0].is_important):
                style[each.name] = each.value
                (style.linked.add if is_linked else style.linked.discard)(each.name)
            shared[key] = style
        return style

    def _declared_for(self, node: LexborNode, style: Style) -> Iterator[tuple[Declaration, bool]]:
        """Yield an element's declarations, the weakest first, and whether each sheet is linked."""
        attributes = node.attributes
        for name, value in attributes.items():
            if value and name in _PRESENTATIONAL_ATTRIBUTES:
                yield Declaration(_PRESENTATIONAL_ATTRIBUTES[name], value.lower()), False
        if "hidden" in attributes:
            yield Declaration("display", "none"), False
        for rule in self._sheets.rules_for(style.element, style.names):
            if style.is_matched_by(rule):
                yield from zip(BLOCKS[rule.block], repeat(rule.is_linked))
        yield from zip(BLOCKS[attributes.get("style") or ""], repeat(False))

    def may_reveal(self, node: LexborNode) -> bool:
        """Whether a rule for another state or screen, such as `:hover` or `.open`, shows it."""
        style = self.style_of(node)
        own = {each.name for each in BLOCKS[node.attributes.get("style") or ""]}
        return any(
            name in _REVEALING
            and style.get(name, value) != value
            and (is_important or name not in own or names_of(node) & rule.names)
            for rule in self._sheets.rules_for(style.element, style.names)
            # A plain rule for some other `div` or `a` says nothing of this one.
            if not style.is_matched_by(rule) and (not rule.steps or names_of(node) & rule.names)
            for name, value, is_important in BLOCKS[rule.block]
        )

    def may_set(self, node: LexborNode, *names: str) -> bool:
        """Whether an unread or unmatched rule may set any of these properties on an element."""
        if self.has_unread_styles and (node.tag not in _PLAIN_TAGS or names_of(node)):
            return True
        return self._sheets.may_set(names)


@lru_cache(8)
def _shared_by_pages(sheets: tuple[Sheet, ...]) -> tuple[SheetSet, dict[Hashable, Style]]:
    """Return the rules, and the styles computed so far, for every page with these sheets."""
    return SheetSet(sheets), {}
