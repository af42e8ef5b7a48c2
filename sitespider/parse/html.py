"""Reading an HTML page's links, anchors and title."""

import re
from collections.abc import Iterator
from contextlib import suppress

from selectolax.lexbor import LexborNode

from sitespider import limits
from sitespider.items import Link, LinkKind
from sitespider.parse.css import hrefs_in_css
from sitespider.parse.cues import MAX_ICON_LENGTH, cue_of, read_icon
from sitespider.parse.document import Document
from sitespider.parse.encoding import encoding_of
from sitespider.parse.facts import (
    Attributes,
    fold_text,
    read_facts,
    read_robots_directives,
)
from sitespider.parse.headers import header_in
from sitespider.parse.hrefs import Href
from sitespider.parse.inner_documents import InnerDocuments
from sitespider.parse.mime import declared_type
from sitespider.parse.page import Page
from sitespider.parse.srcset import urls_in_srcset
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
    "use": (("href", "img"), ("xlink:href", "img")),
    "script": (("src", "script"),),
    "object": (("data", "media"),),
    "video": (("src", "media"), ("poster", "img")),
}
_ANY_OTHER: tuple[tuple[str, LinkKind], ...] = (("src", "media"),)
# Where lazy-loading scripts keep an element's `src` and `srcset` until it scrolls into view.
_LAZY_ELEMENTS = frozenset({"img", "source", "video", "iframe"})
_LAZY_SOURCES = ("data-src", "data-lazy-src", "data-original")
_LAZY_SOURCE_SETS = ("data-srcset", "data-lazy-srcset")
# It begins as a path or ends as a file does, and has no place to fill in, such as `{width}`.
_IS_LAZY_URL = re.compile(
    r"(?!data:)(?=(https?:|\.{0,2})/|[^?#]*\.[a-zA-Z]\w{2,3}([?#]|$))[^{}<>]*"
).fullmatch
_PREVIEW_IMAGES = frozenset(
    {"og:image", "og:image:url", "og:image:secure_url", "twitter:image", "twitter:image:src"}
)
# Ruling out the commonest elements first halves the time that this takes.
_OTHER_ELEMENTS = (
    ":not(a, div, span, li, code, p, td)"
    ":is(link, meta, [src], [srcset], area, base, form, image, object, style, title, video,"
    " img, source, iframe, use, template[shadowrootmode]),"
    ' [style*="("]'
)
# The HTML standard's "shared declarative refresh steps".
_REFRESH = re.compile(
    r"""\s*+[\d.]++(?=[\s;,])\s*+[;,]?+\s*+(?:url\s*+=\s*+)?+
        (?: (?P<quote>['"])(?P<quoted>.*?)(?:(?P=quote).*)? | (?P<bare>.*) )""",
    re.ASCII | re.DOTALL | re.IGNORECASE | re.VERBOSE,
)
_HINTS = frozenset({"preconnect", "dns-prefetch"})
_CANONICAL_HEADER = re.compile(r"""<([^<>]*)>[^<,]*;\s*rel=["']?canonical\b""", re.IGNORECASE)
# An `a` element with no other attributes has no script or confirmation attached to it.
_INERT_ATTRIBUTES = frozenset(
    {"accesskey", "class", "href", "id", "name", "rel", "style", "target", "title"}
)
# Enough for the text that is kept, however it is indented.
_RAW_TEXT = 10 * limits.LINK_TEXT


def read_page(document: Document, *, with_links: bool = True) -> Page:
    page, hrefs, _, cues = _read(document, InnerDocuments.of(document))
    if with_links:
        page.set_hrefs(hrefs, len(document.source))
        page.cues = _resolved_cues(page, hrefs, cues) if cues else []
    return page


def read_leading_title(url: str, body: bytes, content_type: str) -> str | None:
    """Read the title by parsing no further than its end tag. None if that is not enough."""
    end = body.find(b"</title>")
    if end < 0:
        return None
    # The encoding may be declared, or become evident, only after the title.
    content_type = f"{declared_type(content_type)}; charset={encoding_of(body, content_type, url)}"
    start = Document(url, body[: end + len(b"</title>")], content_type)
    titles = (_title_in(node) for node in start.select("title"))
    return next((title for title in titles if title is not None), None)


def differ_for_page(headers: str, others: str) -> bool:
    """Whether `read_headers` would read anything else from the other header lines."""
    names = ("X-Robots-Tag", "Link", "Refresh")
    return any(header_in(headers, name) != header_in(others, name) for name in names)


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
    page, hrefs, nodes, _ = _read(document, InnerDocuments.of(document))
    page.set_hrefs(hrefs, len(document.source))
    kept, make = set(page.hrefs), page.resolver()
    for href, node in zip(hrefs, nodes, strict=True):
        if href in kept and (link := make(href)):
            yield link, href[0], node


def _read(
    document: Document, inner: InnerDocuments, depth: int = 0
) -> tuple[Page, list[Href], list[LexborNode], dict[int, actions.Cue]]:
    """Return the page without its hrefs, every href, the element of each, and cues by position."""
    elements = [(node.tag, node.attributes, node) for node in document.select(_OTHER_ELEMENTS)]
    base = document.base_among([node for tag, _, node in elements if tag == "base"])
    page = Page(base, document.encoding)
    page.facts = read_facts(document, elements, page.resolve)
    anchors = [node.id for node in document.select("[id]")]
    hrefs: list[Href] = []
    nodes = []
    cues: dict[int, actions.Cue] = {}
    # Links can nest, and each then holds the text of the rest. Past this, only its own is read.
    text_room = 4 * len(document.source)
    for node in document.select("a"):
        attributes = node.attributes
        if "name" in attributes:
            anchors.append(attributes["name"])
        href = attributes.get("href") or attributes.get("xlink:href")
        if not href and "href" not in attributes:
            continue
        text = node.text() if text_room > 0 else node.text(deep=False)
        text_room -= len(text)
        text = text.strip()
        if len(text) <= MAX_ICON_LENGTH:
            text, cue = read_icon(node, attributes, text)
        elif _INERT_ATTRIBUTES.issuperset(attributes) and "onfirm" not in (
            attributes.get("class") or ""
        ):
            cue = None
        else:
            cue = cue_of(attributes)
        if cue and href and href[0] != "#":  # A link within the page requests nothing.
            cues[len(hrefs)] = cue
        hrefs.append((href or "", "a", text[:_RAW_TEXT], attributes.get("rel") or ""))
        nodes.append(node)
    page.anchors = list(filter(None, anchors))
    for tag, attributes, node in elements:
        if found := _read_element(tag or "", attributes, node, page, document.url):
            if tag == "area" and (cue := actions.cue_in(attributes)):
                cues[len(hrefs)] = cue
            hrefs += found
        if tag in ("iframe", "template") and (held := inner.parse(node, page.base, depth)):
            _, inner_hrefs, _, inner_cues = _read(held, inner, depth + 1)
            cues |= {len(hrefs) + position: cue for position, cue in inner_cues.items()}
            hrefs += inner_hrefs
        nodes += [node] * (len(hrefs) - len(nodes))
    return page, hrefs, nodes, cues


def _resolved_cues(
    page: Page, hrefs: list[Href], cues: dict[int, actions.Cue]
) -> list[tuple[str, str, actions.Cue]]:
    cued = {hrefs[position]: cue for position, cue in cues.items()}
    if "method" in cued.values():
        # The icons for "show" and "delete" may differ in nothing but the method.
        plain = {href for position, href in enumerate(hrefs) if position not in cues}
        cued = {href: cue for href, cue in cued.items() if cue != "method" or href not in plain}
    make = page.resolver()
    links = ((make(href), cued[href]) for href in page.hrefs if href in cued)
    return [(link.url, link.text, cue) for link, cue in links if link and link.valid]


def refresh_href(content: str, base: str, page_url: str) -> Iterator[Href]:
    """Yield where a `Refresh` header or its meta element leads, unless it only reloads."""
    found = _REFRESH.fullmatch(content)
    if not (href := found and (found["quoted"] or found["bare"])):
        return
    with suppress(urls.InvalidUrlError):
        if urls.resolve(base, href) == (page_url, ""):
            return
    yield href, "refresh", "", ""


def _read_element(
    tag: str, attributes: Attributes, node: LexborNode, page: Page, url: str
) -> list[Href]:
    """Return the links of an element other than `a`. A `title` sets the page's."""
    if tag == "meta":
        if "http-equiv" in attributes and (attributes["http-equiv"] or "").lower() == "refresh":
            return list(refresh_href(attributes.get("content") or "", page.base, url))
        name = (attributes.get("property") or attributes.get("name") or "").lower()
        is_preview = name in _PREVIEW_IMAGES and (attributes.get("content") or "").strip()
        return [(attributes["content"] or "", "img", "", name)] if is_preview else []
    if tag == "title":
        if page.title is None:
            page.title = _title_in(node)
        return []
    if tag == "link":
        return _link_element(attributes)
    if tag == "style":
        return list(hrefs_in_css(node.text()))
    return _embedded(tag, attributes)


def _link_element(attributes: Attributes) -> list[Href]:
    rel = attributes.get("rel") or ""
    relations = rel.lower().split()
    href = attributes.get("href") or ""
    hrefs: list[Href] = []
    if href.strip() and relations and _HINTS.isdisjoint(relations):
        hrefs.append((href, "stylesheet" if "stylesheet" in relations else "link", "", rel))
    if candidates := attributes.get("imagesrcset"):
        hrefs += [(url, "img", "", "") for url in urls_in_srcset(candidates)]
    return hrefs


def _embedded(tag: str, attributes: Attributes) -> list[Href]:
    text = (attributes.get("alt") or "")[:_RAW_TEXT]
    hrefs: list[Href] = []
    for name, kind in _URL_ATTRIBUTES.get(tag, _ANY_OTHER):
        # Neither an image written into the page nor one of its own symbols is a link.
        own = ("data:", "#") if tag == "use" else "data:"
        if (href := attributes.get(name)) and not href.isspace() and not href.startswith(own):
            hrefs.append((href, kind, text, attributes.get("rel") or ""))
    if candidates := attributes.get("srcset"):
        hrefs += [(url, "img", text, "") for url in urls_in_srcset(candidates)]
    if tag in _LAZY_ELEMENTS:
        hrefs += _lazy_hrefs(tag, attributes, text)
    if (style := attributes.get("style")) and "(" in style:
        hrefs += hrefs_in_css(style)
    return hrefs


def _lazy_hrefs(tag: str, attributes: Attributes, text: str) -> Iterator[Href]:
    kind = _URL_ATTRIBUTES.get(tag, _ANY_OTHER)[0][1]
    for name in _LAZY_SOURCES:
        if (href := attributes.get(name)) and _IS_LAZY_URL(href):
            yield href, kind, text, ""
    for name in _LAZY_SOURCE_SETS:
        if candidates := attributes.get(name):
            urls = filter(_IS_LAZY_URL, urls_in_srcset(candidates))
            yield from ((url, "img", text, "") for url in urls)


def _title_in(node: LexborNode) -> str | None:
    """Give a `title` element's text, or None if it is an SVG image's."""
    parent = node.parent
    while parent is not None and parent.tag != "svg":
        parent = parent.parent
    return fold_text(node.text()) if parent is None else None
