"""Parses what a browser shows in a shadow root or a frame's `srcdoc`, which a tree leaves out."""

from dataclasses import dataclass

from selectolax.lexbor import LexborNode

from sitespider.parse.document import HTML_IN_UTF_8, Document

_MAX_DEPTH = 8
# Escapes make markup longer when it is written out again.
_MAX_GROWTH = 2


@dataclass
class InnerDocuments:
    """Parses the inner documents of one page, up to `room` characters in all.

    In SVG the same markup is reached once through each of its ancestors, which is exponential.
    """

    room: int

    @classmethod
    def of(cls, page: Document) -> InnerDocuments:
        return cls(_MAX_DEPTH * _MAX_GROWTH * len(page.source))

    def parse(self, node: LexborNode, base: str, depth: int) -> Document | None:
        """Parse an element's inner document, if any. The page's own elements are at depth 0."""
        if depth >= _MAX_DEPTH or self.room <= 0:
            return None
        markup = None
        if node.tag == "template" and "shadowrootmode" in node.attributes:
            markup = (node.html or "").partition(">")[2]
        elif node.tag == "iframe":
            markup = node.attributes.get("srcdoc")
        if not markup:
            return None
        self.room -= len(markup)
        return Document(base, markup.encode(), HTML_IN_UTF_8)
