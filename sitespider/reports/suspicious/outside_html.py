"""Markup before a page's beginning or after its end, where a program that infects files puts it."""

import re

BEFORE = "sitespider-before"
AFTER = "sitespider-after"

_LEADS_OUT = re.compile(rb"<(a|iframe|script|form)\s[^<>]*//", re.IGNORECASE)
_BEGINNING = re.compile(rb"<!doctype\s+html|<html[\s>]", re.IGNORECASE)
_TO_THE_END = re.compile(rb".*</html\s*>", re.IGNORECASE | re.DOTALL)
_FRAMING = re.compile(rb"<(head|body|title)[\s>]", re.IGNORECASE)


def with_strays_marked(source: bytes) -> bytes | None:
    """None if there are none. A parser moves them into the body, so each gets a wrapper.

    What only looks like the end, inside a script or a comment, makes no element of its wrapper.
    """
    marked = source
    if (page := _TO_THE_END.match(source)) and _LEADS_OUT.search(source, page.end()):
        marked = page[0] + f"<{AFTER}>".encode() + source[page.end() :]
    start = found.start() if (found := _BEGINNING.search(source)) else 0
    if _LEADS_OUT.search(source, 0, start) and not _FRAMING.search(source, 0, start):
        marked = f"<{BEFORE}>".encode() + marked[:start] + f"</{BEFORE}>".encode() + marked[start:]
    return None if marked is source else marked
