"""Parses a stored page again, to find the lines that its links are on."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from sitespider.items import Link, LinkKind
from sitespider.parse.css import read_stylesheet
from sitespider.parse.document import Document
from sitespider.parse.headers import header_in
from sitespider.parse.hrefs import HrefCache, LinkResolver
from sitespider.parse.html import links_with_elements
from sitespider.parse.mime import declared_type
from sitespider.policy.admission import Policy
from sitespider.policy.folder import file_for
from sitespider.reports.core.caching import SizedCache
from sitespider.reports.queries.stored_pages import document_of
from sitespider.store.crawl import Crawl

# The kinds of link that are named for their element, and the attribute that holds the URL.
URL_ATTRIBUTES: dict[LinkKind, str] = {
    "a": "href", "area": "href", "frame": "src", "iframe": "src", "script": "src", "form": "action",
}  # fmt: skip
INNER_DOCUMENTS = "iframe[srcdoc], template[shadowrootmode]"
# What may be a URL in CSS. Any quote may begin a string, since a comment can hold a lone one.
_CSS_VALUE = re.compile(r"""\(\s*+([^"'\s()]++)|"(?=([^"\n]*+)")|'(?=([^'\n]*+)')""")
_CACHED_URLS = 100_000
_NO_LINE = (None,)


def lines_of_links(crawl: Crawl, policy: Policy, row_id: int, url: str) -> dict[Link, list[int]]:
    """Return the line numbers of each link on a page, or nothing if its body was not stored."""
    headers, body = crawl.body(row_id) or _from_folder(policy, url) or ("", b"")
    content_type = header_in(headers, "Content-Type")
    read = _lines_in_css if declared_type(content_type) == "text/css" else _lines_in_html
    lines: dict[Link, set[int]] = defaultdict(set)
    for link, line in read(url, body, content_type):
        if link and line:
            lines[link._replace(url=_row_url(policy, link), valid=True)].add(line)
    return {link: sorted(numbers) for link, numbers in lines.items()}


def locate_links(
    crawl: Crawl, policy: Policy, row_id: int, url: str, links: Collection[Link]
) -> list[tuple[int | None, Link]]:
    """Return (line, link) for each place where a page has one of `links`, from the top."""
    lines = lines_of_links(crawl, policy, row_id, url) if links else {}
    places = [(line, link) for link in links for line in lines.get(link, _NO_LINE)]
    return sorted(places, key=lambda place: place[0] or 0)


def _row_url(policy: Policy, link: Link) -> str:
    return policy.row_url(link.url) if link.valid else link.url


def _lines_in_html(url: str, body: bytes, content_type: str) -> Iterator[tuple[Link | None, int]]:
    document = Document(url, body, content_type, numbered="*")
    placed = list(links_with_elements(document))
    links = [link for link, _, _ in placed]
    if any("<" in href or "<" in link.text for link, href, _ in placed):
        # Numbering also alters what looks like a tag inside an attribute, so parse without it.
        plain = [link for link, _, _ in links_with_elements(Document(url, body, content_type))]
        links = plain if len(plain) == len(links) else links
    sheets: dict[int, dict[str, list[int]]] = {}
    for link, (_, href, node) in zip(links, placed, strict=True):
        if node.tag != "style":
            yield link, document.line_of(node)
            continue
        if node.mem_id not in sheets:
            sheets[node.mem_id] = _lines_of_values(node.text())
        # An href that is written with escapes is not found, and gets the first line.
        lines = sheets[node.mem_id].get(href.strip(), [0])
        yield from ((link, document.line_of(node) + within) for within in lines)
        lines.clear()  # The sheet may have the href many times.


def _lines_in_css(url: str, body: bytes, content_type: str) -> Iterator[tuple[Link | None, int]]:
    sheet = read_stylesheet(url, body, content_type)
    make_link, lines = sheet.resolver(), _lines_of_values(body.decode(errors="replace"))
    for href in sheet.hrefs:
        yield from ((make_link(href), 1 + within) for within in lines.get(href[0].strip(), [0]))


def _lines_of_values(css: str) -> dict[str, list[int]]:
    """Return the lines, counted from 0, on which a style sheet has each string or bare URL."""
    lines = defaultdict(list)
    for number, line in enumerate(css.split("\n")):
        for groups in _CSS_VALUE.findall(line):
            lines["".join(groups).strip()].append(number)
    return lines


def _from_folder(policy: Policy, url: str) -> tuple[str, bytes] | None:
    """Read a style sheet from the crawled folder, since style sheets are not stored."""
    folder = policy.options.folder
    path = file_for(Path(folder), policy.site.start, url) if folder else None
    if path and path.suffix == ".css" and path.is_file():
        return "Content-Type: text/css", path.read_bytes()
    return None


class LineFinder:
    """Finds the lines of links by URL and kind, for a report whose rows share many pages."""

    def __init__(self, crawl: Crawl, policy: Policy) -> None:
        self._crawl = crawl
        self._policy = policy
        self._hrefs = HrefCache()
        self._pages = SizedCache(self._read_page, lambda _, lines: 1 + len(lines), _CACHED_URLS)

    def lines_of(self, row_id: int, page_url: str, link_url: str, kind: LinkKind) -> list[int]:
        """Return the lines on which a page has a link of this kind to this URL."""
        return sorted(set(self._pages[row_id, page_url, kind].get(link_url, ())))

    def _read_page(self, key: tuple[int, str, LinkKind]) -> dict[str, list[int]]:
        lines = defaultdict(list)
        for url, line in self._links_of_kind(*key):
            lines[url].append(line)
        return lines

    def _links_of_kind(self, row_id: int, url: str, kind: LinkKind) -> list[tuple[str, int]]:
        """Return the URL and line of each link of one kind."""
        document = kind in URL_ATTRIBUTES and document_of(self._crawl, row_id, url, numbered=kind)
        # Reading only the elements of that name takes a fifth of the time.
        if document and not document.select(f"{INNER_DOCUMENTS}, svg a"):
            name = URL_ATTRIBUTES[kind]
            hrefs = [(x.attrs.get(name) or "", x) for x in document.select(f"{kind}[{name}]")]
            if not any("<" in href for href, _ in hrefs):
                make_link = LinkResolver(document.base, document.encoding, self._hrefs)
                return [
                    (_row_url(self._policy, link), line)
                    for href, node in hrefs
                    if (link := make_link((href, kind, "", "")))
                    and (line := Document.line_of(node))
                ]
        links = lines_of_links(self._crawl, self._policy, row_id, url)
        return [(link.url, line) for link in links if link.kind == kind for line in links[link]]
