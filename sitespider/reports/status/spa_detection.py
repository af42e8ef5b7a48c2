"""Noticing a site whose pages are empty until their scripts have run."""

import re

from sitespider.items import PAGE_KINDS
from sitespider.parse.document import Document
from sitespider.parse.spa import FEW_LETTERS
from sitespider.store.crawl import Crawl

# Shells are alike, so a few tell as much as all, and this runs at the end of every crawl.
_SAMPLE = 5
_FIRST_ROWS = 200
_LARGEST = 500_000
_FEW_LINKS = 5
_SCRIPT_TYPES = frozenset({"", "module", "text/javascript", "application/javascript"})
_APOLOGY = re.compile(rb"<noscript\b.*?(</noscript>|\Z)", re.IGNORECASE | re.DOTALL)

_PAGES = f"""
    SELECT id, url, size FROM url_rows
    WHERE id <= {_FIRST_ROWS} AND internal = 1 AND result = 'ok' AND content_type = 'text/html'
    ORDER BY id LIMIT {_SAMPLE}
"""
_KINDS = """
    SELECT l.kind FROM pages p CROSS JOIN {ids_in:p.links} e JOIN link_rows l ON l.id = e.value
    WHERE p.row_id = ? LIMIT 300
"""


def looks_like_shells(crawl: Crawl) -> bool:
    """Whether most of the first pages run a script and show next to nothing without it."""
    if crawl.info().options.render:
        return False
    pages = list(crawl.db.rows(_PAGES))
    return 2 * sum(_is_shell(crawl, *page) for page in pages) > len(pages)


def _is_shell(crawl: Crawl, row_id: int, url: str, size: int | None) -> bool:
    kinds = [kind for (kind,) in crawl.db.rows(_KINDS, row_id)]
    if sum(kind in PAGE_KINDS for kind in kinds) > _FEW_LINKS or (size or 0) > _LARGEST:
        return False
    if (stored := crawl.body(row_id)) is None:
        return "script" in kinds and PAGE_KINDS.isdisjoint(kinds)
    document = Document(url, _APOLOGY.sub(b"", stored[1]), "text/html")
    types = {(each.attributes.get("type") or "").lower() for each in document.select("script")}
    return not _SCRIPT_TYPES.isdisjoint(types) and len(document.text()) <= FEW_LETTERS
