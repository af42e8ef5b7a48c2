"""A simplified CSS cascade: computes an element's style from attributes and simple selectors."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from itertools import count, repeat
from typing import NamedTuple

from selectolax.lexbor import LexborNode, SelectolaxError

from sitespider.limits import MiB
from sitespider.parse.document import Document
from sitespider.parse.hrefs import LinkResolver
from sitespider.reports.core.caching import SizedCache
from sitespider.reports.suspicious.declarations import BLOCKS, Declaration, rules_in
from sitespider.reports.suspicious.scripts import rules_in_script
from sitespider.reports.suspicious.stylesheets import Sheet, StoredSheets, is_every_screen

_REVEALING = {"display", "visibility", "opacity", "left", "top", "height", "max-height", "clip"}
_NAME = r"-?[^\W\d][\w-]*"
_ID_OR_CLASS = re.compile(rf"[#.]{_NAME}")
_SIMPLE = re.compile(rf"(?:[#.]?{_NAME}(?![\w-])|[\s>*]){{1,30}}")
_STATE = re.compile(r"(?<!:):(?!before|after)[\w-]+(\([^()]*\))?|\[[^\[\]]*\]")
_ROOT = re.compile(r"^:root\b")
_ANY_LINK = re.compile(r":(any-)?link\b")
_COMBINATOR = re.compile(r"[\s>+~]")
_PRESENTATIONAL_ATTRIBUTES = {
    "bgcolor": "background-color",
    "background": "background-image",
    "color": "color",
    "width": "width",
    "height": "height",
}
_STYLING_ATTRIBUTES = frozenset({*_PRESENTATIONAL_ATTRIBUTES, "hidden", "style"})
_STYLE_IDS = count()
_MAX_SHARED_STYLES = 5000
_MAX_ANCESTORS = 100
# An unread sheet is unlikely to style these tags unless they have a class or an id.
_PLAIN_TAGS = frozenset({"a", "b", "center", "div", "em", "font", "i", "p", "span", "strong", "u"})


class Style(dict[str, str]):
    """An element's CSS values by property. `linked` names the ones set by a linked sheet.

    Elements share one, with its `id`, if they and their ancestors look alike to the style sheets.
    `names` has the ids and classes of all those that a sheet mentions.
    """

    def __init__(self, names: frozenset[str]) -> None:
        self.id = next(_STYLE_IDS)
        self.names = names
        self.linked: set[str] = set()


class _Rule(NamedTuple):
    """One selector of a style sheet, with its declarations."""

    specificity: tuple[int, int, int]
    # None if the rule is too complex, or applies only in some state or on some screens.
    selector: str | None
    # The ids and classes in the selector, which rule out most elements quickly.
    names: frozenset[str]
    block: str
    is_linked: bool


def ancestry(node: LexborNode) -> list[LexborNode]:
    """Return the element and then its ancestors, the nearest first."""
    found = [node]
    while len(found) < _MAX_ANCESTORS and (parent := found[-1].parent) and parent.is_element_node:
        found.append(parent)
    return found


class Styles:
    """Computes and caches the styles of one document's elements."""

    def __init__(self, document: Document, stored: StoredSheets | None, is_inner: bool) -> None:
        self._document = document
        # Whether a linked sheet, a script or an enclosing page may also style the document.
        self.has_unread_styles = is_inner
        self._sheets = _sheet_set(tuple(x for x in self._sheets_in_order(stored) if x.text))
        self._matched: dict[str, set[int]] = {}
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
        if (style := self._styles.get(node.mem_id)) is None:
            unknown = [node]
            while (parent := unknown[-1].parent) and len(unknown) < _MAX_ANCESTORS:
                if (
                    not parent.is_element_node
                    or (style := self._styles.get(parent.mem_id)) is not None
                ):
                    break
                unknown.append(parent)
            for each in reversed(unknown):
                style = self._styles[each.mem_id] = self._shared_style(each, style)
        assert style is not None
        return style

    def _shared_style(self, node: LexborNode, parent: Style | None) -> Style:
        attributes, all_names, shared = node.attributes, _names_of(node), self._sheets.styles
        names = self._sheets.names.intersection(all_names)
        styling = tuple((x, attributes[x]) for x in attributes if x in _STYLING_ATTRIBUTES)
        key = None if parent is None else parent.id, node.tag, names, bool(all_names), styling
        if (style := shared.get(key)) is None:
            if len(shared) >= _MAX_SHARED_STYLES:
                shared.clear()
            style = Style(names if parent is None else names | parent.names)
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
        for rule in self._sheets.rules_for(node, style):
            if self._matches(rule, node, style):
                yield from zip(BLOCKS[rule.block], repeat(rule.is_linked))
        yield from zip(BLOCKS[attributes.get("style") or ""], repeat(False))

    def may_reveal(self, node: LexborNode) -> bool:
        """Whether a rule for another state or screen, such as `:hover` or `.open`, shows it."""
        style = self.style_of(node)
        own = {each.name for each in BLOCKS[node.attributes.get("style") or ""]}
        return any(
            name in _REVEALING
            and style.get(name, value) != value
            and (is_important or name not in own or _names_of(node) & rule.names)
            for rule in self._sheets.rules_for(node, style)
            # A plain rule for some other `div` or `a` says nothing of this one.
            if not self._matches(rule, node, style)
            and (not rule.selector or _names_of(node) & rule.names)
            for name, value, is_important in BLOCKS[rule.block]
        )

    def may_set(self, node: LexborNode, *names: str) -> bool:
        """Whether an unread or unmatched rule may set any of these properties on an element."""
        if self.has_unread_styles and (node.tag not in _PLAIN_TAGS or _names_of(node)):
            return True
        return any(index.may_set(names) for index in self._sheets.indexes if not index.is_linked)

    def _matches(self, rule: _Rule, node: LexborNode, style: Style) -> bool:
        if (selector := rule.selector) is None or not rule.names <= style.names:
            return False
        if rule.names == {selector}:  # The rule was found by this very name.
            return True
        if selector not in self._matched:
            self._matched[selector] = set()
            with suppress(SelectolaxError):
                self._matched[selector].update(x.mem_id for x in self._document.select(selector))
        return node.mem_id in self._matched[selector]


def _names_of(node: LexborNode) -> set[str]:
    names = {f".{name}" for name in (node.attributes.get("class") or "").split()}
    return names | {f"#{node.id}"} if node.id else names


class _SheetIndex:
    """A sheet's rules by the id, class or tag in which their selector ends.

    A page uses few of a sheet's rules, so the rest of the work on each waits until it is needed.
    """

    def __init__(self, sheet: Sheet) -> None:
        self.is_linked = sheet.is_linked
        self._rules = list(rules_in(sheet.text, sheet.is_for_every_screen))
        self.rule_at, self.may_set = cache(self._rule_at), cache(self._may_set)
        self.names = frozenset(_ID_OR_CLASS.findall(" ".join(rule[0] for rule in self._rules)))
        self.positions = defaultdict(list)
        for position, (selector, _, _) in enumerate(self._rules):
            for key in _keys_of(_plain(selector)):
                self.positions[key].append(position)

    def _rule_at(self, position: int) -> _Rule:
        selector, always, block = self._rules[position]
        selector = _plain(selector)
        ids, classes = selector.count("#"), selector.count(".")
        specificity = ids, classes, len(re.findall(_NAME, selector)) - ids - classes
        is_matchable = always and _SIMPLE.fullmatch(selector) and _keys_of(selector)
        names = frozenset(_ID_OR_CLASS.findall(selector))
        return _Rule(specificity, selector if is_matchable else None, names, block, self.is_linked)

    def _may_set(self, names: tuple[str, ...]) -> bool:
        """Whether a rule that is conditional or too complex to match sets any of `names`."""
        rules = map(self.rule_at, range(len(self._rules)))
        return any(
            x.name in names for rule in rules if not rule.selector for x in BLOCKS[rule.block]
        )


_INDEXES = SizedCache(_SheetIndex, lambda sheet, _: 100 + len(sheet.text), 4 * MiB)


class _SheetSet:
    """The sheets of a page, and the styles computed from them. Many pages have the same set."""

    def __init__(self, sheets: tuple[Sheet, ...]) -> None:
        self.indexes = [_INDEXES[sheet] for sheet in sheets]
        self.names = frozenset[str]().union(*(index.names for index in self.indexes))
        self.styles: dict[Hashable, Style] = {}
        self._with_key = defaultdict(list)
        for number, index in enumerate(self.indexes):
            for key in index.positions:
                self._with_key[key].append((number, index))

    def rules_for(self, node: LexborNode, style: Style) -> list[_Rule]:
        """Return the rules that end in an element's id, tag or a class, the weakest first."""
        keys = [node.tag or "", "*", *_names_of(node)]
        if node.tag == "a":
            keys += (f"{name} a" for name in style.names)
        found = {
            (rule.specificity, number, position): rule
            for key in keys
            for number, index in self._with_key.get(key, ())
            for position in index.positions[key]
            for rule in [index.rule_at(position)]
        }
        return [found[rank] for rank in sorted(found)]


_sheet_set = lru_cache(8)(_SheetSet)


def _plain(selector: str) -> str:
    return _ANY_LINK.sub("", _ROOT.sub("html", selector)) if ":" in selector else selector


@lru_cache(16384)
def _keys_of(selector: str) -> list[str]:
    """Return a selector's keys: none if it styles a pseudo-element, or every element alike."""
    last_part = _COMBINATOR.split(_STATE.sub("", selector))[-1]
    names = _ID_OR_CLASS.findall(selector) if last_part in ("a", "*") else []
    if ":" in last_part or (last_part == "*" and not names):
        return []
    # Very many selectors end in `a`, so their key includes an earlier id or class.
    tag = f"{min(names)} a" if last_part == "a" and names else last_part.lower()
    return _ID_OR_CLASS.findall(last_part) or [tag]
