"""Parses sitemaps in each form that sitemaps.org allows: XML, an index, a feed or text.

A body is decompressed, decoded and parsed a chunk at a time, and only its URLs are kept.
"""

import codecs
import re
import weakref
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, cast

from lxml import etree

from sitespider import limits
from sitespider.parse.encoding import encoding_of
from sitespider.policy import urls
from sitespider.policy.robots import RobotsRules

DEFAULT_PATH = "/sitemap.xml"

# The root is searched for, because a server-side script's warning may come before it.
_ROOT = re.compile(r"<(\w+:)?(urlset|sitemapindex|rss|feed|RDF)[\s>]")
# After one syntax error, lxml drops every `&` and so corrupts URLs. These are repaired first.
_CONTROL_TO_SPACE = bytes(b if b >= 32 or b in b"\t\n\r" else 32 for b in range(256))
# A numeric reference, or an ampersand that begins no reference.
_DOUBTFUL_REFERENCE = re.compile(
    rb"&(?!(?:amp|lt|gt|quot|apos);)(?:#0*(?P<decimal>\d{1,7});|#x0*(?P<hex>[\da-fA-F]{1,6});)?"
)
_REPAIRABLE = re.compile(rb"<!\[CDATA\[[^<]*?]]>|" + _DOUBTFUL_REFERENCE.pattern)
_ENTITY = re.compile(r"&(?!amp;)\w+;")
_GZIP_MAGIC = b"\x1f\x8b"
_MAX_GZIP_LAYERS = 2
_CHUNK_SIZE = 64 * 1024
_MAX_DEPTH = 10_000
# In characters. lxml holds a whole tag or comment in memory, at many times its size.
_MAX_BETWEEN_ELEMENTS = 2_000_000
_ENTRY_NAMES = frozenset({"url", "sitemap", "item", "entry"})


@dataclass
class Sitemap:
    """The pages and the further sitemaps that one sitemap lists."""

    pages: list[str] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)
    is_complete: bool = True


def sitemaps_named_in(origin: str, robots: str) -> list[str]:
    """Return the sitemaps that a host's robots.txt names, or else /sitemap.xml."""
    named = (_resolved(f"{origin}/robots.txt", href) for href in RobotsRules(robots).sitemaps)
    return list(filter(None, named)) or [f"{origin}{DEFAULT_PATH}"]


def read_sitemap(url: str, body: bytes, *, is_complete: bool = True) -> Sitemap:
    """Parse as much of a sitemap as can be read, gzipped or not. An error page lists nothing.

    If `is_complete` is false, the body was truncated, and a URL that it ends in is dropped.
    """
    sitemap = Sitemap(is_complete=is_complete)
    chunks: Iterator[bytes] = (body[n : n + _CHUNK_SIZE] for n in range(0, len(body), _CHUNK_SIZE))
    for _ in range(_MAX_GZIP_LAYERS):
        first = next(chunks, b"")
        chunks = chain([first], chunks)
        if first.startswith(_GZIP_MAGIC):
            chunks = _gunzipped(chunks, sitemap)
    texts = _decoded(chunks)
    unread, first_character = "", ""
    for text in texts:
        unread += text
        if root := _ROOT.search(unread):
            sitemap.pages.clear()
            _read_xml(url, chain([unread[root.start() :]], texts), sitemap)
            return sitemap
        first_character = first_character or unread.lstrip()[:1]
        *lines, unread = unread.splitlines(keepends=True)
        if first_character != "<":
            sitemap.pages += _urls_in(lines)
        if len(unread) > _CHUNK_SIZE:
            # It is too long for a URL, and the prefix keeps the rest from passing for one.
            unread = "#" + unread[-limits.URL_LENGTH :]
    if first_character != "<" and sitemap.is_complete:
        sitemap.pages += _urls_in([unread])
    return sitemap


def _urls_in(lines: list[str]) -> Iterator[str]:
    return filter(None, (urls.absolute(line.strip()) for line in lines if ":" in line))


def _gunzipped(chunks: Iterator[bytes], sitemap: Sitemap) -> Iterator[bytes]:
    """Decompress up to the size limit. Marks the sitemap incomplete unless the end is reached."""
    member, size = zlib.decompressobj(wbits=31), 0
    with suppress(zlib.error):
        for chunk in chunks:
            # Zeros may pad a member, and another member may follow.
            while chunk := chunk.lstrip(b"\0") if member.eof else chunk:
                if member.eof:
                    member = zlib.decompressobj(wbits=31)
                if data := member.decompress(chunk, _CHUNK_SIZE):
                    yield data
                if (size := size + len(data)) > limits.SITEMAP_SIZE:
                    sitemap.is_complete = False
                    return
                chunk = member.unused_data if member.eof else member.unconsumed_tail
    sitemap.is_complete &= member.eof


def _decoded(chunks: Iterator[bytes]) -> Iterator[str]:
    """Decode in the encoding that the first chunk declares or suggests. No result is empty."""
    first = next(chunks, b"")
    encoding = encoding_of(first)
    if encoding == "replacement":  # WHATWG's name for the encodings that browsers refuse.
        return iter(())
    texts = codecs.iterdecode(chain([first], chunks), encoding, "replace")
    return filter(None, chain([next(texts, "").removeprefix("\ufeff")], texts))


def _read_xml(url: str, texts: Iterator[str], sitemap: Sitemap) -> None:
    # lxml's parser is in a reference cycle, which must not keep the URLs alive.
    reader = _EntryReader(url, weakref.proxy(sitemap))
    # No entity can be defined, since parsing begins at the root. The stubs want a wider target.
    parser = etree.XMLParser(target=cast(Any, reader), recover=True)
    unread = ""
    try:
        for text in texts:
            unread += text
            reader.count_input(len(text))
            # Nothing that is repaired has a `<` inside it.
            cut = unread.rfind("<")
            if cut < 0 or len(unread) - cut > _CHUNK_SIZE:
                cut = len(unread)
            parser.feed(_repaired(unread[:cut]))
            unread = unread[cut:]
        parser.feed(_repaired(unread))
        if sitemap.is_complete:  # Closing would end an open `loc`, and half a URL is a broken link.
            parser.close()
        reader.close()
    except etree.XMLSyntaxError, _TooLargeError:
        sitemap.is_complete = False


def _repaired(text: str) -> bytes:
    markup = text.encode().translate(_CONTROL_TO_SPACE)
    return _REPAIRABLE.sub(_repair, markup) if _DOUBTFUL_REFERENCE.search(markup) else markup


def _repair(found: re.Match[bytes]) -> bytes:
    """Escape a bare ampersand, keep a CDATA section, and blank a character that XML forbids."""
    if found[0] == b"&":
        return b"&amp;"
    if found[0].startswith(b"<"):
        return found[0]
    code = int(found["decimal"]) if found["decimal"] else int(found["hex"], 16)
    is_allowed = 0x20 <= code < 0xD800 or 0xE000 <= code < 0xFFFE or 0x10000 <= code <= 0x10FFFF
    return found[0] if is_allowed else b" "


class _TooLargeError(Exception):
    """An element is too long or too deep, or relative URLs come to more than a sitemap holds."""


@dataclass(slots=True)
class _Entry:
    """An open entry, with the first URL in its `loc` children and in its `link` children."""

    name: str
    depth: int
    hrefs: dict[str, str] = field(default_factory=dict)


class _EntryReader:
    """A parser target for lxml, which adds each entry's URL to the sitemap and builds no tree."""

    def __init__(self, url: str, sitemap: Sitemap) -> None:
        self._url = url
        self._sitemap = sitemap
        self._room = limits.SITEMAP_SIZE
        self._depth = self._input_since_element = 0
        self._entries: list[_Entry] = []
        # Of the `loc` or `link` that is being read: its name, its `href`, and its text so far.
        self._location: str | None = None
        self._href = self._text = ""

    def count_input(self, size: int) -> None:
        self._input_since_element += size
        if self._input_since_element > _MAX_BETWEEN_ELEMENTS:
            raise _TooLargeError

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if self._location:  # Its text ends at its first child.
            self._end_location()
        self._input_since_element = 0
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise _TooLargeError
        name = tag.rpartition("}")[2]
        if name in _ENTRY_NAMES:
            self._entries.append(_Entry(name, self._depth))
        elif name in ("loc", "link") and self._entries:
            entry = self._entries[-1]
            is_wanted = entry.depth == self._depth - 1 and name not in entry.hrefs
            if is_wanted and attributes.get("rel", "alternate") == "alternate":
                self._location, self._href, self._text = name, attributes.get("href", ""), ""

    def data(self, text: str) -> None:
        if self._location and len(self._text) <= _CHUNK_SIZE:
            self._text += text

    def end(self, tag: str) -> None:
        if self._location:
            self._end_location()
        elif self._entries and self._entries[-1].depth == self._depth:
            self._add(self._entries.pop())
        self._depth -= 1

    def close(self) -> None:
        while self._entries:
            self._add(self._entries.pop())

    def _end_location(self) -> None:
        assert self._location
        if href := (self._text or self._href).strip():
            self._entries[-1].hrefs[self._location] = href
        self._location = None

    def _add(self, entry: _Entry) -> None:
        href = entry.hrefs.get("loc") or entry.hrefs.get("link")
        # Entities are not expanded, so a URL that has one is unknown.
        if not href or _ENTITY.search(href) or not (url := _resolved(self._url, href)):
            return
        self._room -= len(url)
        if self._room < 0:
            raise _TooLargeError
        (self._sitemap.sitemaps if entry.name == "sitemap" else self._sitemap.pages).append(url)


def _resolved(base: str, href: str) -> str | None:
    try:
        resolved = urls.resolve(base, href)
    except urls.InvalidUrlError:
        return None
    return resolved.url if resolved else None
