"""Decides whether a link is hidden, and excuses the hiding done by widgets.

A *widget* is a menu, a tab, a dialog or the like, which hides links until a visitor opens it.
"""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborNode
from tinycss2.color3 import RGBA

from sitespider.parse.document import Document
from sitespider.reports.queries.link_lines import href_of
from sitespider.reports.styles.cascade import Styles, ancestry
from sitespider.reports.styles.stylesheets import StoredSheets
from sitespider.reports.suspicious import hidden_styles
from sitespider.reports.suspicious.signals import HINT, MODERATE, STRONG, Signal

_WIDGET_TAGS = frozenset({"nav", "menu", "dialog", "details"})
_WIDGET_NAME = re.compile(
    r"""menu | dropdown | drop-down | submenu | flyout | drawer | off-?canvas | accordion | collaps
    | modal | dialog | popup | popover | tooltip | lightbox | overlay | carousel | slide | swiper
    | toggle | spoiler | expand | cookie | consent | screen-?reader | visually-?hidden | assistive
    | a11y | accessib | offscreen | element-invisible | mobile | desktop | social | share | tabpanel
    | (?<![a-z])( (sub|main|top|side)?nav(bar|igation)? | tabs? | pane | panel | sr | skip | faq
                | answer | more | print | icon | logo
                | step | notice | warning | done | success )(?![a-z])""",
    re.VERBOSE,
)
_find_widget_name = lru_cache(1024)(_WIDGET_NAME.search)
# These classes describe an element's contents or a post's subject, so they name no widget.
_CONTENT_CLASS = re.compile(r"(?<!\S)has-(?!drop|sub|mega|tooltip|popover)\S+")
_POST_CLASS = re.compile(r"(?<!\S)(post|hentry|type-\S+)(?!\S)")
_SUBJECT_CLASS = re.compile(r"(?<!\S)(tag|category|author|product_cat|product_tag)-\S+")
_WIDGET_ATTRIBUTE = re.compile(
    r"aria-(labelledby|expanded|modal|live)|popover|[xv]-(show|cloak)|ng-(show|hide)"
    r"|data-(w-id|aos|tab|toggle|state|bind)"
)
_WIDGET_ROLE = re.compile("menu|tab|dialog|navigation|tooltip|listbox|region|alert")
_CONTROLS = (
    'a[href^="#"], [aria-controls], [onclick], [onmouseover], [data-target], [data-bs-target],'
    ' a[href^="javascript:"], button, form[target]'
)
_OUTERMOST = ("body", "html", "-document", "#document")
_BACKGROUND_PROPERTIES = ("background-color", "background-image", "color-scheme")
_NO_BACKGROUND = re.compile(r"(none|transparent|initial|unset|inherit|0|\s)*")
# How many ancestors of a hidden element are checked for a widget's name.
_WIDGET_DEPTH = 3
_MAX_ELEMENTS_SCANNED = 200


class Hidden(NamedTuple):
    """The signal for a hidden element, and the element (itself or an ancestor) that hides it."""

    signal: Signal
    by: LexborNode


class HidingDetector:
    """Finds how the elements of one document are hidden.

    `is_inner` means that the document is a frame's `srcdoc` or a shadow root. `has_external_base`
    means that a `base` element sends relative links to another site.
    """

    def __init__(
        self,
        document: Document,
        sheets: StoredSheets | None = None,
        *,
        is_inner: bool = False,
        has_external_base: bool = False,
    ) -> None:
        self._has_external_base = has_external_base
        self._document = document
        self._styles = Styles(document, sheets, is_inner)
        self._acts_as_widget: dict[int, bool] = {}
        self._box_signals: dict[int, list[Signal]] = {}
        self._style_signals: dict[tuple[int, bool], list[tuple[Signal, int]]] = {}

    def detect(self, element: LexborNode) -> Hidden | None:
        """Return how an element is hidden, or None. Hiding by a widget weighs only HINT."""
        text = element.text().strip() if element.tag != "iframe" else ""
        innermost = _text_element(element)
        key = self._styles.style_of(innermost).id, bool(text)
        if (signals := self._style_signals.get(key)) is None:
            signals = self._style_signals[key] = list(self._signals(ancestry(innermost), text))
        if element.tag == "a":
            signals = signals + [(signal, 0) for signal in self._content_signals(element, text)]
        if not signals:
            return None
        # A `rel=me` link is often hidden, since it exists only to verify a profile elsewhere.
        is_rel_me = "me" in (element.attributes.get("rel") or "").split()
        chain = ancestry(innermost)
        excused = None
        for signal, index in sorted(signals, key=lambda each: -each[0].weight):
            # A page that is hidden as a whole is waiting for its scripts.
            if chain[index].tag in _OUTERMOST or (is_rel_me and signal.weight <= MODERATE):
                continue
            if signal.weight > HINT and not self._is_widget(element, chain, index, signal.weight):
                return Hidden(signal, chain[index])
            excused = excused or Hidden(signal._replace(weight=HINT), chain[index])
        return excused

    def _signals(self, chain: list[LexborNode], text: str) -> Iterator[tuple[Signal, int]]:
        """Yield each signal from styles, with the index in `chain` of the element that has it."""
        unset = {"visibility", "font-size", "color"} if text else {"visibility"}
        for index, node in enumerate(chain):
            if node.tag == "noscript":
                yield Signal("hidden", HINT, "hidden: shown only where scripts are off"), index
            style = self._styles.style_of(node)
            if "color" in unset and "color" not in style and node.tag == "a":
                unset.remove("color")  # A browser gives a link a colour of its own.
            if not style:
                continue
            if style.id not in self._box_signals:
                self._box_signals[style.id] = list(hidden_styles.box_signals(style, node.tag))
            signals = self._box_signals[style.id].copy()
            # For an inherited property, the nearest element that sets it decides.
            for name in sorted(unset & style.keys()):
                if style[name] != "inherit":
                    unset.remove(name)
                    signals += self._inherited_signals(name, chain, index)
            yield from ((signal, index) for signal in signals)

    def _inherited_signals(
        self, name: str, chain: list[LexborNode], index: int
    ) -> Iterator[Signal]:
        style = self._styles.style_of(chain[index])
        if name == "color":
            return hidden_styles.colour_signals(style, self._background(chain))
        if name == "visibility":
            return hidden_styles.visibility_signals(style, chain[index].tag)
        # `font-size: 0` removes the gaps in a row of items, whose size another rule restores.
        if index and any(self._styles.may_set(node, name) for node in chain[: index + 1]):
            return hidden_styles.font_size_signals(style, HINT)
        return hidden_styles.font_size_signals(
            style, MODERATE if index and self._styles.has_unread_styles else STRONG
        )

    def _content_signals(self, link: LexborNode, text: str) -> Iterator[Signal]:
        if text.strip(".,-_"):
            yield from hidden_styles.link_signals(self._styles.style_of(link))
        elif children := list(link.iter()):
            if [child.tag for child in children] == ["img"]:
                yield from hidden_styles.image_signals(self._styles.style_of(children[0]))
        # A class or a label means that a style sheet draws an icon there.
        elif link.attributes.keys().isdisjoint(("class", "id", "aria-label", "style")):
            what = f"its text is only '{text:.5}'" if text else "it has no text or picture"
            yield Signal("hidden", MODERATE, f"hidden: {what}")

    def is_overlay(self, frame: LexborNode) -> bool:
        """Whether a frame covers the page, as a fake update or login prompt does."""
        is_dialog = any(map(_is_named_as_widget, ancestry(frame)[1:_WIDGET_DEPTH]))
        return hidden_styles.covers_the_page(self._styles.style_of(frame)) and not is_dialog

    def _background(self, chain: list[LexborNode]) -> RGBA | None:
        """Return the colour behind the chain's first element, or None if it is uncertain."""
        for node in chain:
            style = self._styles.style_of(node)
            if style.get("background-image", "none") != "none":
                return None
            if not _NO_BACKGROUND.fullmatch(value := style.get("background-color", "")):
                colour = hidden_styles.colour_in(value)
                if colour is None or colour.alpha:
                    return colour
            is_over_others = style.get("position") in ("absolute", "fixed")
            if (
                is_over_others
                or "color-scheme" in style
                or self._styles.may_set(node, *_BACKGROUND_PROPERTIES)
            ):
                return None
        return self._page_background

    @cached_property
    def _page_background(self) -> RGBA | None:
        return None if self._document.select("meta[name=color-scheme i]") else hidden_styles.WHITE

    def _is_widget(
        self, element: LexborNode, chain: list[LexborNode], index: int, weight: int
    ) -> bool:
        """Whether the hiding by `chain[index]` is a widget's normal behaviour."""
        hider = chain[index]
        if element.tag == "iframe" and hider.mem_id == element.mem_id:
            # A form's target frame, or a tracking script's noscript fallback.
            is_target = hider.attributes.get("name") in self._control_targets
            return is_target or chain[index + 1].tag == "noscript"
        if "lang" in hider.attributes and weight <= MODERATE:
            return True  # It is for readers of another language.
        # Lists and panels collapse at any depth in a widget. Stronger hiding is excused only near
        # the widget's own element.
        is_collapsed = hider.tag in ("ul", "ol") or weight <= MODERATE
        above = _WIDGET_DEPTH if is_collapsed else 1
        near = (x for x in chain[: index + 1 + above] if x.tag not in _OUTERMOST)
        if any(map(_is_named_as_widget, near)):
            return True
        if hider.mem_id not in self._acts_as_widget:
            is_widget = self._can_be_opened(hider) or _has_site_content(
                hider, self._has_external_base
            )
            self._acts_as_widget[hider.mem_id] = is_widget
        return self._acts_as_widget[hider.mem_id]

    def _can_be_opened(self, node: LexborNode) -> bool:
        style = self._styles.style_of(node)
        hides_text = "text-indent" in style or "font-size" in style
        is_image_replacement = hides_text and "url(" in style.get("background-image", "")
        return (
            is_image_replacement
            or node.id in self._control_targets
            or self._styles.may_reveal(node)
        )

    @cached_property
    def _control_targets(self) -> set[str]:
        """The words in the attributes of the page's buttons and toggles, which include ids."""
        values = (v for node in self._document.select(_CONTROLS) for v in node.attributes.values())
        return set(re.findall(r"[\w-]+", " ".join(filter(None, values))))


def _text_element(element: LexborNode) -> LexborNode:
    """Return the innermost element that wraps all of a link's text.

    In `<a><font color=white>text</font></a>`, the style that shows is the `font` element's.
    """
    for _ in range(_WIDGET_DEPTH):
        children = list(element.iter())
        if len(children) != 1 or element.text(deep=False).strip() or not children[0].text().strip():
            break
        element = children[0]
    return element


def _is_named_as_widget(node: LexborNode) -> bool:
    attributes = node.attributes
    classes = _CONTENT_CLASS.sub("", attributes.get("class") or "")
    if node.tag == "article" or _POST_CLASS.search(classes):
        classes = _SUBJECT_CLASS.sub("", classes)
    return bool(
        node.tag in _WIDGET_TAGS
        or _find_widget_name(f"{classes} {node.id or ''}".lower())
        or _WIDGET_ROLE.match(attributes.get("role") or "")
        or any(map(_WIDGET_ATTRIBUTE.match, attributes))
    )


def _has_site_content(node: LexborNode, has_external_base: bool) -> bool:
    """Whether an element has form controls, or at least as many internal links as outbound."""
    inside = list(islice(node.traverse(), _MAX_ELEMENTS_SCANNED))
    hrefs = [href_of(each) for each in inside if each.tag == "a"]
    has_controls = any(each.tag in ("button", "input", "select") for each in inside)
    internal = 0 if has_external_base else sum("//" not in href for href in hrefs)
    return has_controls or 2 * internal >= max(len(hrefs), 1)
