"""The facts that a crawl stores about each page, and how each is read.

To add a fact, give `PageFacts` a field, set it in `read_facts`, and add a column of the same name
to `url_rows` in a migration. Storing it, and copying it for `since`, follow from the field.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from zlib import crc32

from selectolax.lexbor import LexborNode

from sitespider import limits
from sitespider.parse.document import Document

Attributes = dict[str, str | None]
# An element's tag, its attributes, and the element itself.
Element = tuple[str | None, Attributes, LexborNode]

_NOINDEX = re.compile(r"(?<![\w:-])(?<!: )(noindex|none)\b", re.IGNORECASE)
_NOFOLLOW = re.compile(r"(?<![\w:-])(?<!: )(nofollow|none)\b", re.IGNORECASE)


@dataclass(slots=True)
class PageFacts:
    """Each field is a `str`, an `int` or a `bool`. A row with no HTML stores the defaults."""

    description: str | None = None
    canonical: str | None = None
    noindex: bool = False
    nofollow: bool = False
    has_scripts: bool = False
    # Whether scripts seem to make its content or its anchors. Set for other sites' pages only.
    needs_scripts: bool = False


# Raise this on changing how a fact is read.
_REVISION = 1
# Stored with each page. `since` parses an unchanged page again if it has another version.
FACTS_VERSION = crc32(repr([_REVISION, *(fact.name for fact in fields(PageFacts))]).encode())


def read_facts(
    document: Document, elements: Iterable[Element], resolve: Callable[[str], str | None]
) -> PageFacts:
    """Read a page's facts. `resolve` gives an href's URL.

    `elements` has every `meta` and `link` element, at no cost. For others, use `document.select`,
    which takes one more pass over the page. The tree must not be changed.
    """
    facts = PageFacts(has_scripts=b"<script" in document.source or b"<SCRIPT" in document.source)
    for tag, attributes, _ in elements:
        if tag == "meta":
            name, content = (attributes.get("name") or "").lower(), attributes.get("content") or ""
            if name == "description" and facts.description is None:
                facts.description = fold_text(content)
            elif name == "robots":
                read_robots_directives(content, facts)
        elif tag == "link" and facts.canonical is None:
            href = attributes.get("href") or ""
            if href.strip() and "canonical" in (attributes.get("rel") or "").lower().split():
                facts.canonical = resolve(href)
    return facts


def read_robots_directives(directives: str, facts: PageFacts) -> None:
    """Apply the content of a robots meta element, or an `X-Robots-Tag` header."""
    facts.noindex |= bool(_NOINDEX.search(directives))
    facts.nofollow |= bool(_NOFOLLOW.search(directives))


def fold_text(text: str) -> str:
    """Collapse white space, and cut the text to a title's length."""
    return " ".join(text.split())[: limits.TITLE]
