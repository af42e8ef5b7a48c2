"""Reading an HTML page's links, anchors and title."""

import re
from collections.abc import Iterator
from contextlib import suppress

import srcset
from selectolax.lexbor import LexborNode

from sitespider import limits
from sitespider.items import Link, LinkKind
from sitespider.parse.css import hrefs_in_css
from sitespider.parse.document import HTML_IN_UTF_8, Document
from sitespider.parse.facts import (
    Attributes,
    Element,
    fold_text,
    read_facts,
    read_robots_directives,
)
from sitespider.parse.headers import header_in
from sitespider.parse.hrefs import Href
from sitespider.parse.page import Page
from sitespider.policy import actions, urls

# For each element other than `a` and `link`, the attributes that hold a URL, and its kind.
_URL_ATTRIBUTES: dict[str, tuple[tuple[str, LinkKind], ...]] = {
    "area": (("href", "area"),),
    "frame": (("src", "frame"),),
    "iframe": (("src", "iframe"),),
    "form": (("action", "form"),),
    "img": (("src", "img"),),
    "input": (("src", "img"),),
    "image": (("href", "img"), ("xlink:href", "img")),
    "script": (("src", "script"),),
    "object": (("data", "media"),),
    "video": (("src", "media"), ("poster", "img")),
}
_ANY_OTHER: tuple[tuple[str, LinkKind], ...] = (("src", "media"),)
# Ruling out the commonest elements first halves the time that this takes.
_OTHER_ELEMENTS = (
    ":not(a, div, span, li, code, p, td)"
    ":is(link, meta, [src], [srcset], area, base, form, image, object, style, title, video,"
    " [srcdoc], template[shadowrootmode]),"
    ' [style*="("]'
)
# The HTML standard's "shared declarative refresh steps".
_REFRESH = re.compile(
    r"""\s*+[\d.]++(?=[\s;,])\s*+[;,]?+\s*+(?:url\s*+=\s*+)?+
        (?: (?P<quote>['"])(?P<quoted>.*?)(?:(?P=quote).*)? | (?P<bare>.*) )""",
    re.ASCII | re.DOTALL | re.IGNORECASE | re.VERBOSE,
)
_DEEPEST_INNER_DOCUMENT = 8
_HINTS = frozenset({"preconnect", "dns-prefetch"})
_CANONICAL_HEADER = re.compile(r"""<([^<>]*)>[^<,]*;\s*rel=["']?canonical\b""", re.IGNORECASE)
# An `a` element with no other attributes has no script or confirmation attached to it.
_INERT_ATTRIBUTES = frozenset(
    {"accesskey", "class", "href", "id", "name", "rel", "style", "target", "title"}
)
# In characters, as in `[x]`.
_MAX_ICON_LENGTH = 3
_IS_PHOTOGRAPH = re.compile(r"\.(jpe?g|webp|avif)|^.{25,}\.png").search
# Each relative link repeats the base, so a long base leaves room for fewer of them.
_LINK_BYTES = 100 * limits.MiB
# Enough for the text that is kept, however it is indented.
_RAW_TEXT = 10 * limits.LINK_TEXT


def read_page(document: Document, *, with_links: bool = True) -> Page:
    page, hrefs, _ = _read(document)
    if with_links:
        page.hrefs = list(dict.fromkeys(hrefs))
    if len(page.hrefs) > (room := _room_for_links(page)):
        page.hrefs, page.too_many_links = page.hrefs[:room], True
    return page


def read_headers(page: Page, url: str, headers: str) -> None:
    """Add what the response's header lines say: robots directives, a canonical URL, a refresh."""
    read_robots_directives(header_in(headers, "X-Robots-Tag"), page.facts)
    if not page.facts.canonical and (named := _CANONICAL_HEADER.search(header_in(headers, "Link"))):
        page.hrefs.append((named[1], "link", "", "canonical"))
        page.facts.canonical = page.resolve(named[1])
    if refresh := header_in(headers, "Refresh"):
        page.hrefs += refresh_href(refresh, url, url)


def links_with_elements(document: Document) -> Iterator[tuple[Link, str, LexborNode]]:
    """Yield each link, every time that it occurs, with its href as written and its element."""
    page, hrefs, nodes = _read(document)
    make = page.resolver()
    for href, node in zip(hrefs[: _room_for_links(page)], nodes, strict=False):
        if link := make(href):
            yield link, href[0], node


def _read(document: Document, nesting: int = 0) -> tuple[Page, list[Href], list[LexborNode]]:
    """Return the page without its hrefs, every href, and the element of each."""
    elements = [(node.tag, node.attributes, node) for node in document.select(_OTHER_ELEMENTS)]
    page = Page(_base_of(document.url, elements), document.encoding)
    page.facts = read_facts(document, elements, page.resolve)
    anchors = [node.id for node in document.select("[id]")]
    hrefs: list[Href] = []
    nodes = []
    cues: dict[int, actions.Cue] = {}  # By position in `hrefs`.
    for node in document.select("a"):
        attributes = node.attributes
        if "name" in attributes:
            anchors.append(attributes["name"])
        href = attributes.get("href") or attributes.get("xlink:href")
        if href or "href" in attributes:
            text = node.text().strip()
            # Most links are plain, and one within the page requests nothing.
            may_act = (
                len(text) <= _MAX_ICON_LENGTH
                or not _INERT_ATTRIBUTES.issuperset(attributes)
                or "onfirm" in (attributes.get("class") or "")
            )
            if may_act and href and href[0] != "#" and (cue := _cue_of(node, attributes, text)):
                cues[len(hrefs)] = cue
            text = text or _label_of(node, attributes)
            hrefs.append((href or "", "a", text[:_RAW_TEXT], attributes.get("rel") or ""))
            nodes.append(node)
    page.anchors = list(filter(None, anchors))
    for tag, attributes, node in elements:
        for each in _read_element(tag or "", attributes, node, page, document.url):
            if tag == "area" and (cue := actions.cue_in(attributes)):
                cues[len(hrefs)] = cue
            hrefs.append(each)
            nodes.append(node)
        if held := inner_document(node, page.base, nesting):
            inner_page, inner, _ = _read(held, nesting + 1)
            page.cues += inner_page.cues
            hrefs += inner
            nodes += [node] * len(inner)
    if cues:
        page.cues += _resolved_cues(page, hrefs, cues)
    return page, hrefs, nodes


def _cue_of(node: LexborNode, attributes: Attributes, text: str) -> actions.Cue | None:
    if cue := actions.cue_in(attributes):
        return cue
    is_a_word = text.isdecimal() or (len(text) > 1 and text.isalnum())
    is_icon = len(text) <= _MAX_ICON_LENGTH and not is_a_word
    markup = f"{attributes.get('class')} {text} {_names_of_icons(node)}" if is_icon else ""
    tooltip = attributes.get("aria-label") or ""
    if is_icon and not tooltip:
        titles = (
            value for name, value in attributes.items() if name.endswith(("title", "tooltip"))
        )
        tooltip = next(filter(None, titles), None) or _label_of(node, attributes)
    return "icon" if actions.is_action_icon(markup, tooltip) else None


def _names_of_icons(node: LexborNode) -> str:
    """Join the classes and the short file or symbol names of the first elements in a link."""
    inner = (each.attributes for each in node.css("i, span, svg, use, img")[:4])
    values = (v or "" for each in inner for name, v in each.items() if name not in ("alt", "d"))
    names = (value.rpartition("/")[2] if " " not in value else value for value in values)
    # A photograph may be called anything.
    return " ".join(name for name in names if not _IS_PHOTOGRAPH(name))


def _resolved_cues(
    page: Page, hrefs: list[Href], cues: dict[int, actions.Cue]
) -> list[tuple[str, str, actions.Cue]]:
    # The icons for "show" and "delete" may differ in nothing but the method.
    plain = {href for place, href in enumerate(hrefs) if place not in cues}
    cued = {hrefs[n]: cue for n, cue in cues.items() if cue != "method" or hrefs[n] not in plain}
    make = page.resolver()
    links = ((make(href), cue) for href, cue in cued.items())
    return [(link.url, link.text, cue) for link, cue in links if link and link.valid]


def inner_document(node: LexborNode, base: str, nesting: int) -> Document | None:
    """Parse what a browser shows in an element, though the tree does not hold it."""
    markup = None
    if node.tag == "template" and "shadowrootmode" in node.attributes:
        markup = (node.html or "").partition(">")[2]
    elif node.tag == "iframe":
        markup = node.attributes.get("srcdoc")
    if not markup or nesting >= _DEEPEST_INNER_DOCUMENT:
        return None
    return Document(base, markup.encode(), HTML_IN_UTF_8)


def _room_for_links(page: Page) -> int:
    return min(limits.LINKS_PER_PAGE, _LINK_BYTES // len(page.base))


def refresh_href(content: str, base: str, page_url: str) -> Iterator[Href]:
    """Yield where a `Refresh` header or its meta element leads, unless it only reloads."""
    found = _REFRESH.fullmatch(content)
    if not (href := found and (found["quoted"] or found["bare"])):
        return
    with suppress(urls.InvalidUrlError):
        if urls.resolve(base, href) == (page_url, ""):
            return
    yield href, "refresh", "", ""


def _base_of(url: str, elements: list[Element]) -> str:
    for tag, attributes, _ in elements:
        if tag == "base" and "href" in attributes:
            try:
                address = urls.resolve(url, attributes["href"] or "")
            except urls.InvalidUrlError:
                break
            return address.url if address and len(address.url) <= limits.URL_LENGTH else url
    return url


def _label_of(node: LexborNode, attributes: Attributes) -> str:
    """Give what a screen reader says for a link with no text."""
    image = node.css_first("img[alt]") if node.first_child else None
    alt = image.attributes["alt"] if image else None
    return attributes.get("aria-label") or alt or attributes.get("title") or ""


def _read_element(
    tag: str, attributes: Attributes, node: LexborNode, page: Page, url: str
) -> Iterator[Href]:
    """Yield the links of an element other than `a`. A `title` sets the page's."""
    if tag == "meta":
        if (attributes.get("http-equiv") or "").lower() == "refresh":
            yield from refresh_href(attributes.get("content") or "", page.base, url)
    elif tag == "title":
        if page.title is None and not _is_in_svg(node):
            page.title = fold_text(node.text())
    elif tag == "link":
        yield from _link_element(attributes)
    elif tag == "style":
        yield from hrefs_in_css(node.text())
    else:
        yield from _embedded(tag, attributes)


def _link_element(attributes: Attributes) -> Iterator[Href]:
    rel = attributes.get("rel") or ""
    relations = rel.lower().split()
    href = attributes.get("href") or ""
    if href.strip() and relations and _HINTS.isdisjoint(relations):
        yield href, "stylesheet" if "stylesheet" in relations else "link", "", rel
    if candidates := attributes.get("imagesrcset"):
        yield from ((each.url, "img", "", "") for each in srcset.parse(candidates))


def _embedded(tag: str, attributes: Attributes) -> Iterator[Href]:
    text = attributes.get("alt") or ""
    for name, kind in _URL_ATTRIBUTES.get(tag, _ANY_OTHER):
        # An image written into the page is not a link, and may be megabytes long.
        if (href := attributes.get(name)) and not href.isspace() and not href.startswith("data:"):
            yield href, kind, text, attributes.get("rel") or ""
    if candidates := attributes.get("srcset"):
        yield from ((each.url, "img", text, "") for each in srcset.parse(candidates))
    if style := attributes.get("style"):
        yield from hrefs_in_css(style)


def _is_in_svg(node: LexborNode) -> bool:
    parent = node.parent
    while parent is not None and parent.tag != "svg":
        parent = parent.parent
    return parent is not None
