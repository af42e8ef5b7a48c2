"""A page before and after its scripts have run."""

import html
import re

from sitespider.items import PAGE_KINDS
from sitespider.parse.document import HTML_IN_UTF_8, Document
from sitespider.parse.html import links_with_elements, read_page
from sitespider.parse.spa import FEW_LETTERS, SCRIPT_INSERTED

_SCRIPT = re.compile(rb"<script|[\s\"'/]on[a-z]+\s*=", re.IGNORECASE)
_HEAD = re.compile(r"<head(\s[^>]*)?>")
_INDEX = re.compile(r"/(index\.html?)?$")


def may_run_scripts(served: Document) -> bool:
    """If not, a browser would build the tree that the parser builds, so it is spared the work."""
    return bool(_SCRIPT.search(served.source))


def is_same_page(url: str, other: str) -> bool:
    """Routers tidy a page's own address, and the server may well redirect the tidy one back."""
    bare = {_INDEX.sub("", re.split("[?#]", each)[0]) for each in (url, other)}
    return len(bare) == 1


def with_base(markup: str, base: str) -> str:
    """Keep relative links leading where they did, on a page whose address has changed."""
    if "<base " in markup:
        return markup
    return _with_in_head(markup, f'<base href="{html.escape(base)}">')


def with_refresh(markup: str, seconds: float, target: str) -> str:
    """Say in markup what a script does, so that the page has a link to where it goes."""
    content = html.escape(f"{seconds:.0f}; url={target}")
    return _with_in_head(markup, f'<meta http-equiv="refresh" content="{content}">')


def _with_in_head(markup: str, element: str) -> str:
    place = head.end() if (head := _HEAD.search(markup)) else 0
    return markup[:place] + element + markup[place:]


def is_bare(url: str, markup: str) -> bool:
    """Whether the page leads nowhere and says next to nothing."""
    document = Document(url, markup.encode(), HTML_IN_UTF_8)
    has_links = any(link.kind in PAGE_KINDS for link in read_page(document).links())
    return not has_links and len(document.text()) <= FEW_LETTERS


def marked(markup: str, served: Document) -> bytes:
    """The page to store. A link to a URL that the server's HTML lacks says so in its `rel`."""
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
