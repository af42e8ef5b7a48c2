"""Loads the linked style sheets that the crawl has stored."""

import re
from functools import lru_cache
from typing import NamedTuple

from tinycss2.bytes import decode_stylesheet_bytes

from sitespider.parse.hrefs import LinkResolver
from sitespider.reports.queries.redirects import chain_from
from sitespider.store.crawl import Crawl

_IMPORT = re.compile(r"""@import\s*(?:url\(\s*)?["']?([^"'()\s;]+)["']?\s*\)?([^;]*)""", re.I)
_ON_EVERY_SCREEN = re.compile(r"\s*(all|(only )?screen)?\s*", re.IGNORECASE)
_MAX_IMPORTS = 20


class Sheet(NamedTuple):
    """A style sheet's text. `is_linked` means that it is a file of its own, not inline."""

    text: str
    is_for_every_screen: bool = True
    is_linked: bool = False


def is_every_screen(media: str | None) -> bool:
    """Whether a media query matches every screen."""
    return bool(_ON_EVERY_SCREEN.fullmatch(media or ""))


class StoredSheets:
    """A cache of stored sheets. `load(url, always)` returns one with its imports.

    `always` is whether the link to the sheet applies on every screen.
    """

    def __init__(self, crawl: Crawl) -> None:
        self._crawl = crawl
        self.load = lru_cache(64)(lambda url, always: self._with_imports(url, always, set()))

    def _with_imports(self, url: str, always: bool, seen: set[str]) -> list[Sheet]:
        """Return the sheet's imports and then the sheet, or nothing if it is not stored."""
        db = self._crawl.db
        row_id = db.value("SELECT id FROM url_rows WHERE url = ? AND status IS NOT NULL", url)
        if row_id is None or url in seen or len(seen) > _MAX_IMPORTS:
            return []
        seen.add(url)
        last = chain_from(self._crawl, row_id)[-1]
        is_css = db.value("SELECT content_type FROM url_rows WHERE id = ?", last.id) == "text/css"
        if not (stored := is_css and self._crawl.body(last.id)):
            return []
        text, sheets = decode_stylesheet_bytes(stored[1])[0], []
        for href, media in _IMPORT.findall(text):
            if link := LinkResolver(last.url)((href, "stylesheet", "", "")):
                sheets += self._with_imports(link.url, always and is_every_screen(media), seen)
        return [*sheets, Sheet(text, always, is_linked=True)]
