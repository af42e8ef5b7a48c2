"""Parses stored pages again, for their text and for the line that each link is on."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from w3lib.encoding import html_to_unicode

from sitespider.errors import UsageError
from sitespider.items import Link
from sitespider.parse.css import read_stylesheet
from sitespider.parse.document import Document
from sitespider.parse.headers import header_in
from sitespider.parse.html import links_with_elements
from sitespider.parse.mime import declared_type
from sitespider.policy.admission import Policy
from sitespider.policy.folder import file_for
from sitespider.reports.queries.urls import IS_PAGE
from sitespider.store.crawl import Crawl

Lines = dict[Link, list[int | None]]
_NO_LINE: list[int | None] = [None]
_PAGES_PER_QUERY = 1000


class StoredPage(NamedTuple):
    """An HTML page of the site. `id` is its row's, and `size` is its body's length."""

    position: int
    id: int
    url: str
    title: str | None
    size: int


def html_pages(crawl: Crawl, after: int, up_to: int) -> Iterator[StoredPage]:
    """Yield the pages at positions `after + 1` to `up_to`. The caller may commit meanwhile."""
    for start in range(after, up_to, _PAGES_PER_QUERY):
        rows = crawl.db.fetch(
            "p.position, r.id, r.url, r.title, coalesce(r.size, 0)",
            "pages p CROSS JOIN url_rows r"
            f" WHERE r.id = p.row_id AND p.position > ? AND p.position <= ? AND {IS_PAGE}",
            start,
            min(start + _PAGES_PER_QUERY, up_to),
        )
        yield from sorted(map(StoredPage._make, rows))


def document_of(crawl: Crawl, row_id: int, url: str, *, numbered: bool = False) -> Document | None:
    """Parse a stored page. Return None if its body was not stored."""
    if (stored := crawl.body(row_id)) is None:
        return None
    return Document(url, stored[1], header_in(stored[0], "Content-Type"), numbered=numbered)


def lines_of_links(crawl: Crawl, policy: Policy, row_id: int, url: str) -> Lines:
    """Return the line numbers of each link on a page, or nothing if its body was not stored."""
    headers, body = crawl.body(row_id) or _from_folder(policy, url) or ("", b"")
    content_type = header_in(headers, "Content-Type")
    if declared_type(content_type) == "text/css":
        sheet = read_stylesheet(url, body, content_type)
        make_link, text = sheet.resolver(), body.decode(errors="replace")
        hrefs = dict.fromkeys(sheet.hrefs)
        found = [(make_link(href), 1 + n) for href in hrefs for n in _lines_in_css(href[0], text)]
    else:
        found = list(_lines_in_html(url, body, content_type))
    lines: Lines = {}
    for link, line in found:
        if link and line:
            stored = link._replace(
                url=policy.row_url(link.url) if link.valid else link.url, valid=True
            )
            if line not in lines.setdefault(stored, []):
                lines[stored].append(line)
    return lines


def locate_links(
    crawl: Crawl, policy: Policy, row_id: int, url: str, links: Collection[Link]
) -> list[tuple[int | None, Link]]:
    """Return (line, link) for each place where a page has one of `links`, from the top."""
    lines = lines_of_links(crawl, policy, row_id, url) if links else {}
    places = [(line, link) for link in links for line in lines.get(link, _NO_LINE)]
    return sorted(places, key=lambda place: place[0] or 0)


def _lines_in_html(url: str, body: bytes, content_type: str) -> Iterator[tuple[Link | None, int]]:
    document = Document(url, body, content_type, numbered=True)
    placed = list(links_with_elements(document))
    links = [link for link, _, _ in placed]
    if any("<" in href or (link and "<" in link.text) for link, href, _ in placed):
        # Numbering also alters what looks like a tag inside an attribute, so parse without it.
        plain = [link for link, _, _ in links_with_elements(Document(url, body, content_type))]
        links = plain if len(plain) == len(links) else links
    seen_in_styles = set()
    for link, (_, href, node) in zip(links, placed, strict=True):
        if node.tag != "style":
            yield link, document.line_of(node)
        elif (href, node.mem_id) not in seen_in_styles:
            seen_in_styles.add((href, node.mem_id))
            for within in _lines_in_css(href, node.text()):
                yield link, document.line_of(node) + within


def _lines_in_css(href: str, text: str) -> list[int]:
    """Return the lines, counted from 0, on which a style sheet has this href.

    An href that is written with escapes is not found, and gets the first line.
    """
    literal = re.escape(href)  # The pattern begins with the literal, which makes it fast.
    pattern = re.compile(rf"""{literal}(?<=["'(\s]{literal})(?=["')\s]|$)""")
    lines, line, counted_to = [], 0, 0
    for found in pattern.finditer(text):
        line += text.count("\n", counted_to, found.start())
        counted_to = found.start()
        lines.append(line)
    return lines or [0]


def _from_folder(policy: Policy, url: str) -> tuple[str, bytes] | None:
    """Read a style sheet from the crawled folder, since style sheets are not stored."""
    folder = policy.options.folder
    path = file_for(Path(folder), policy.site.start, url) if folder else None
    if path and path.suffix == ".css" and path.is_file():
        return "Content-Type: text/css", path.read_bytes()
    return None


def source_text(url: str, headers: str, body: bytes) -> str:
    """Decode a body as a browser does, and normalise its line endings."""
    text = html_to_unicode(header_in(headers, "Content-Type"), body, url=url)[1]
    return text.replace("\r\n", "\n").replace("\r", "\n")


def require_bodies(crawl: Crawl) -> None:
    """Raise a `UsageError` if the crawl has no stored bodies."""
    if crawl.info().options.bodies == "none" and not crawl.db.row("SELECT 1 FROM bodies LIMIT 1"):
        raise UsageError("This crawl stored no pages: crawl again without bodies=none.")
