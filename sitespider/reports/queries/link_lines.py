"""Parses a stored page again, to find the lines and columns of its links."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from sitespider.folder.sites import FolderSites
from sitespider.items import Link, LinkKind
from sitespider.parse.css import read_stylesheet
from sitespider.parse.document import Document
from sitespider.parse.headers import header_in
from sitespider.parse.hrefs import HrefCache, LinkResolver
from sitespider.parse.html import links_with_elements
from sitespider.parse.mime import declared_type
from sitespider.policy.admission import Policy
from sitespider.reports.core.parallel import map_pages_with
from sitespider.reports.queries.stored_pages import document_of
from sitespider.store.crawl import Crawl
from sitespider.store.policy import load_policy

# The kinds of link that are named for their element, and the attribute that holds the URL.
URL_ATTRIBUTES: dict[str, str] = {
    "a": "href", "area": "href", "frame": "src", "iframe": "src", "script": "src", "form": "action",
}  # fmt: skip
INNER_DOCUMENTS = "iframe[srcdoc], template[shadowrootmode]"
# What may be a URL in CSS. Any quote may begin a string, since a comment can hold a lone one.
_CSS_VALUE = re.compile(r"""\(\s*+([^"'\s()]++)|"(?=([^"\n]*+)")|'(?=([^'\n]*+)')""")


class Position(NamedTuple):
    """Where a link's element, or its URL in a style sheet, begins. Both count from 1."""

    line: int
    column: int


_START = Position(1, 1)


class Place(NamedTuple):
    """A page's links of one kind to one URL. `row_id` is the page's."""

    row_id: int
    kind: LinkKind
    url: str


def href_of(node: LexborNode) -> str:
    """Return the URL in an element of `URL_ATTRIBUTES` as written, or "" for any other."""
    name = URL_ATTRIBUTES.get(node.tag or "")
    # The selector `[href]` also matches SVG's `xlink:href`.
    return (name and (node.attrs.get(name) or node.attrs.get(f"xlink:{name}"))) or ""


def lines_of_links(crawl: Crawl, policy: Policy, row_id: int, url: str) -> dict[Link, list[int]]:
    """Return the line numbers of each link on a page, or nothing if its body was not stored."""
    found = _positions_of_links(crawl, policy, row_id, url, with_columns=False)
    return {link: sorted({line for line, _ in positions}) for link, positions in found.items()}


def locate_links(
    crawl: Crawl,
    policy: Policy,
    row_id: int,
    url: str,
    links: Collection[Link],
    *,
    with_columns: bool = False,
) -> list[tuple[Position | None, Link]]:
    """Return each place where a page has one of `links`, from the top.

    Without `with_columns`, which takes longer, a link has one place on each line, at column 1.
    """
    found = _positions_of_links(crawl, policy, row_id, url, with_columns) if links else {}
    places = [(position, link) for link in links for position in found.get(link, [None])]
    return sorted(places, key=lambda place: place[0] or (0, 0))


def _positions_of_links(
    crawl: Crawl, policy: Policy, row_id: int, url: str, with_columns: bool
) -> dict[Link, set[Position]]:
    headers, body = crawl.body(row_id) or _from_folder(policy, url) or ("", b"")
    content_type = header_in(headers, "Content-Type")
    if declared_type(content_type) == "text/css":
        found = _positions_in_css(url, body, content_type)
    else:
        found = _positions_in_html(url, body, content_type, with_columns)
    positions: dict[Link, set[Position]] = defaultdict(set)
    for link, (line, column) in found:
        if link and line:
            stored = link._replace(url=_row_url(policy, link), valid=True)
            positions[stored].add(Position(line, column if with_columns else 1))
    return positions


def _row_url(policy: Policy, link: Link) -> str:
    return policy.row_url(link.url) if link.valid else link.url


def _positions_in_html(
    url: str, body: bytes, content_type: str, with_columns: bool
) -> Iterator[tuple[Link | None, Position]]:
    document = Document(url, body, content_type, numbered="*", with_columns=with_columns)
    placed = list(links_with_elements(document))
    links = [link for link, _, _ in placed]
    if any("<" in href or "<" in link.text for link, href, _ in placed):
        # Numbering also alters what looks like a tag inside an attribute, so parse without it.
        plain = [link for link, _, _ in links_with_elements(Document(url, body, content_type))]
        links = plain if len(plain) == len(links) else links
    sheets: dict[int, dict[str, list[Position]]] = {}
    for link, (_, href, node) in zip(links, placed, strict=True):
        start = Position(document.line_of(node), document.column_of(node))
        if node.tag != "style":
            yield link, start
            continue
        if node.mem_id not in sheets:
            sheets[node.mem_id] = _positions_of_values(node.text())
        # An href that is written with escapes is not found, and gets the element's position.
        positions = sheets[node.mem_id].get(href.strip(), [_START])
        for line, column in positions:
            yield link, Position(start.line + line - 1, column) if line > 1 else start
        positions.clear()  # The sheet may have the href many times.


def _positions_in_css(
    url: str, body: bytes, content_type: str
) -> Iterator[tuple[Link | None, Position]]:
    sheet = read_stylesheet(url, body, content_type)
    make_link, positions = sheet.resolver(), _positions_of_values(body.decode(errors="replace"))
    for href in sheet.hrefs:
        yield from ((make_link(href), each) for each in positions.get(href[0].strip(), [_START]))


def _positions_of_values(css: str) -> dict[str, list[Position]]:
    """Return where a style sheet has each string or bare URL."""
    positions = defaultdict(list)
    for number, line in enumerate(css.split("\n"), start=1):
        for found in _CSS_VALUE.finditer(line):
            assert found.lastindex
            column = found.start(found.lastindex) + 1
            positions[found[found.lastindex].strip()].append(Position(number, column))
    return positions


def _from_folder(policy: Policy, url: str) -> tuple[str, bytes] | None:
    """Read a file that was not stored, such as a style sheet, from the crawled folder."""
    if not (path := FolderSites(policy.options, policy.site.start).file_at(url)):
        return None
    return f"Content-Type: text/{'css' if path.suffix == '.css' else 'html'}", path.read_bytes()


class _Search(NamedTuple):
    """A page, and the URLs that are sought in its links of one kind."""

    row_id: int
    kind: LinkKind
    urls: set[str]
    size: int


def lines_of_places(crawl: Crawl, places: Iterable[Place]) -> dict[Place, list[int]]:
    """Return the line numbers of links on many pages, each of which is read once for a kind."""
    sought = defaultdict(set)
    for row_id, kind, url in places:
        sought[row_id, kind].add(url)
    sql = "SELECT coalesce(size, 0) FROM url_rows WHERE id = ?"
    searches = (_Search(*key, urls, crawl.db.value(sql, key[0])) for key, urls in sought.items())
    lines = defaultdict(list)
    for place, line in chain.from_iterable(map_pages_with(crawl, _searching, searches)):
        lines[place].append(line)
    return lines


@contextmanager
def _searching(crawl: Crawl) -> Iterator[Callable[[_Search], list[tuple[Place, int]]]]:
    policy, cache = load_policy(crawl, crawl.info()), HrefCache()

    def search(wanted: _Search) -> list[tuple[Place, int]]:
        row_id, kind, urls, _ = wanted
        links = _links_of_kind(crawl, policy, cache, row_id, kind)
        return sorted({(Place(row_id, kind, url), line) for url, line in links if url in urls})

    yield search


def _links_of_kind(
    crawl: Crawl, policy: Policy, cache: HrefCache, row_id: int, kind: LinkKind
) -> list[tuple[str, int]]:
    """Return the URL and line of each link of one kind on a page."""
    url = crawl.db.value("SELECT url FROM url_rows WHERE id = ?", row_id)
    document = kind in URL_ATTRIBUTES and document_of(crawl, row_id, url, numbered=kind)
    # Reading only the elements of that name takes a fifth of the time, and suits most pages.
    if document and not document.select(INNER_DOCUMENTS):
        nodes = document.select(f"{kind}[{URL_ATTRIBUTES[kind]}]")
        hrefs = [(href_of(node), document.line_of(node)) for node in nodes]
        if not any("<" in href for href, _ in hrefs):
            make_link = LinkResolver(document.base, document.encoding, cache)
            found = ((make_link((href, kind, "", "")), line) for href, line in hrefs)
            return [(_row_url(policy, link), line) for link, line in found if link and line]
    links = lines_of_links(crawl, policy, row_id, url)
    return [(link.url, line) for link in links if link.kind == kind for line in links[link]]
