"""Jinja filters and helpers that format text and URLs for the templates."""

import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import unquote, urlencode

from flask import request, url_for
from markupsafe import Markup, escape

from sitespider.dashboard.crawls import CrawlStatus
from sitespider.policy.urls import absolute, origin_of
from sitespider.text import printable

_ESCAPED_LETTERS = re.compile(r"(?:%[89A-F][0-9A-F])+", re.IGNORECASE)
_LABELS = {
    "url": "URL", "urls": "URLs", "final_url": "Final URL", "elapsed_ms": "Time (ms)",
    "sources": "Linked from", "size": "Bytes", "content_type": "Type",
}  # fmt: skip


def finalize(value: object) -> object:
    """Replace control characters in each printed value, since Jinja's escaping leaves them."""
    if value is None:
        return ""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def label(name: str) -> str:
    """Return the heading for a column, or for a kind of change."""
    return _LABELS.get(name) or re.sub("[-_]", " ", name).capitalize()


def format_number(value: float) -> str:
    return f"{value:,.{1 if isinstance(value, float) and value < 10 else 0}f}"


def short_url(url: str, crawl: CrawlStatus) -> str:
    """Return a URL as an address bar shows it, and without the origin if it is internal."""
    info = crawl.summary.info
    origin = origin_of(info.home_url)
    if url.startswith(f"{origin}/"):
        url = url.partition("//")[2] if url == f"{origin}/" else url.removeprefix(origin)
    return _ESCAPED_LETTERS.sub(_decode_letters, url)


def _decode_letters(escaped: re.Match[str]) -> str:
    letters = unquote(escaped[0])
    return letters if letters.isprintable() and "\ufffd" not in letters else escaped[0]


def breakable(url: str) -> Markup:
    """Add `<wbr>` to a URL, so that it wraps between its parts."""
    return Markup("<wbr>").join(re.split(r"(?<=[^/:])(?=[/?&])", printable(url)))


def site_name(crawl: CrawlStatus) -> str:
    return re.sub(r"^https?://|(?<=.)/$", "", crawl.summary.site)


def is_web(url: object) -> bool:
    """Return whether a value is safe as an href. A row's URL can be any text that a page wrote."""
    return isinstance(url, str) and absolute(url) == url


def highlight(text: str, spans: Iterable[tuple[int, int]]) -> Markup:
    """Escape a text, and wrap each span in `<mark>`."""
    parts, position = [], 0
    for start, end in spans:
        parts += [
            _escape_text(text[position:start]),
            Markup("<mark>%s</mark>") % _escape_text(text[start:end]),
        ]
        position = end
    return Markup().join([*parts, _escape_text(text[position:])])


def _escape_text(text: str) -> Markup:
    return escape(printable(text.replace("\t", "    ")))


def occurrences(text: str, wanted: str) -> Iterator[tuple[int, int]]:
    """Yield the span of each occurrence of `wanted`, ignoring case."""
    found = re.finditer(re.escape(wanted.strip()), text, re.IGNORECASE) if wanted.strip() else ()
    return (each.span() for each in found)


def current_url(endpoint: str | None = None, /, **changes: Any) -> str:
    """Return this page's URL with some parameters changed. Empty parameters are left out."""
    path = url_for(endpoint or str(request.endpoint), **request.view_args or {})
    query = urlencode({k: v for k, v in (request.args.to_dict() | changes).items() if v})
    return f"{path}?{query}" if query else path
