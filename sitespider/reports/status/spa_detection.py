"""Detects a single-page application (SPA), whose pages are empty until their scripts run."""

import re

from sitespider.items import PAGE_KINDS
from sitespider.parse.document import Document
from sitespider.parse.spa import MAX_EMPTY_PAGE_TEXT
from sitespider.store.crawl import Crawl

# An application's pages are all alike, so a few are enough. This runs after every crawl.
_SAMPLE_SIZE = 5
_FIRST_ROWS = 200
_MAX_SHELL_SIZE = 500_000
_FEW_LINKS = 5
_SCRIPT_TYPES = frozenset({"", "module", "text/javascript", "application/javascript"})
_NOSCRIPT = re.compile(rb"<noscript\b.*?(</noscript>|\Z)", re.IGNORECASE | re.DOTALL)

_FIRST_PAGES = f"""
    SELECT id, url, size FROM url_rows
    WHERE id <= {_FIRST_ROWS} AND internal = 1 AND result = 'ok' AND content_type = 'text/html'
    ORDER BY id LIMIT {_SAMPLE_SIZE}
"""
_LINK_KINDS = """
    SELECT l.kind FROM pages p CROSS JOIN {ids_in:p.links} e JOIN link_rows l ON l.id = e.value
    WHERE p.row_id = ? LIMIT 300
"""


def looks_like_spa(crawl: Crawl) -> bool:
    """Return whether most of the first pages have a script, but next to no text or links."""
    if crawl.info().options.render:
        return False
    pages = list(crawl.db.rows(_FIRST_PAGES))
    return 2 * sum(_is_app_shell(crawl, *page) for page in pages) > len(pages)


def _is_app_shell(crawl: Crawl, row_id: int, url: str, size: int | None) -> bool:
    kinds = [kind for (kind,) in crawl.db.rows(_LINK_KINDS, row_id)]
    if sum(kind in PAGE_KINDS for kind in kinds) > _FEW_LINKS or (size or 0) > _MAX_SHELL_SIZE:
        return False
    if (stored := crawl.body(row_id)) is None:
        return "script" in kinds and PAGE_KINDS.isdisjoint(kinds)
    document = Document(url, _NOSCRIPT.sub(b"", stored[1]), "text/html")
    types = {(each.attributes.get("type") or "").lower() for each in document.select("script")}
    return not _SCRIPT_TYPES.isdisjoint(types) and len(document.text()) <= MAX_EMPTY_PAGE_TEXT
