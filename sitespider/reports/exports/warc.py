"""Exports a WARC file of the stored bodies and the redirects."""

import io
from collections.abc import Iterator
from http import HTTPStatus
from typing import IO

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from sitespider import __version__
from sitespider.parse.headers import header_in
from sitespider.parse.mime import HTML_TYPES, declared_type
from sitespider.policy.tokens import redact
from sitespider.reports.queries.urls import REDIRECT_TO
from sitespider.store.crawl import Crawl

# A body is stored unpacked and unchunked, so these headers no longer describe it.
_FRAMING_HEADERS = frozenset({"content-length", "content-encoding", "transfer-encoding"})
_LOCATION = f"{REDIRECT_TO} || coalesce('#' || nullif(r.redirect_fragment, ''), '')"
_REASON_PHRASES = {status.value: status.phrase for status in HTTPStatus}


def write_warc(crawl: Crawl, file: IO[bytes], *, name: str, gzip: bool) -> int:
    """Write the crawl to `file`, and return the number of response records."""
    writer = WARCWriter(file, gzip=gzip, warc_version="1.1")
    info = crawl.info()
    about = {"software": f"sitespider/{__version__}", "description": redact(info.start_url)}
    writer.write_record(writer.create_warcinfo_record(name, about))
    rows = crawl.db.rows(
        f"SELECT r.url, r.status, r.reason, r.fetched_at, {_LOCATION}, b.headers, b.body,"
        " b.dictionary FROM url_rows r LEFT JOIN bodies b ON b.row_id = r.id"
        " WHERE b.row_id IS NOT NULL OR r.redirect_to IS NOT NULL ORDER BY r.id"
    )
    count = 0
    for url, status, reason, fetched_at, redirect_to, headers, compressed, dictionary in rows:
        body = crawl.decompress(compressed, dictionary) if compressed else b""
        # Only a logged-in crawl can have seen tokens that are private.
        if info.has_session:
            url, redirect_to, headers = (redact(each or "") for each in (url, redirect_to, headers))
            if declared_type(header_in(headers, "Content-Type")) in HTML_TYPES:
                body = redact(body.decode("latin-1")).encode("latin-1")
        fields = list(_header_fields(headers)) if compressed else [("Location", redirect_to)]
        head = StatusAndHeaders(
            f"{status} {_REASON_PHRASES.get(status, 'Unknown')}",
            [*fields, ("Content-Length", str(len(body)))],
            protocol="HTTP/1.1",
        )
        truncation = {"WARC-Truncated": "unspecified"} if reason == "truncated" else {}
        response = writer.create_warc_record(
            url,
            "response",
            io.BytesIO(body),
            len(body),
            warc_headers_dict={"WARC-Date": fetched_at} | truncation,
            http_headers=head,
        )
        writer.write_record(response)
        count += 1
    return count


def _header_fields(headers: str) -> Iterator[tuple[str, str]]:
    for line in filter(None, headers.split("\r\n")):
        name, _, value = line.partition(": ")
        if name.isascii() and name.lower() not in _FRAMING_HEADERS:  # warcio escapes only values.
            yield name, value
