"""Parses CSS into selectors and declarations, with shorthand properties expanded."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

import tinycss2

from sitespider.reports.suspicious.stylesheets import Sheet, is_every_screen

# Only properties that can hide or reveal an element are kept, because matching rules is slow.
_MAY_HIDE = re.compile(
    r"display|visibility|opacity|position|left|top|right|bottom|z-index|cursor|filter|clip|overflow"
    r"|color|background|font(-size|$)|text-(indent|decoration)|trans|animation|inset$"
    r"|(max-)?(height|width)|margin(-left|-top|$)|padding-(top|bottom)"
)
_GROUPING_RULES = frozenset({"media", "layer", "supports", "container", "scope"})
_FONT_STYLE = re.compile(r"^((normal|italic|oblique|small-caps|bold(er)?|lighter|[1-9]00)\s+)+")
_MAX_SELECTOR_LENGTH = 200
_MAX_SHEET_LENGTH = 500_000
_MAX_NESTING = 10


class Declaration(NamedTuple):
    """One CSS property and its value. `is_linked` means that it is from a linked style sheet."""

    name: str
    value: str
    is_important: bool = False
    is_linked: bool = False


Block = tuple[Declaration, ...]


def rules_in(sheet: Sheet) -> Iterator[tuple[str, bool, Block]]:
    """Yield each selector, whether it applies unconditionally, and its declarations."""
    rules = tinycss2.parse_stylesheet(sheet.text[:_MAX_SHEET_LENGTH])
    return _rules(rules, sheet.is_for_every_screen, sheet.is_linked)


def _rules(
    rules: list[Any], always: bool, is_linked: bool, depth: int = 0
) -> Iterator[tuple[str, bool, Block]]:
    if depth >= _MAX_NESTING:
        return
    for rule in rules:
        if rule.type == "at-rule" and rule.lower_at_keyword in _GROUPING_RULES and rule.content:
            always_matches = rule.lower_at_keyword == "media" and is_every_screen(
                _text(rule.prelude)
            )
            inner = tinycss2.parse_stylesheet(rule.content)
            yield from _rules(inner, always and always_matches, is_linked, depth + 1)
        elif rule.type == "qualified-rule":
            inner = tinycss2.parse_blocks_contents(rule.content)
            if block := tuple(_declarations(inner, is_linked)):
                selectors = _split(rule.prelude, ",")
                yield from ((x, always, block) for x in selectors if len(x) < _MAX_SELECTOR_LENGTH)
            yield from _rules(inner, False, is_linked, depth + 1)


@lru_cache(1024)
def parse_inline_style(style: str) -> Block:
    """Parse a `style` attribute."""
    return tuple(_declarations(tinycss2.parse_blocks_contents(style[:_MAX_SHEET_LENGTH])))


def _declarations(contents: list[Any], is_linked: bool = False) -> Iterator[Declaration]:
    for each in contents:
        if each.type == "declaration" and _MAY_HIDE.match(each.lower_name):
            for name, value in _longhands(each.lower_name, each.value).items():
                yield Declaration(name, value.lower(), each.important, is_linked)


def _longhands(name: str, tokens: list[Any]) -> dict[str, str]:
    value = _text(tokens)
    if name == "font":
        return {"font-size": _FONT_STYLE.sub("", value.lower())}
    if name == "background":
        has_image = re.search(r"url\(|gradient\(", value, re.IGNORECASE)
        return {"background-color": value, "background-image": value if has_image else "none"}
    if name in ("margin", "inset") and (sides := _split(tokens, " ")):
        top, right, bottom, left = [*sides, sides[1]][:4] if len(sides) > 2 else (sides * 4)[:4]
        if name == "inset":
            return {"top": top, "right": right, "bottom": bottom, "left": left}
        # Equal side margins stretch an element across the screen without moving it.
        return {"margin-top": top, "margin-left": "0" if left == right else left}
    return {name: value}


def _split(tokens: list[Any], separator: str) -> list[str]:
    """Split tokens at a separator that is outside brackets."""
    runs = groupby(tokens, lambda x: (" " if x.type == "whitespace" else x) == separator)
    return [text for is_gap, run in runs if not is_gap and (text := _text(list(run)))]


def _text(tokens: list[Any]) -> str:
    try:
        return "".join(token.serialize() for token in tokens if token.type != "comment").strip()
    except RecursionError:  # Brackets can be nested without limit.
        return ""
