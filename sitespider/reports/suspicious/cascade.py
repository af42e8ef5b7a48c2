"""A simplified CSS cascade: computes an element's style from attributes and simple selectors."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from selectolax.lexbor import LexborNode, SelectolaxError

from sitespider.parse.document import Document
from sitespider.parse.hrefs import LinkResolver
from sitespider.reports.suspicious.declarations import (
    Block,
    Declaration,
    parse_inline_style,
    rules_in,
)
from sitespider.reports.suspicious.scripts import rules_in_script
from sitespider.reports.suspicious.stylesheets import Sheet, StoredSheets, is_every_screen

_REVEALING = {"display", "visibility", "opacity", "left", "top", "height", "max-height", "clip"}
_NAME = r"-?[^\W\d][\w-]*"
_ID_OR_CLASS = re.compile(rf"[#.]{_NAME}")
_SIMPLE = re.compile(rf"(?:[#.]?{_NAME}(?![\w-])|[\s>*]){{1,30}}")
_STATE = re.compile(r"(?<!:):(?!before|after)[\w-]+(\([^()]*\))?|\[[^\[\]]*\]")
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
# A sheet's index keeps under this key the rules that are conditional or too complex to match.
_UNMATCHED = "?"


class Style(dict[str, str]):
    """An element's CSS values by property. `linked` names the ones set by a linked sheet."""

    def __init__(self) -> None:
        self.linked: set[str] = set()


class _Rule(NamedTuple):
    """One selector of a style sheet, with its declarations."""

    specificity: tuple[int, int, int]
    position: int
    # None if the rule is too complex, or applies only in some state or on some screens.
    selector: str | None
    # The ids and classes in the selector, which rule out most elements quickly.
    names: frozenset[str]
    declarations: Block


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
        self._sheets = tuple(filter(_indexed, self._sheets_in_order(stored)))
        self._rules_for = _rule_finder(self._sheets)
        self._has_link_rules = any("a" in _indexed(each) for each in self._sheets)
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
            for each in sorted(self._declared_for(node), key=lambda each: each.is_important):
                style[each.name] = each.value
                if each.is_linked:
                    style.linked.add(each.name)
                else:
                    style.linked.discard(each.name)
        return style

    def _declared_for(self, node: LexborNode) -> Iterator[Declaration]:
        """Yield the declarations that apply to an element, in ascending order of precedence."""
        attributes = node.attributes
        for name, value in attributes.items():
            if value and name in _PRESENTATIONAL_ATTRIBUTES:
                yield Declaration(_PRESENTATIONAL_ATTRIBUTES[name], value.lower())
        if "hidden" in attributes:
            yield Declaration("display", "none")
        for rule in self._candidate_rules(node):
            if self._matches(rule, node):
                yield from rule.declarations
        yield from parse_inline_style(attributes.get("style") or "")

    def may_reveal(self, node: LexborNode) -> bool:
        """Whether a rule for another state or screen, such as `:hover` or `.open`, shows it."""
        style = self.style_of(node)
        own = {each.name for each in parse_inline_style(node.attributes.get("style") or "")}
        return any(
            name in _REVEALING
            and style.get(name, value) != value
            and (is_important or name not in own or _names_of(node) & rule.names)
            for rule in self._candidate_rules(node)
            # A plain rule for some other `div` or `a` says nothing of this one.
            if not self._matches(rule, node) and (not rule.selector or _names_of(node) & rule.names)
            for name, value, is_important, _ in rule.declarations
        )

    def may_set(self, node: LexborNode, *names: str) -> bool:
        """Whether an unread or unmatched rule may set any of these properties on an element."""
        if self.has_unread_styles and (node.tag not in _PLAIN_TAGS or _names_of(node)):
            return True
        own_sheets = (each for each in self._sheets if not each.is_linked)
        return any(not _unmatched_properties(each).isdisjoint(names) for each in own_sheets)

    def _candidate_rules(self, node: LexborNode) -> list[_Rule]:
        """Return the rules whose selector ends in the element's id, tag or one of its classes."""
        if not self._sheets:
            return []
        keys = [node.tag or "", "*", *_names_of(node)]
        if node.tag == "a" and self._has_link_rules:
            keys += (f"{name} a" for name in self._ancestor_names(node))
        return self._rules_for(frozenset(keys))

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


@lru_cache(16)
def _rule_finder(sheets: tuple[Sheet, ...]) -> Callable[[frozenset[str]], list[_Rule]]:
    """Return a cached look-up from index keys to rules, in ascending order of precedence.

    The cache pays because pages share their sheets, and most of their keys.
    """
    indexes = list(map(_indexed, sheets))

    @lru_cache(1024)
    def rules_for(keys: frozenset[str]) -> list[_Rule]:
        found = {
            (rule.specificity, number, rule.position): rule
            for number, index in enumerate(indexes)
            for key in keys
            for rule in index.get(key, ())
        }
        return [found[rank] for rank in sorted(found)]

    return rules_for


@lru_cache(64)
def _indexed(sheet: Sheet) -> dict[str, list[_Rule]]:
    """Index a sheet's rules by the id, class or tag in which their selector ends."""
    index = defaultdict(list)
    for position, (selector, always, declarations) in enumerate(rules_in(sheet)):
        selector = re.sub(r":(any-)?link\b", "", re.sub(r"^:root\b", "html", selector))
        last_part = _COMBINATOR.split(_STATE.sub("", selector))[-1]
        names = frozenset(_ID_OR_CLASS.findall(selector))
        # The rule styles a pseudo-element, or every element alike.
        is_irrelevant = ":" in last_part or (last_part == "*" and not names)
        ids, classes = selector.count("#"), selector.count(".")
        specificity = ids, classes, len(re.findall(_NAME, selector)) - ids - classes
        is_matchable = always and not is_irrelevant and _SIMPLE.fullmatch(selector)
        rule = _Rule(specificity, position, selector if is_matchable else None, names, declarations)
        if not is_matchable:
            index[_UNMATCHED].append(rule)
        if is_irrelevant:
            continue
        # Very many selectors end in `a`, so their key includes an earlier id or class.
        tag = f"{min(names)} a" if last_part == "a" and names else last_part.lower()
        for key in _ID_OR_CLASS.findall(last_part) or [tag]:
            index[key].append(rule)
        if last_part == "a":
            index.setdefault("a", [])  # Records that the sheet has rules for links.
    return dict(index)


@lru_cache(64)
def _unmatched_properties(sheet: Sheet) -> frozenset[str]:
    """Return the properties that a sheet's unmatched rules set."""
    return frozenset(
        each.name for rule in _indexed(sheet).get(_UNMATCHED, ()) for each in rule.declarations
    )
