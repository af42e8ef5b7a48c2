"""A sitemap, as sitemaps.org defines it, of the pages that a search engine should index."""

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
from sitespider.reports.queries.urls import IS_PAGE, points_elsewhere, site_origin
from sitespider.store.crawl import Crawl

MOST_URLS = 50_000
_LONGEST_URL = 2047
_HEAD = (
    '<?xml version="1.0" encoding="UTF-8"?>\n'
    '<{} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n'
)
# RFC 3986 allows fewer characters than browsers do.
_ALLOWED = "%/:?@!$&'()*+,;="
_IS_LISTED = f"SELECT 1 FROM url_rows r WHERE r.url = ? AND {IS_PAGE}"
_STRAY_PERCENT = re.compile(r"%(?![0-9a-fA-F]{2})")


def sitemap_files(crawl: Crawl) -> Iterator[str]:
    """The text of each file, full to the protocol's limits."""
    entries: list[str] = []
    size = 0
    for entry in _entries(crawl):
        if len(entries) == MOST_URLS or size + len(entry) > limits.SITEMAP_SIZE - 1000:
            yield _file("urlset", entries)
            entries, size = [], 0
        entries.append(entry)
        size += len(entry)
    if entries:
        yield _file("urlset", entries)


def sitemap_index(crawl: Crawl, names: Iterable[str]) -> str:
    """For files that will be put at the root of the site."""
    places = (escape(f"{site_origin(crawl)}/{quote(name)}") for name in names)
    return _file("sitemapindex", [f"<sitemap><loc>{each}</loc></sitemap>\n" for each in places])


def _file(root: str, entries: list[str]) -> str:
    return f"{_HEAD.format(root)}{''.join(entries)}</{root}>\n"


def _entries(crawl: Crawl) -> Iterator[str]:
    info = crawl.info()
    origin, is_folder = site_origin(crawl), info.source == "folder"
    # Sorting afterwards is quicker than jumping about among the bodies in the order of their URLs.
    rows = crawl.db.rows(
        "SELECT r.url, r.canonical, b.headers FROM url_rows r LEFT JOIN bodies b ON b.row_id = r.id"
        f" WHERE {IS_PAGE} AND r.status = 200 AND r.noindex = 0 ORDER BY r.url || ''"
    )
    stripped = set()
    for url, canonical, headers in rows:
        # One sitemap speaks for one host.
        if origin_of(url) == origin and not points_elsewhere(url, canonical, is_folder):
            # In a folder, a page may call itself by its folder's name.
            url = without_tracking(canonical) if canonical else url
            if info.has_session and has_secret(url):
                url = without_secrets(url)
                if url in stripped or crawl.db.row(_IS_LISTED, url):
                    continue
                stripped.add(url)
            place = origin + _STRAY_PERCENT.sub("%25", quote(url[len(origin) :], _ALLOWED))
            if len(place) <= _LONGEST_URL:
                place = escape(place, {"'": "&apos;"})
                yield f"<url><loc>{place}</loc>{_lastmod(headers)}</url>\n"


def _lastmod(headers: str | None) -> str:
    with suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(header_in(headers or "", "Last-Modified"))
        return f"<lastmod>{date.replace(tzinfo=date.tzinfo or UTC).isoformat()}</lastmod>"
    return ""
