"""Inspects a page's HTML before rendering, and prepares the rendered HTML for storing."""

import html
import re

from sitespider.items import PAGE_KINDS
from sitespider.parse.document import HTML_IN_UTF_8, Document
from sitespider.parse.html import links_with_elements, read_page
from sitespider.parse.spa import MAX_EMPTY_PAGE_TEXT, SCRIPT_INSERTED

_SCRIPT = re.compile(rb"<script|[\s\"'/]on[a-z]+\s*=", re.IGNORECASE)
_HEAD = re.compile(r"<head(\s[^>]*)?>")
_INDEX = re.compile(r"/(index\.html?)?$")


def may_run_scripts(served: Document) -> bool:
    """Whether the HTML has a script or an event handler. If not, rendering changes nothing."""
    return bool(_SCRIPT.search(served.source))


def is_same_page(url: str, other: str) -> bool:
    """Whether two URLs differ only in their query, fragment, trailing slash or `index.html`.

    Routers tidy a page's URL in these ways, and the server may redirect the tidy URL back.
    """
    normalised = {_INDEX.sub("", re.split("[?#]", each)[0]) for each in (url, other)}
    return len(normalised) == 1


def with_base(markup: str, base: str) -> str:
    """Add a `base` element, so that relative links resolve against the URL that a script set."""
    if "<base " in markup:
        return markup
    return _insert_in_head(markup, f'<base href="{html.escape(base)}">')


def with_refresh(markup: str, seconds: float, target: str) -> str:
    """Add a meta refresh, so that a script's navigation is stored as a link."""
    content = html.escape(f"{seconds:.0f}; url={target}")
    return _insert_in_head(markup, f'<meta http-equiv="refresh" content="{content}">')


def _insert_in_head(markup: str, element: str) -> str:
    position = head.end() if (head := _HEAD.search(markup)) else 0
    return markup[:position] + element + markup[position:]


def is_empty(url: str, markup: str) -> bool:
    """Whether the page has no links to pages and almost no text."""
    document = Document(url, markup.encode(), HTML_IN_UTF_8)
    has_links = any(link.kind in PAGE_KINDS for link in read_page(document).links())
    return not has_links and len(document.text()) <= MAX_EMPTY_PAGE_TEXT


def mark_inserted_links(markup: str, served: Document) -> bytes:
    """Return the HTML to store, with `SCRIPT_INSERTED` in the `rel` of links to new URLs.

    A URL is new if the server's HTML, `served`, has no link to it.
    """
    known = {link.url for link in read_page(served).links()}
    rendered = Document(served.url, f"<!doctype html>{markup}".encode(), HTML_IN_UTF_8)
    new = [
        element
        for link, _, element in links_with_elements(rendered)
        if link.url not in known and link.kind not in ("css", "refresh")
    ]
    if not new:
        return rendered.source
    for element in new:
        tokens = (element.attributes.get("rel") or "").split()
        if SCRIPT_INSERTED not in tokens:
            element.attrs["rel"] = " ".join([*tokens, SCRIPT_INSERTED])
    roots = "".join(root.html or "" for root in rendered.select(":root"))
    return f"<!doctype html>{roots}".encode()
