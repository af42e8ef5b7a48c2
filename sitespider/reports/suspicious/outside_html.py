"""Finds links before the doctype or after `</html>`, where malware that edits files adds them."""

import re

# The tags of the wrapper elements.
BEFORE = "sitespider-before"
AFTER = "sitespider-after"

_OUTBOUND_TAG = re.compile(rb"<(a|iframe|script|form)\s[^<>]*//", re.IGNORECASE)
_DOCUMENT_START = re.compile(rb"<!doctype\s+html|<html[\s>]", re.IGNORECASE)
_UP_TO_DOCUMENT_END = re.compile(rb".*</html\s*>", re.IGNORECASE | re.DOTALL)
_STRUCTURAL_TAG = re.compile(rb"<(head|body|title)[\s>]", re.IGNORECASE)


def mark_outside_html(source: bytes) -> bytes | None:
    """Wrap such markup in `BEFORE` and `AFTER` elements, or return None if there is none.

    Without a wrapper, the parser would move the markup into the body and leave no trace. If
    `</html>` is inside a script or a comment, so is the wrapper, which then makes no element.
    """
    marked = source
    if (page := _UP_TO_DOCUMENT_END.match(source)) and _OUTBOUND_TAG.search(source, page.end()):
        marked = page[0] + f"<{AFTER}>".encode() + source[page.end() :]
    start = found.start() if (found := _DOCUMENT_START.search(source)) else 0
    if _OUTBOUND_TAG.search(source, 0, start) and not _STRUCTURAL_TAG.search(source, 0, start):
        marked = f"<{BEFORE}>".encode() + marked[:start] + f"</{BEFORE}>".encode() + marked[start:]
    return None if marked is source else marked
