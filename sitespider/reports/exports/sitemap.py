"""Exports a sitemap (sitemaps.org) of the pages that a search engine should index."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from urllib.parse import quote
from xml.sax.saxutils import escape

from sitespider import limits
from sitespider.parse.headers import header_in
from sitespider.policy.tokens import has_secret, without_secrets
from sitespider.policy.urls import origin_of, without_tracking
from sitespider.reports.queries.urls import IS_PAGE, has_other_canonical, site_origin
from sitespider.store.crawl import Crawl

MAX_URLS = 50_000
_MAX_URL_LENGTH = 2047
_HEAD = (
    '<?xml version="1.0" encoding="UTF-8"?>\n'
    '<{} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n'
)
# RFC 3986 allows fewer characters than browsers do.
_ALLOWED = "%/:?@!$&'()*+,;="
_IS_A_PAGE = f"SELECT 1 FROM url_rows r WHERE r.url = ? AND {IS_PAGE}"
_STRAY_PERCENT = re.compile(r"%(?![0-9a-fA-F]{2})")


def sitemap_files(crawl: Crawl) -> Iterator[str]:
    """Yield the text of each sitemap file, filled up to the protocol's limits."""
    entries: list[str] = []
    size = 0
    for entry in _entries(crawl):
        if len(entries) == MAX_URLS or size + len(entry) > limits.SITEMAP_SIZE - 1000:
            yield _file("urlset", entries)
            entries, size = [], 0
        entries.append(entry)
        size += len(entry)
    if entries:
        yield _file("urlset", entries)


def sitemap_index(crawl: Crawl, names: Iterable[str]) -> str:
    """Return a sitemap index of the named files, which must be put at the site's root."""
    locs = (escape(f"{site_origin(crawl)}/{quote(name)}") for name in names)
    return _file("sitemapindex", [f"<sitemap><loc>{each}</loc></sitemap>\n" for each in locs])


def _file(root: str, entries: list[str]) -> str:
    return f"{_HEAD.format(root)}{''.join(entries)}</{root}>\n"


def _entries(crawl: Crawl) -> Iterator[str]:
    info = crawl.info()
    origin, is_folder = site_origin(crawl), info.source == "folder"
    # `|| ''` sorts after the join, which is faster than reading the bodies in URL order.
    rows = crawl.db.rows(
        "SELECT r.url, r.canonical, b.headers FROM url_rows r LEFT JOIN bodies b ON b.row_id = r.id"
        f" WHERE {IS_PAGE} AND r.status = 200 AND r.noindex = 0 ORDER BY r.url || ''"
    )
    stripped = set()
    for url, canonical, headers in rows:
        # A sitemap may list only one origin.
        if origin_of(url) == origin and not has_other_canonical(url, canonical, is_folder):
            # In a folder, `guide/index.html` is listed as `guide/` if that is its canonical.
            url = without_tracking(canonical) if canonical else url
            if info.has_session and has_secret(url):
                url = without_secrets(url)
                if url in stripped or crawl.db.row(_IS_A_PAGE, url):
                    continue
                stripped.add(url)
            loc = origin + _STRAY_PERCENT.sub("%25", quote(url[len(origin) :], _ALLOWED))
            if len(loc) <= _MAX_URL_LENGTH:
                loc = escape(loc, {"'": "&apos;"})
                yield f"<url><loc>{loc}</loc>{_lastmod(headers)}</url>\n"


def _lastmod(headers: str | None) -> str:
    with suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(header_in(headers or "", "Last-Modified"))
        return f"<lastmod>{date.replace(tzinfo=date.tzinfo or UTC).isoformat()}</lastmod>"
    return ""
