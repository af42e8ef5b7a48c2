"""Whether a link is hidden, and whether that is only the way of a menu, a tab or the like."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborNode
from tinycss2.color3 import RGBA

from sitespider.parse.document import Document
from sitespider.reports.suspicious import hidden_styles
from sitespider.reports.suspicious.sheets import StoredSheets
from sitespider.reports.suspicious.signals import FAIR, HINT, STRONG, Sign
from sitespider.reports.suspicious.styles import Styles, ancestry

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
# These tell what an element holds, and what a post is about, and not what either is.
_CONTENTS = re.compile(r"(?<!\S)has-(?!drop|sub|mega|tooltip|popover)\S+")
_POST = re.compile(r"(?<!\S)(post|hentry|type-\S+)(?!\S)")
_SUBJECTS = re.compile(r"(?<!\S)(tag|category|author|product_cat|product_tag)-\S+")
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
_PAINT = ("background-color", "background-image", "color-scheme")
_NO_PAINT = re.compile(r"(none|transparent|initial|unset|inherit|0|\s)*")
# How far above a hidden element the widget that it belongs to may be named.
_WIDGET_DEPTH = 3
_ELEMENTS_LOOKED_AT = 200


class Hidden(NamedTuple):
    sign: Sign
    by: LexborNode


class Hiding:
    """For the elements of one page."""

    def __init__(
        self,
        document: Document,
        sheets: StoredSheets | None = None,
        *,
        is_inner: bool = False,
        is_based_elsewhere: bool = False,
    ) -> None:
        """`is_inner` is for a frame's `srcdoc` or a shadow root."""
        self._is_based_elsewhere = is_based_elsewhere
        self._document = document
        self._styles = Styles(document, sheets, is_inner)
        self._serves_visitors: dict[int, bool] = {}
        self._of_boxes: dict[int, list[Sign]] = {}

    def of(self, element: LexborNode) -> Hidden | None:
        # Such a link is left undisplayed, for a profile on another site to verify.
        is_proof = "me" in (element.attributes.get("rel") or "").split()
        chain = ancestry(_holder_of_text(element))
        excused = None
        for sign, place in sorted(self._signs(element, chain), key=lambda each: -each[0].weight):
            # A page that is hidden as a whole is waiting for its scripts.
            if chain[place].tag in _OUTERMOST or (is_proof and sign.weight <= FAIR):
                continue
            if sign.weight > HINT and not self._is_widget(element, chain, place, sign.weight):
                return Hidden(sign, chain[place])
            excused = excused or Hidden(sign._replace(weight=HINT), chain[place])
        return excused

    def _signs(self, element: LexborNode, chain: list[LexborNode]) -> Iterator[tuple[Sign, int]]:
        """Each with the place in the chain of the element that is to blame."""
        text = element.text().strip() if element.tag != "iframe" else ""
        unset = {"visibility", "font-size", "color"} if text else {"visibility"}
        for place, node in enumerate(chain):
            if node.tag == "noscript":
                yield Sign("hidden", HINT, "hidden: shown only where scripts are off"), place
            style = self._styles.of(node)
            if "color" in unset and "color" not in style and node.tag == "a":
                unset.remove("color")  # A browser gives a link a colour of its own.
            if not style:
                continue
            if node.mem_id not in self._of_boxes:
                self._of_boxes[node.mem_id] = list(hidden_styles.of_box(style, node.tag))
            signs = self._of_boxes[node.mem_id].copy()
            # Of what is inherited, the nearest element that sets it decides.
            for name in sorted(unset & style.keys()):
                if style[name] != "inherit":
                    unset.remove(name)
                    signs += self._inherited_signs(name, chain, place)
            yield from ((sign, place) for sign in signs)
        if element.tag == "a":
            yield from ((sign, 0) for sign in self._signs_in_content(element, text))

    def _inherited_signs(self, name: str, chain: list[LexborNode], place: int) -> Iterator[Sign]:
        style = self._styles.of(chain[place])
        if name == "color":
            return hidden_styles.of_colour(style, self._background(chain))
        if name == "visibility":
            return hidden_styles.of_visibility(style, chain[place].tag)
        # A size of 0 closes the gaps in a row of items, to which another rule gives theirs back.
        if place and any(self._styles.may_set(node, name) for node in chain[: place + 1]):
            return hidden_styles.of_type(style, HINT)
        return hidden_styles.of_type(style, FAIR if place and self._styles.has_others else STRONG)

    def _signs_in_content(self, link: LexborNode, text: str) -> Iterator[Sign]:
        if text.strip(".,-_"):
            yield from hidden_styles.of_link(self._styles.of(link))
        elif children := list(link.iter()):
            if [child.tag for child in children] == ["img"]:
                yield from hidden_styles.of_picture(self._styles.of(children[0]))
        # A class or a label means that a style sheet draws an icon there.
        elif link.attributes.keys().isdisjoint(("class", "id", "aria-label", "style")):
            what = f"its text is only '{text:.5}'" if text else "it has no text or picture"
            yield Sign("hidden", FAIR, f"hidden: {what}")

    def is_overlay(self, frame: LexborNode) -> bool:
        """Whether it stands in the place of the page, as a false update or login does."""
        is_dialog = any(map(_is_named_as_widget, ancestry(frame)[1:_WIDGET_DEPTH]))
        return hidden_styles.covers_the_page(self._styles.of(frame)) and not is_dialog

    def _background(self, chain: list[LexborNode]) -> RGBA | None:
        """None if there is any doubt."""
        for node in chain:
            style = self._styles.of(node)
            if style.get("background-image", "none") != "none":
                return None
            if not _NO_PAINT.fullmatch(value := style.get("background-color", "")):
                colour = hidden_styles.colour_in(value)
                if colour is None or colour.alpha:
                    return colour
            is_over_others = style.get("position") in ("absolute", "fixed")
            if is_over_others or "color-scheme" in style or self._styles.may_set(node, *_PAINT):
                return None
        return None if self._document.select("meta[name=color-scheme i]") else hidden_styles.WHITE

    def _is_widget(
        self, element: LexborNode, chain: list[LexborNode], place: int, weight: int
    ) -> bool:
        hider = chain[place]
        if element.tag == "iframe" and hider.mem_id == element.mem_id:
            # A frame for a form to post to, or the stand-in for a tracking script.
            is_target = hider.attributes.get("name") in self._controlled
            return is_target or chain[place + 1].tag == "noscript"
        if "lang" in hider.attributes and weight <= FAIR:
            return True  # It is for readers of another language.
        # Lists and panels fold away anywhere in a widget. Other tricks are for its own parts.
        is_folded = hider.tag in ("ul", "ol") or weight <= FAIR
        above = _WIDGET_DEPTH if is_folded else 1
        near = (x for x in chain[: place + 1 + above] if x.tag not in _OUTERMOST)
        if any(map(_is_named_as_widget, near)):
            return True
        if hider.mem_id not in self._serves_visitors:
            self._serves_visitors[hider.mem_id] = self._can_be_opened(hider) or _holds_more(
                hider, self._is_based_elsewhere
            )
        return self._serves_visitors[hider.mem_id]

    def _can_be_opened(self, node: LexborNode) -> bool:
        style = self._styles.of(node)
        hides_text = "text-indent" in style or "font-size" in style
        is_replaced_by_picture = hides_text and "url(" in style.get("background-image", "")
        return (
            is_replaced_by_picture or node.id in self._controlled or self._styles.may_reveal(node)
        )

    @cached_property
    def _controlled(self) -> set[str]:
        """The words, and so the ids, that the page's buttons and toggles mention."""
        values = (v for node in self._document.select(_CONTROLS) for v in node.attributes.values())
        return set(re.findall(r"[\w-]+", " ".join(filter(None, values))))


def _holder_of_text(element: LexborNode) -> LexborNode:
    """In `<a><font color=white>text</font></a>`, it is the inner element's style that shows."""
    for _ in range(_WIDGET_DEPTH):
        children = list(element.iter())
        if len(children) != 1 or element.text(deep=False).strip() or not children[0].text().strip():
            break
        element = children[0]
    return element


def _is_named_as_widget(node: LexborNode) -> bool:
    attributes = node.attributes
    classes = _CONTENTS.sub("", attributes.get("class") or "")
    if node.tag == "article" or _POST.search(classes):
        classes = _SUBJECTS.sub("", classes)
    return bool(
        node.tag in _WIDGET_TAGS
        or _WIDGET_NAME.search(f"{classes} {node.id or ''}".lower())
        or _WIDGET_ROLE.match(attributes.get("role") or "")
        or any(map(_WIDGET_ATTRIBUTE.match, attributes))
    )


def _holds_more(node: LexborNode, is_based_elsewhere: bool) -> bool:
    """Whether it has controls, or as many links into the site as out of it."""
    inside = list(islice(node.traverse(), _ELEMENTS_LOOKED_AT))
    hrefs = [each.attributes.get("href") or "" for each in inside if each.tag == "a"]
    has_controls = any(each.tag in ("button", "input", "select") for each in inside)
    inward = 0 if is_based_elsewhere else sum("//" not in href for href in hrefs)
    return has_controls or 2 * inward >= max(len(hrefs), 1)
