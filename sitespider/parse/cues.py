"""Reads what an `a` element says of its link, beyond its URL and its text."""

import re

from selectolax.lexbor import LexborNode

from sitespider.parse.facts import Attributes
from sitespider.policy import actions

# In characters, as in `[x]`.
MAX_ICON_LENGTH = 3
_IS_PHOTOGRAPH = re.compile(r"\.(jpe?g|webp|avif)|^.{25,}\.png").search

# A site shows the same icons on every page. The hash of a link's markup stands for the link.
_known_icons: dict[int, tuple[str, actions.Cue | None]] = {}
_MAX_KNOWN_ICONS = 5000
_MAX_LABEL_LENGTH = 3000


def read_icon(
    node: LexborNode, attributes: Attributes, text: str
) -> tuple[str, actions.Cue | None]:
    """Give the text or the label of a link whose text is short or empty, and its cue."""
    if text.isdecimal() or (len(text) > 1 and text.isalnum()):
        return text, cue_of(attributes)
    if (known := _known_icons.get(key := hash(node.html))) is None:
        if len(_known_icons) >= _MAX_KNOWN_ICONS:
            _known_icons.clear()
        label = _label_of(node, attributes)[:_MAX_LABEL_LENGTH]
        cue = actions.cue_in(attributes) or _icon_cue(node, attributes, text, label)
        known = _known_icons[key] = text or label, cue
    return known


def cue_of(attributes: Attributes) -> actions.Cue | None:
    """Give the cue of a link whose text is words."""
    if cue := actions.cue_in(attributes):
        return cue
    label = attributes.get("aria-label")
    return "icon" if label and actions.is_action_icon("", label) else None


def _icon_cue(
    node: LexborNode, attributes: Attributes, text: str, label: str
) -> actions.Cue | None:
    titles = (value for name, value in attributes.items() if name.endswith(("title", "tooltip")))
    tooltip = attributes.get("aria-label") or next(filter(None, titles), label)
    markup = f"{attributes.get('class')} {text} {_names_of_icons(node)}"
    return "icon" if actions.is_action_icon(markup, tooltip) else None


def _names_of_icons(node: LexborNode) -> str:
    """Join the classes and the short file or symbol names of the first elements in a link."""
    inner = (each.attributes for each in node.css("i, span, svg, use, img")[:4])
    values = (v or "" for each in inner for name, v in each.items() if name not in ("alt", "d"))
    names = (value.rpartition("/")[2] if " " not in value else value for value in values)
    # A photograph may be called anything.
    return " ".join(name for name in names if not _IS_PHOTOGRAPH(name))


def _label_of(node: LexborNode, attributes: Attributes) -> str:
    """Give what a screen reader says for a link with no text."""
    image = node.css_first("img[alt]") if node.first_child else None
    alt = image.attributes["alt"] if image else None
    return attributes.get("aria-label") or alt or attributes.get("title") or ""
