"""The work on a visit that needs no database. Whichever process has time to spare does it."""

import hashlib
import logging
import re

from sitespider.compression import zstd
from sitespider.ipc.messages import FetchResult
from sitespider.parse.document import Document
from sitespider.parse.headers import header_in
from sitespider.parse.html import read_directives, read_page, refresh_href

logger = logging.getLogger(__name__)

_CANONICAL = re.compile(r"""<([^<>]*)>[^<,]*;\s*rel=["']?canonical\b""", re.IGNORECASE)
_compressor = zstd.ZstdCompressor(level=1)


def prepared(visit: FetchResult) -> FetchResult:
    """With its page parsed and its body packed."""
    parse(visit)
    if visit.body is not None:
        visit.digest = hashlib.sha256(visit.body).hexdigest()[:24]
        visit.packed_body = _compressor.compress(visit.body, _compressor.FLUSH_FRAME)
        visit.body = None
    return visit


def parse(visit: FetchResult) -> None:
    if visit.unparsed is None:
        return
    (url, body, is_whole), visit.unparsed = visit.unparsed, None
    row, internal = visit.row, bool(visit.claim.internal)
    try:
        page = visit.page = read_page(Document(url, body, visit.content_type), with_links=internal)
    except Exception:  # One page must not be able to stop a crawl, and every resume of it.
        logger.exception("Cannot parse %s: please report this", url)
        _cut(visit, "it could not be parsed")
        return
    row.title = page.title
    if not is_whole:
        page.anchors = None
    if internal:
        read_directives(header_in(visit.headers, "X-Robots-Tag"), page)
        if not page.canonical and (named := _CANONICAL.search(header_in(visit.headers, "Link"))):
            page.hrefs.append((named[1], "link", "", "canonical"))
            link = page.maker()(page.hrefs[-1])
            page.canonical = link and link.url
        if refresh := header_in(visit.headers, "Refresh"):
            page.hrefs += refresh_href(refresh, url, url)
        if page.too_many_links:
            _cut(visit, f"only the first {len(page.hrefs):,} links are read")


def _cut(visit: FetchResult, why: str) -> None:
    visit.row.reason, visit.note, visit.validator = "truncated", why, None
