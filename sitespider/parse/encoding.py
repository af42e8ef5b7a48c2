"""Detects and decodes a body's character encoding as a browser does."""

from w3lib.encoding import html_encoding, html_to_unicode


def encoding_of(body: bytes, content_type: str | None = None, url: str | None = None) -> str:
    return html_encoding(content_type, _safe_to_scan(body), url=url)


def decode(body: bytes, content_type: str | None = None, url: str | None = None) -> str:
    return html_to_unicode(content_type, _safe_to_scan(body), url=url)[1]


def _safe_to_scan(body: bytes) -> bytes:
    # frostwork, which w3lib calls, panics on this ending, and a panic is not an `Exception`.
    return body + b" " if body[-5:].lower() == b"<meta" else body
