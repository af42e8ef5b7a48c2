"""Parses sitemaps in each form that sitemaps.org allows: XML, an index, a feed or text."""

import gzip
import io
import re
import zlib
from contextlib import suppress
from dataclasses import dataclass, field

from lxml import etree
from w3lib.encoding import html_to_unicode

from sitespider import limits
from sitespider.policy import urls
from sitespider.policy.robots import RobotsRules

DEFAULT_PATH = "/sitemap.xml"

# The root is searched for, because a server-side script's warning may come before it.
_ROOT = re.compile(r"<(\w+:)?(urlset|sitemapindex|rss|feed|RDF)[\s>]")
# After one syntax error, lxml drops every `&` and so corrupts URLs. These are repaired first.
_CONTROL = r"[\x00-\x08\x0b\x0c\x0e-\x1f]|&#0*([12]?\d|3[01]|x0*1?[\da-fA-F]);"
_BARE_AMPERSAND = r"&(?!(amp|lt|gt|quot|apos|#\d+|#x[\da-fA-F]+);)"
_REPAIRABLE = re.compile(rf"<!\[CDATA\[[^<]*?]]>|{_CONTROL}|{_BARE_AMPERSAND}")
_ENTITY = re.compile(r"&(?!amp;)\w+;")
_MAX_GZIP_LAYERS = 2
_ENTRIES = ("{*}url", "{*}sitemap", "{*}item", "{*}entry")


@dataclass(slots=True)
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

    If `is_complete` is false, the body was truncated, and its last entry is dropped.
    """
    for _ in range(_MAX_GZIP_LAYERS):
        if body.startswith(b"\x1f\x8b"):
            body, has_ended = _gunzipped(body)
            is_complete &= has_ended
    sitemap = Sitemap(is_complete=is_complete)
    text = html_to_unicode(None, body)[1]
    if root := _ROOT.search(text):
        end = None if is_complete else text.rfind("</")  # Half of a URL would be a broken link.
        _read_xml(url, text[root.start() : end], sitemap)
    elif not text.lstrip().startswith("<"):
        lines = text.splitlines() if is_complete else text.splitlines()[:-1]
        sitemap.pages = list(filter(None, map(urls.absolute, lines)))
    return sitemap


def _gunzipped(body: bytes) -> tuple[bytes, bool]:
    """Decompress up to the size limit. Returns the bytes, and whether they are complete."""
    pieces: list[bytes] = []
    size = 0
    with suppress(OSError, EOFError, zlib.error), gzip.open(io.BytesIO(body)) as file:
        while size <= limits.SITEMAP_SIZE:
            if not (piece := file.read1()):
                return b"".join(pieces), True
            pieces.append(piece)
            size += len(piece)
    return b"".join(pieces), False


def _read_xml(url: str, text: str, sitemap: Sitemap) -> None:
    repaired = _REPAIRABLE.sub(_repair, text).encode()
    entries = etree.iterparse(
        io.BytesIO(repaired),
        tag=_ENTRIES,
        recover=True,
        resolve_entities=False,
        remove_comments=True,
    )
    with suppress(etree.XMLSyntaxError):
        for _, entry in entries:
            for location in (*entry.iterfind("{*}loc"), *entry.iterfind("{*}link")):
                href = (location.text or location.get("href") or "").strip()
                if location.get("rel", "alternate") != "alternate" or not href:
                    continue
                # Entities are not expanded, so a URL that has one is unknown.
                if not _ENTITY.search(href) and (found := _resolved(url, href)):
                    is_index = entry.tag.endswith("sitemap")
                    (sitemap.sitemaps if is_index else sitemap.pages).append(found)
                break
            entry.clear()


def _repair(found: re.Match[str]) -> str:
    """Escape a bare ampersand, keep a CDATA section, and blank a control character."""
    if found[0] == "&":
        return "&amp;"
    return found[0] if found[0].startswith("<") else " "


def _resolved(base: str, href: str) -> str | None:
    try:
        resolved = urls.resolve(base, href)
    except urls.InvalidUrlError:
        return None
    return resolved.url if resolved else None
