"""A simplified CSS cascade: computes an element's style from attributes and simple selectors."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from itertools import repeat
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
_MAX_ANCESTORS = 100
# An unread sheet is unlikely to style these tags unless they have a class or an id.
_PLAIN_TAGS = frozenset({"a", "b", "center", "div", "em", "font", "i", "p", "span", "strong", "u"})


class Style(dict[str, str]):
    """An element's CSS values by property. `linked` names the ones set by a linked sheet."""

    def __init__(self) -> None:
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
        sheets = (each for each in self._sheets_in_order(stored) if each.text)
        self._indexes = [_INDEXES[sheet] for sheet in sheets]
        self._rules_for = cache(self._rules_ending_in)
        self._matched: dict[str, set[int]] = {}
        self._names: dict[int, set[str]] = {}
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
            style = self._styles[node.mem_id] = Style()
            for each, is_linked in sorted(
                self._declared_for(node), key=lambda x: x[0].is_important
            ):
                style[each.name] = each.value
                if is_linked:
                    style.linked.add(each.name)
                else:
                    style.linked.discard(each.name)
        return style

    def _declared_for(self, node: LexborNode) -> Iterator[tuple[Declaration, bool]]:
        """Yield an element's declarations, the weakest first, and whether each sheet is linked."""
        attributes = node.attributes
        for name, value in attributes.items():
            if value and name in _PRESENTATIONAL_ATTRIBUTES:
                yield Declaration(_PRESENTATIONAL_ATTRIBUTES[name], value.lower()), False
        if "hidden" in attributes:
            yield Declaration("display", "none"), False
        for rule in self._candidate_rules(node):
            if self._matches(rule, node):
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
            for rule in self._candidate_rules(node)
            # A plain rule for some other `div` or `a` says nothing of this one.
            if not self._matches(rule, node) and (not rule.selector or _names_of(node) & rule.names)
            for name, value, is_important in BLOCKS[rule.block]
        )

    def may_set(self, node: LexborNode, *names: str) -> bool:
        """Whether an unread or unmatched rule may set any of these properties on an element."""
        if self.has_unread_styles and (node.tag not in _PLAIN_TAGS or _names_of(node)):
            return True
        own_sheets = (each for each in self._indexes if not each.is_linked)
        return any(not each.unmatched_properties.isdisjoint(names) for each in own_sheets)

    def _candidate_rules(self, node: LexborNode) -> list[_Rule]:
        """Return the rules whose selector ends in the element's id, tag or one of its classes."""
        if not self._indexes:
            return []
        keys = [node.tag or "", "*", *_names_of(node)]
        if node.tag == "a":
            keys += (f"{name} a" for name in self._ancestor_names(node))
        found = {rank: rule for key in keys for rank, rule in self._rules_for(key)}
        return [found[rank] for rank in sorted(found)]

    def _rules_ending_in(self, key: str) -> list[tuple[tuple[object, ...], _Rule]]:
        """Return the rules of every sheet that have this key, each after its precedence."""
        return [
            ((rule.specificity, number, position), rule)
            for number, index in enumerate(self._indexes)
            for position in index.positions.get(key, ())
            for rule in [index.rule_at(position)]
        ]

    def _ancestor_names(self, node: LexborNode) -> set[str]:
        """Return the ids and classes of an element and its ancestors."""
        if (names := self._names.get(node.mem_id)) is None:
            names = set()
            for each in reversed(ancestry(node)):
                if each.mem_id not in self._names:
                    self._names[each.mem_id] = names | _names_of(each)
                names = self._names[each.mem_id]
        return names

    def _matches(self, rule: _Rule, node: LexborNode) -> bool:
        if (selector := rule.selector) is None or not rule.names <= self._ancestor_names(node):
            return False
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
        self.rule_at = cache(self._rule_at)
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

    @cached_property
    def unmatched_properties(self) -> set[str]:
        """The properties set by the rules that are conditional or too complex to match."""
        rules = map(self._rule_at, range(len(self._rules)))
        blocks = {rule.block for rule in rules if rule.selector is None}
        return {each.name for block in blocks for each in BLOCKS[block]}


_INDEXES = SizedCache(_SheetIndex, lambda sheet, _: 100 + len(sheet.text), 4 * MiB)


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
