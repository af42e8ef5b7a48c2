"""Matches simple CSS selectors: tags, ids and classes, joined by spaces or `>`.

lexbor can only search a whole document for a selector, which would make many rules quadratic.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborNode

NAME = r"-?[^\W\d][\w-]*+"
ID_OR_CLASS = re.compile(rf"[#.]{NAME}")
MAX_ANCESTORS = 100

_COMPOUND = rf"(?=[^\s>])(?:\*|{NAME})?+(?:[#.]{NAME})*+"
_SIMPLE = re.compile(rf"{_COMPOUND}(?:(?:\s*+>\s*+|\s++){_COMPOUND}){{0,15}}")
_STEP = re.compile(rf"(?=[^\s>])\*?({NAME})?((?:[#.]{NAME})*)\s*(>?)")


@dataclass(frozen=True, eq=False, slots=True)
class Element:
    """What a selector sees of an element. `names` has its id and classes, as in `names_of`."""

    tag: str
    names: frozenset[str]
    parent: Element | None

    def ancestors(self) -> Iterator[Element]:
        element = self.parent
        while element:
            yield element
            element = element.parent


class Step(NamedTuple):
    """A part of a selector, for one element. `is_parent` means that `>` follows it."""

    tag: str
    names: frozenset[str]
    is_parent: bool

    def fits(self, element: Element) -> bool:
        return self.names <= element.names and self.tag in ("", element.tag)


def names_of(node: LexborNode) -> frozenset[str]:
    """Return an element's id and classes, as a selector writes them."""
    return names_in(node.id, node.attrs.get("class"))


@lru_cache(1024)
def names_in(element_id: str | None, classes: str | None) -> frozenset[str]:
    names = [f".{name}" for name in (classes or "").split()]
    return frozenset([*names, f"#{element_id}"] if element_id else names)


def steps_of(selector: str) -> list[Step] | None:
    """Parse a selector, the last part first. Return None if it is not a simple one."""
    if not _SIMPLE.fullmatch(selector):
        return None
    return [
        Step(tag.lower(), frozenset(ID_OR_CLASS.findall(names)), bool(combinator))
        for tag, names, combinator in reversed(_STEP.findall(selector))
    ]


def matches(steps: list[Step], element: Element) -> bool:
    # The elements that fit the steps so far, the innermost first.
    fitting = [element] if steps[0].fits(element) else []
    for step in steps[1:]:
        if not fitting:
            break
        if step.is_parent:
            fitting = [each.parent for each in fitting if each.parent and step.fits(each.parent)]
        else:
            fitting = list(filter(step.fits, islice(fitting[0].ancestors(), MAX_ANCESTORS)))
    return bool(fitting)
