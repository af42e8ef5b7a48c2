"""Rewrites the rare markup whose tree would cost far more than its source to build.

The HTML standard's algorithm is quadratic in three ways:

- A *formatting element*, such as `font`, that is left open is copied into each later block.
- Many tags look through all the open elements, which is slow if they nest thousands deep.
- Each attribute of a tag is compared with those before it.

A cheap test rules each out for nearly all pages, and a page is changed only if a closer look
confirms it. No link or text is lost.
"""

import re
from collections import Counter
from itertools import pairwise

from sitespider.limits import MiB


def _names(text: str) -> frozenset[bytes]:
    return frozenset(text.encode().split())


_FORMATTING = _names("a b big code em font i nobr s small strike strong tt u")
_INLINE = _FORMATTING | _names("abbr br cite img label span sub sup time wbr")
_VOID = _names("area base br col embed hr img input link meta param source track wbr")
_TABLE_PARTS = _names("td th tr tbody thead tfoot")
_LIST_ITEMS = _names("dd dt li option")
# Elements that are closed along with their parent, whatever that is.
_CLOSED_BY_PARENT = _INLINE | _TABLE_PARTS | _LIST_ITEMS | {b"p"}

_VALUE = rb"""=\s*+(?:"[^"]*+"|'[^']*+')?+"""
_ATTRIBUTES = rb"[^>=]*+(?:%b[^>=]*+)*+" % _VALUE
# The rest of a usual start tag. Looking ahead would be quadratic without its limits.
_SHORT_TAG_END = rb"""[^<>"']{0,40}+(?:"[^"]{0,300}+"[^<>"']{0,40}+){0,8}+>"""
_ATTRIBUTE = re.compile(rb"""[^\s/>=]++(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s>]*+))?+""")
_START_TAG = re.compile(rb"(<[a-zA-Z][^\s/>]*+)(%b)" % _ATTRIBUTES)
# A comment, a script or a tag. `closed` means that only text is between a start tag and its end.
_TOKEN = re.compile(
    rb"""<(?: !--.*?(?:-->|\Z)
            | (?P<raw>script|style|textarea)[\s>].*?(?:</(?P=raw)|\Z)
            | (?P<end>/)?(?P<name>[a-z][^\s/>]*+)%b>?(?(end)|(?P<closed>[^<]*+</(?P=name)>)?) )"""
    % _ATTRIBUTES,
    re.DOTALL | re.IGNORECASE | re.VERBOSE,
)
# An element whose children, if any, hold only text, and all of whose tags are closed.
_SMALL_ELEMENT = re.compile(
    rb"<([a-z][a-z0-9]*+)\b%b[^<]*+(?><([a-z][a-z0-9]*+)\b%b[^<]*+</\2>[^<]*+)*</\1>"
    % (_SHORT_TAG_END, _SHORT_TAG_END)
)
# A formatting element's start tag and first text, unless it is closed within a few inline tags.
# A short `a` is left out too, since only one link is open at a time. Spelling out the first
# letters halves the time that a search takes.
_MAYBE_UNCLOSED = re.compile(
    rb"""(<( a(?!\ %(end)b) | b(?i:ig)? | c(?i:ode) | e(?i:m) | f(?i:ont) | i | n(?i:obr)
           | s(?i:mall|trike|trong)? | t(?i:t) | u | (?=[A-Z])(?i:%(formatting)b) )(?=[\s/>])
          (?!%(end)b[^<]*+(?:<(?!/?\2\b)/?(?i:%(inline)b)\b%(end)b[^<]*+){0,8}+</\2>)
          %(attributes)b>?)[^<]*+"""
    % {
        b"formatting": b"|".join(sorted(_FORMATTING)),
        b"inline": b"|".join(sorted(_INLINE)),
        b"end": _SHORT_TAG_END,
        b"attributes": _ATTRIBUTES,
    },
    re.VERBOSE,
)

# About how many bytes an element or an attribute takes in the tree.
_NODE_SIZE = 200
# The standard keeps open no more than this many formatting elements with equal tags.
_MAX_EQUAL_TAGS = 3
# A page is not searched for unclosed elements if its copies cannot be larger than this.
_HARMLESS_COPIES = 256 * MiB
_MAX_DEPTH = 2_000
# How many of the innermost open elements are looked through for a name.
_NEARBY = 20
_SOME_TAGS = 5_000
_MANY_TAGS = 30_000
_MAX_ATTRIBUTES = 1_000
_LONG_TAG = 8_000


def parts_within_limits(source: bytes) -> list[bytes]:
    """Return the markup to parse, each part as a tree of its own. Normally that is `[source]`."""
    source = _with_few_attributes(source)
    tags = source.count(b"<")
    if _has_too_many_copies(source, tags):
        source = _MAYBE_UNCLOSED.sub(rb"\g<0></\2>", source)
    may_be_deep = tags > _MANY_TAGS or (tags > _SOME_TAGS and source.count(b"</") < tags / 4)
    # Most tags belong to small elements, so it is quicker to look at the rest first.
    if may_be_deep and len(_shallow_parts(_SMALL_ELEMENT.sub(b"", source))) > 1:
        return _shallow_parts(source)
    return [source]


def _with_few_attributes(source: bytes) -> bytes:
    """Turn each tag with too many attributes into several tags that share them."""
    pieces, copied_to, read_to = [], 0, 0
    # Only a tag that comes before a long stretch without another is read.
    for position in range(_LONG_TAG, len(source), _LONG_TAG):
        start = source.rfind(b"<", position - _LONG_TAG, position)
        if start < read_to or source.find(b"<", position, position + _LONG_TAG) >= 0:
            continue
        if tag := _START_TAG.match(source, start):
            read_to = tag.end()
            for count, attribute in enumerate(_ATTRIBUTE.finditer(source, *tag.span(2)), start=1):
                if count % _MAX_ATTRIBUTES == 0:
                    pieces += [source[copied_to : attribute.end()], b">", tag[1], b" "]
                    copied_to = attribute.end()
    return b"".join([*pieces, source[copied_to:]]) if pieces else source


def _has_too_many_copies(source: bytes, tags: int) -> bool:
    """Whether the copies of unclosed formatting elements would dwarf the rest of the tree."""
    if tags * (len(source) + tags * _NODE_SIZE // 2) <= _HARMLESS_COPIES:
        return False
    limit = 32 * MiB + 20 * len(source)
    link_size = others_size = 0
    for (tag, name), count in Counter(_MAYBE_UNCLOSED.findall(source)).items():
        if name in b"aA":  # A link closes the one before it.
            link_size = max(link_size, _size_in_tree(tag))
        else:
            others_size += min(count, _MAX_EQUAL_TAGS) * _size_in_tree(tag)
    # This estimate is rough, and a closer look is slow, so it must be twice the limit.
    return tags * (link_size + others_size) > 2 * limit and _copies_exceed(source, limit)


def _size_in_tree(tag: bytes) -> int:
    return len(tag) + _NODE_SIZE * (1 + tag.count(b"=") + tag.count(b" ") // 2)


class _OpenFormatting:
    """The formatting elements that are open in a document or a table cell, and their size."""

    def __init__(self) -> None:
        self._tags: dict[bytes, list[bytes]] = {}
        self._counts: dict[bytes, int] = {}
        self.size = 0

    def open(self, name: bytes, tag: bytes) -> None:
        if name == b"a":
            self.close(name)
        if (count := self._counts.get(tag, 0)) < _MAX_EQUAL_TAGS:
            self._tags.setdefault(name, []).append(tag)
            self._counts[tag] = count + 1
            self.size += _size_in_tree(tag)

    def close(self, name: bytes) -> None:
        if tags := self._tags.get(name):
            self._counts[tags[-1]] -= 1
            self.size -= _size_in_tree(tags.pop())


def _copies_exceed(source: bytes, limit: int) -> bool:
    """Whether copying the open formatting elements at each block's tag takes over `limit` bytes."""
    scopes = [_OpenFormatting()]
    for token in _TOKEN.finditer(source):
        name = (token["name"] or b"").lower()
        if name in _FORMATTING:
            if token["end"]:
                scopes[-1].close(name)
            elif not token["closed"]:
                scopes[-1].open(name, token[0])
        elif name == b"table" and not (token["end"] or token["closed"]):
            scopes.append(_OpenFormatting())
        elif name == b"table" and token["end"] and len(scopes) > 1:
            scopes.pop()
        elif name in _TABLE_PARTS and len(scopes) > 1:
            scopes[-1] = _OpenFormatting()
        elif name and name not in _INLINE and (limit := limit - scopes[-1].size) < 0:
            return True
    return False


def _shallow_parts(source: bytes) -> list[bytes]:
    """Split markup wherever its elements come to nest too deep."""
    starts = [0]
    stack: list[bytes] = []
    # In SVG and MathML, `/>` closes an element, and no start tag does.
    foreign_depth = None
    for token in _TOKEN.finditer(source):
        end, name, closed = token.group("end", "name", "closed")
        if not name or closed:
            continue
        name = name.lower()
        if end:
            _close(stack, name, _INLINE if name in _INLINE else _CLOSED_BY_PARENT)
            if foreign_depth and len(stack) < foreign_depth:
                foreign_depth = None
        elif foreign_depth or name in (b"svg", b"math"):
            if not token[0].endswith(b"/>"):
                stack.append(name)
                foreign_depth = foreign_depth or len(stack)
        elif name not in _VOID:
            if name in _TABLE_PARTS:
                _close(stack, name, _CLOSED_BY_PARENT)
            elif name in _LIST_ITEMS or name in (b"a", b"p"):
                _close(stack, name, _INLINE)
            stack.append(name)
        if len(stack) > _MAX_DEPTH:
            starts.append(token.start())
            stack, foreign_depth = [name], None
    return [source[start:end] for start, end in pairwise([*starts, len(source)])]


def _close(stack: list[bytes], name: bytes, within: frozenset[bytes]) -> None:
    """Close the innermost element of this name, if only a few elements of `within` are inside."""
    if stack and stack[-1] == name:
        stack.pop()
        return
    for depth, each in enumerate(reversed(stack[-_NEARBY:]), start=1):
        if each == name:
            del stack[-depth:]
        if each == name or each not in within:
            return
