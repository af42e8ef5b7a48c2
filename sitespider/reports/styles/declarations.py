"""Parses CSS into selectors and declarations, with shorthand properties expanded."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sitespider.limits import MiB
from sitespider.parse import css_rules
from sitespider.reports.core.caching import SizedCache
from sitespider.reports.styles.stylesheets import is_every_screen

# Only properties that can hide or reveal an element are kept, because matching rules is slow.
_MAY_HIDE = re.compile(
    r"display|visibility|opacity|position|left|top|right|bottom|z-index|cursor|filter|clip|overflow"
    r"|color|background|font(-size|$)|text-(indent|decoration)|trans|animation|inset$"
    r"|(max-)?(height|width)|margin(-left|-top|$)|padding-(top|bottom)"
)
_GROUPING_RULE = re.compile(r"@(media|layer|supports|container|scope)(?![\w-])(.*)", re.I | re.S)
_FONT_STYLE = re.compile(r"^((normal|italic|oblique|small-caps|bold(er)?|lighter|[1-9]00)\s+)+")
_MAX_SELECTOR_LENGTH = 200
_MAX_SHEET_LENGTH = 500_000
_MAX_NESTING = 10


class Declaration(NamedTuple):
    """One CSS property and its value."""

    name: str
    value: str
    is_important: bool = False


Block = tuple[Declaration, ...]


def rules_in(
    css: str, always: bool, depth: int = 0, *, is_nested: bool = False
) -> Iterator[tuple[str, bool, str]]:
    """Yield each selector, whether it applies unconditionally, and its unparsed declarations."""
    if depth >= _MAX_NESTING:
        return
    for prelude, block in css_rules.rules(css[:_MAX_SHEET_LENGTH], is_nested=is_nested):
        if not prelude.startswith("@"):
            selectors = css_rules.split(prelude, ",")
            yield from ((x, always, block) for x in selectors if len(x) < _MAX_SELECTOR_LENGTH)
            if "{" in block:
                yield from rules_in(block, False, depth + 1, is_nested=True)
        elif group := _GROUPING_RULE.match(prelude):
            always_matches = group[1].lower() == "media" and is_every_screen(group[2])
            yield from rules_in(block, always and always_matches, depth + 1)


def _parse_block(block: str) -> Block:
    return tuple(
        Declaration(longhand, part, is_important)
        for name, value, is_important in css_rules.declarations(block[:_MAX_SHEET_LENGTH])
        if _MAY_HIDE.match(name)
        for longhand, part in _longhands(name, value.lower()).items()
    )


# The declarations in a rule's contents or a `style` attribute, by its text.
BLOCKS = SizedCache(_parse_block, lambda block, _: 50 + len(block), MiB)


def _longhands(name: str, value: str) -> dict[str, str]:
    if name == "font":
        return {"font-size": _FONT_STYLE.sub("", value)}
    if name == "background":
        has_image = re.search(r"url\(|gradient\(", value)
        return {"background-color": value, "background-image": value if has_image else "none"}
    if name in ("margin", "inset") and (sides := css_rules.split(value, " \t\n")):
        top, right, bottom, left = [*sides, sides[1]][:4] if len(sides) > 2 else (sides * 4)[:4]
        if name == "inset":
            return {"top": top, "right": right, "bottom": bottom, "left": left}
        # Equal side margins stretch an element across the screen without moving it.
        return {"margin-top": top, "margin-left": "0" if left == right else left}
    return {name: value}
