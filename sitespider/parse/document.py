"""Decodes and parses HTML as a browser does with scripts turned off."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from itertools import accumulate, repeat

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from sitespider import limits
from sitespider.parse.encoding import decode, encoding_of
from sitespider.parse.mime import declared_type
from sitespider.parse.tree_limits import parts_within_limits
from sitespider.policy import urls

# The content type for markup that is already UTF-8, overriding any `meta` charset in it.
HTML_IN_UTF_8 = "text/html; charset=utf-8"

_EMPTY_XHTML_ELEMENT = re.compile(rb"<(script|style|title|textarea|iframe)\b([^<>]*)/>")
_LINE_ATTRIBUTE = "sitespider-line"
_COLUMN_ATTRIBUTE = "sitespider-column"
_RUBY_TAGS = ("rt", "rp")
_WITHIN_WORDS = "b, i, em, strong, u, mark, sub, wbr, rt, rp"
_INVISIBLE_TAGS = ["script", "style", "template", "title", "iframe"]


class Document:
    """A parsed HTML document. `source` is its markup in UTF-8.

    `numbered` is the name of the elements for which `line_of` works. With `*` it works for all,
    and parsing takes twice as long. `with_columns` makes `column_of` work for them too.
    """

    def __init__(
        self,
        url: str,
        body: bytes,
        content_type: str,
        *,
        numbered: str = "",
        with_columns: bool = False,
    ) -> None:
        self.url = url
        self.encoding = encoding_of(body, content_type, url)
        if self.encoding == "utf-8":
            source = body.removeprefix(b"\xef\xbb\xbf")
        else:
            source = decode(body, content_type, url).encode()
        self.source = source
        if numbered:
            source = _with_line_numbers(source, numbered, with_columns)
        if declared_type(content_type) == "application/xhtml+xml":
            # An HTML parser would read all that follows `<script/>` as the script.
            source = _EMPTY_XHTML_ELEMENT.sub(rb"<\1\2></\1>", source)
        self._trees = [
            LexborHTMLParser(part, options=LexborDocumentOptions.WO_EVENTS)
            for part in parts_within_limits(source)
        ]

    def select(self, selector: str) -> list[LexborNode]:
        if len(self._trees) == 1:
            return self._trees[0].css(selector)
        return [node for tree in self._trees for node in tree.css(selector)]

    @cached_property
    def base(self) -> str:
        """The URL against which links are resolved."""
        return self.base_among(self.select("base"))

    def base_among(self, nodes: Iterable[LexborNode]) -> str:
        """Give `base` without a search, from the document's `base` elements."""
        if node := next((each for each in nodes if "href" in each.attrs), None):
            with suppress(urls.InvalidUrlError):
                address = urls.resolve(self.url, node.attrs.get("href") or "")
                if address and len(address.url) <= limits.URL_LENGTH:
                    return address.url
        return self.url

    @staticmethod
    def line_of(node: LexborNode) -> int:
        """Return an element's line in the source, or 0 if the parser supplied the element."""
        number = node.attrs.get(_LINE_ATTRIBUTE) or ""
        return int(number) if number.isdecimal() else 0

    @staticmethod
    def column_of(node: LexborNode) -> int:
        """Return the column at which an element begins, in characters from 1."""
        number = node.attrs.get(_COLUMN_ATTRIBUTE) or ""
        return int(number) if number.isdecimal() else 1

    def text(self) -> str:
        """Return the visible text, with words whole across inline tags such as `b`.

        This changes the tree, so call it last.
        """
        for tree in self._trees:
            for node in tree.css(_WITHIN_WORDS):
                if node.tag in _RUBY_TAGS:
                    node.decompose(recursive=False)
                else:
                    node.unwrap(delete_empty=True)
            tree.merge_text_nodes()
        return " ".join(self.passages())

    def passages(self) -> list[str]:
        """Return the visible text nodes. This changes the tree, so call it last."""
        found: list[str] = []
        for tree in self._trees:
            tree.strip_tags(_INVISIBLE_TAGS)
            found += filter(None, tree.text(separator="\0", strip=True).split("\0"))
        return found


def _with_line_numbers(source: bytes, name: str, with_columns: bool) -> bytes:
    """Give start tags their line number as an attribute, since the parser keeps none."""
    if b"\r" in source:
        source = source.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    pattern = "[a-zA-Z][a-zA-Z0-9:-]*+" if name == "*" else f"(?i:{name})"
    parts = re.split(rf"(<{pattern})(?![^\s/>])".encode(), source)
    lines = accumulate(map(bytes.count, parts[::2], repeat(b"\n")))
    mark = f"%b {_LINE_ATTRIBUTE}=%d ".encode()
    tags = [mark % (tag, 1 + line) for tag, line in zip(parts[1::2], lines, strict=False)]
    if with_columns:
        columns = zip(tags, _end_columns(parts)[::2], strict=False)
        tags = [b"%b%b=%d " % (tag, _COLUMN_ATTRIBUTE.encode(), end + 1) for tag, end in columns]
    parts[1::2] = tags
    return b"".join(parts)


def _end_columns(parts: list[bytes]) -> list[int]:
    """Return how many characters are on the current line at the end of each part."""
    ends, width = [], 0
    for part in parts:
        _, newline, last_line = part.rpartition(b"\n")
        width = (0 if newline else width) + len(last_line.decode(errors="replace"))
        ends.append(width)
    return ends
