"""Resolves hrefs to links, with a cache.

A *reference* is an href without its fragment. References repeat far more often than whole links do,
within a page and between pages, so each is resolved once.
"""

import re
from collections.abc import Hashable, Iterable
from typing import Literal
from urllib.parse import quote_from_bytes

from sitespider import limits
from sitespider.items import Link, LinkKind
from sitespider.policy import urls
from sitespider.policy.schemes import scheme_error

# The attribute's value, the link's kind, its text and its `rel`, all as written.
Href = tuple[str, LinkKind, str, str]

_QUERY = re.compile(r"\A([^?#]*\?)([^#]*)")
_NEEDS_NO_ESCAPES = re.compile(r"[!#-;=?-_a-~]*").fullmatch
_NON_ASCII = re.compile(r"[^\x00-\x7f]+")
_SAME_FROM_ANY_PAGE = ("/", "https://", "http://", "mailto:", "tel:", "javascript:")
# Cached instead of a URL for a reference that is not http(s).
_NOT_HTTP = "-"
_MAX_CACHED = 50_000
_MAX_SHARED_LENGTH = 500


def _depends_on(reference: str) -> Literal["origin", "folder", "page"]:
    """Return the smallest part of the base URL that a reference's resolution depends on."""
    if reference.startswith(_SAME_FROM_ANY_PAGE):
        return "origin"
    # Begins with a digit, a dot or a character after "@". Comparing is quicker than a regex.
    is_path = reference > "@" or "." <= reference < ":"
    return "folder" if is_path and ":" not in reference else "page"


class HrefCache:
    """A bounded cache of resolved references, shared by documents in one origin or folder."""

    def __init__(self) -> None:
        self._tables: dict[tuple[str, str], dict[str, str]] = {}
        self.size = 0

    def table_for(self, base: str, encoding: str) -> dict[str, str]:
        """Return the URLs by reference for one origin or folder. Clears the cache if full."""
        if self.size > _MAX_CACHED:
            self._tables, self.size = {}, 0
        self.size += 1
        return self._tables.setdefault((base, encoding), {})


class LinkResolver:
    """Resolves the hrefs of one document."""

    def __init__(self, base: str, encoding: str = "utf-8", cache: HrefCache | None = None) -> None:
        self.base = base
        self._legacy_encoding = None if encoding.startswith("utf-") else encoding
        self._cache = cache = cache or HrefCache()
        self._origin_urls = cache.table_for(urls.origin_of(base), encoding)
        self._folder_urls = cache.table_for(urls.folder_of(base), encoding)
        self._page_urls: dict[str, str] = {}

    def __call__(self, written: Href) -> Link | None:
        """Return the link for an href, or None if it is not http(s)."""
        href, kind, text, rel = written
        reference, _, fragment = href.partition("#")
        url = (
            self._origin_urls.get(reference)
            or self._folder_urls.get(reference)
            or self._url_of(reference)
        )
        text = " ".join(text.split())[: limits.LINK_TEXT]
        if rel:
            rel = " ".join(rel.lower().split())[: limits.LINK_TEXT]
        if not url or (fragment and not _NEEDS_NO_ESCAPES(fragment)):
            try:
                url, fragment = self._resolve(href)
            except urls.InvalidUrlError:
                # No browser opens a canonical URL, and packaged manuals give their `file:` path.
                if kind == "link" and rel == "canonical" and scheme_error(href):
                    return None
                return Link(href, "", kind, text, rel, valid=False)
        return None if url == _NOT_HTTP else Link(url, fragment, kind, text, rel)

    def all(self, hrefs: Iterable[Href]) -> list[Link]:
        """Return the distinct links for these hrefs, in order."""
        return list(dict.fromkeys(filter(None, map(self, hrefs))))

    def keys(self, hrefs: Iterable[Href]) -> list[Hashable]:
        """Return a key for each href, far more cheaply than making its link.

        Equal keys mean equal links, even from different documents.
        """
        in_origin, in_folder, url_of = self._origin_urls.get, self._folder_urls.get, self._url_of
        return [
            (in_origin(reference) or in_folder(reference) or url_of(reference) or (self.base, href),
             fragment, kind, text, rel)
            for href, kind, text, rel in hrefs
            for reference, _, fragment in [href.partition("#")]
        ]  # fmt: skip

    def _url_of(self, reference: str) -> str:
        """Resolve and cache a reference. Returns "" if it is invalid or needs the whole href."""
        if url := self._page_urls.get(reference):
            return url
        # Trailing white space is trimmed only if no fragment follows.
        if reference and reference[-1] <= " ":
            return ""
        try:
            url = self._resolve(reference)[0]
        except urls.InvalidUrlError:
            return ""
        scope = _depends_on(reference) if len(reference) + len(url) < _MAX_SHARED_LENGTH else "page"
        if scope == "page":
            self._page_urls[reference] = url
        else:
            (self._origin_urls if scope == "origin" else self._folder_urls)[reference] = url
            self._cache.size += 1
        return url

    def _resolve(self, href: str) -> tuple[str, str]:
        if self._legacy_encoding and not href.isascii():
            href = _QUERY.sub(self._encode_query, href)
        if resolved := urls.resolve(self.base, href):
            return resolved
        if scheme_error(href):
            raise urls.InvalidUrlError(href)
        return _NOT_HTTP, ""

    def _encode_query(self, match: re.Match[str]) -> str:
        """Percent-encode a query in the page's encoding, as a browser does. Paths are UTF-8."""

        def encode(run: re.Match[str]) -> str:
            raw = run[0].encode(self._legacy_encoding or "utf-8", "xmlcharrefreplace")
            return quote_from_bytes(raw, safe="!$%()*+,/:=?@[\\]^`{|}")

        return match[1] + _NON_ASCII.sub(encode, match[2])
