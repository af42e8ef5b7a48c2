"""Reads what an `a` element says of its link, beyond its URL and its text."""

import re
from itertools import islice

from selectolax.lexbor import LexborNode

from sitespider.parse.facts import Attributes
from sitespider.policy import actions

# In characters, as in `[x]`.
MAX_ICON_LENGTH = 3
_ICON_TAGS = frozenset({"i", "span", "svg", "use", "img"})
_MAX_ICONS = 4
# Links can nest, so reading all that each holds would be quadratic.
_MAX_ELEMENTS = 50
_PHOTOGRAPH = re.compile(r"\.(?:jpe?g|webp|avif|(?<=.{26})png)")


def read_icon(
    node: LexborNode, attributes: Attributes, text: str
) -> tuple[str, actions.Cue | None]:
    """Give the text or the label of a link whose text is short or empty, and its cue."""
    if text.isdecimal() or (len(text) > 1 and text.isalnum()):
        return text, cue_of(attributes)
    elements = islice(node.traverse(), 1, _MAX_ELEMENTS)
    icons = [each.attributes for each in elements if each.tag in _ICON_TAGS]
    alt = next((icon["alt"] for icon in icons if "alt" in icon), None)
    # What a screen reader says.
    label = attributes.get("aria-label") or alt or attributes.get("title") or ""
    cue = actions.cue_in(attributes)
    if not cue:
        titles = [v for name, v in attributes.items() if v and name.endswith(("title", "tooltip"))]
        tooltip = attributes.get("aria-label") or (titles[0] if titles else label)
        markup = f"{attributes.get('class')} {text} {_names_of(icons[:_MAX_ICONS])}"
        cue = "icon" if actions.is_action_icon(markup, tooltip) else None
    return text or label, cue


def cue_of(attributes: Attributes) -> actions.Cue | None:
    """Give the cue of a link whose text is words."""
    if cue := actions.cue_in(attributes):
        return cue
    label = attributes.get("aria-label")
    return "icon" if label and actions.is_action_icon("", label) else None


def _names_of(icons: list[Attributes]) -> str:
    """Join the icons' classes, and their short file or symbol names."""
    names = [
        value if " " in value else value.rpartition("/")[2]
        for icon in icons
        for name, value in icon.items()
        if value and name not in ("alt", "d")
    ]
    # A photograph may be called anything.
    return " ".join([name for name in names if "." not in name or not _PHOTOGRAPH.search(name)])
