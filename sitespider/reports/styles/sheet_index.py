"""Indexes the rules of style sheets, to find the few that may apply to an element."""

import re
from collections import defaultdict
from functools import cache, lru_cache
from itertools import islice
from typing import NamedTuple

from sitespider.limits import MiB
from sitespider.reports.core.caching import SizedCache
from sitespider.reports.styles.declarations import BLOCKS, rules_in
from sitespider.reports.styles.selectors import ID_OR_CLASS, NAME, Element, Step, steps_of
from sitespider.reports.styles.stylesheets import Sheet

_STATE = re.compile(r"(?<!:):(?!before|after)[\w-]+(\([^()]*\))?|\[[^\[\]]*\]")
_ROOT = re.compile(r"^:root\b")
_ANY_LINK = re.compile(r":(any-)?link\b")
_COMBINATOR = re.compile(r"[\s>+~]")
_MAX_RULES_PER_ELEMENT = 1000


class Rule(NamedTuple):
    """One selector of a style sheet, with its declarations."""

    specificity: tuple[int, int, int]
    # None if the rule is too complex, or applies only in some state or on some screens.
    steps: list[Step] | None
    # The ids and classes in the selector, which rule out most elements quickly.
    names: frozenset[str]
    block: str
    is_linked: bool


class _SheetIndex:
    """A sheet's rules by the id, class or tag in which their selector ends.

    A page uses few of a sheet's rules, so the rest of the work on each waits until it is needed.
    """

    def __init__(self, sheet: Sheet) -> None:
        self.is_linked = sheet.is_linked
        self._rules = list(rules_in(sheet.text, sheet.is_for_every_screen))
        self.rule_at, self.may_set = cache(self._rule_at), cache(self._may_set)
        self.names = frozenset(ID_OR_CLASS.findall(" ".join(rule[0] for rule in self._rules)))
        self.positions = defaultdict(list)
        for position, (selector, _, _) in enumerate(self._rules):
            for key in _keys_of(_plain(selector)):
                self.positions[key].append(position)

    def _rule_at(self, position: int) -> Rule:
        selector, always, block = self._rules[position]
        selector = _plain(selector)
        ids, classes = selector.count("#"), selector.count(".")
        specificity = ids, classes, len(re.findall(NAME, selector)) - ids - classes
        steps = steps_of(selector) if always and _keys_of(selector) else None
        names = frozenset(ID_OR_CLASS.findall(selector))
        return Rule(specificity, steps, names, block, self.is_linked)

    def _may_set(self, names: tuple[str, ...]) -> bool:
        """Whether a rule that is conditional or too complex to match sets any of `names`."""
        rules = map(self.rule_at, range(len(self._rules)))
        return any(x.name in names for rule in rules if not rule.steps for x in BLOCKS[rule.block])


_INDEXES = SizedCache(_SheetIndex, lambda sheet, _: 100 + len(sheet.text), 4 * MiB)


class SheetSet:
    """The indexes of a page's sheets. `names` has the ids and classes that they mention."""

    def __init__(self, sheets: tuple[Sheet, ...]) -> None:
        self._indexes = [_INDEXES[sheet] for sheet in sheets]
        self.names = frozenset[str]().union(*(index.names for index in self._indexes))
        self.may_set = cache(self._may_set)
        self._with_key = defaultdict(list)
        for number, index in enumerate(self._indexes):
            for key in index.positions:
                self._with_key[key].append((number, index))

    def _may_set(self, names: tuple[str, ...]) -> bool:
        """Whether an unmatched rule of the page's own sheets sets any of these properties."""
        return any(index.may_set(names) for index in self._indexes if not index.is_linked)

    def rules_for(self, element: Element, names: frozenset[str]) -> list[Rule]:
        """Return the rules that end in an element's id, tag or a class, the weakest first.

        `names` has the ids and classes of the element and its ancestors.
        """
        keys = [*sorted(element.names), element.tag, "*"]
        if element.tag == "a":
            keys += (f"{name} a" for name in sorted(names))
        candidates = (
            (number, position, index.rule_at(position))
            for key in keys
            for number, index in reversed(self._with_key.get(key, []))
            for position in reversed(index.positions[key])
        )
        found = {
            (rule.specificity, number, position): rule
            for number, position, rule in islice(candidates, _MAX_RULES_PER_ELEMENT)
        }
        return [found[rank] for rank in sorted(found)]


def _plain(selector: str) -> str:
    return _ANY_LINK.sub("", _ROOT.sub("html", selector)) if ":" in selector else selector


@lru_cache(16384)
def _keys_of(selector: str) -> list[str]:
    """Return a selector's keys: none if it styles a pseudo-element, or every element alike."""
    last_part = _COMBINATOR.split(_STATE.sub("", selector))[-1]
    names = ID_OR_CLASS.findall(selector) if last_part in ("a", "*") else []
    if ":" in last_part or (last_part == "*" and not names):
        return []
    # Very many selectors end in `a`, so their key includes an earlier id or class.
    tag = f"{min(names)} a" if last_part == "a" and names else last_part.lower()
    return ID_OR_CLASS.findall(last_part) or [tag]
