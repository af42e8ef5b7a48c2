"""Splits CSS into rules and declarations, as CSS Syntax Level 3 does, without making tokens.

That is over ten times as fast as tinycss2, against which a test checks it.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

import tinycss2

from sitespider.parse.css import normalise_newlines

# Text in which a bracket or a separator has no meaning: a string, a comment or an escape.
_OPAQUE = r"""
      "[^"\\\n]*+(?:\\.?[^"\\\n]*+)*+"? | '[^'\\\n]*+(?:\\.?[^'\\\n]*+)*+'?
    | /\*[^*]*+(?:\*(?!/)[^*]*+)*+(?:\*/)? | / | \\[0-9a-fA-F]{1,6}+[ \t\n]? | \\[^\n]?"""
_UNQUOTED_URL = r"""
    \( (?<=(?<![-\w\#@\\\x80-\U0010ffff])[uU][rR][lL]\() (?![ \t\n]*+["'])
    [^)\\]*+(?:\\.?[^)\\]*+)*+\)?"""
_TEXT = r"""[^"'/\\()\[\]{}]"""
# Text with no brackets but pairs of round ones that hold no others.
_FLAT = rf"""{_TEXT}*+(?:
    (?:{_OPAQUE} | {_UNQUOTED_URL} | \({_TEXT}*+(?:(?:{_OPAQUE}){_TEXT}*+)*+\)) {_TEXT}*+)*+"""
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_IS_PLAIN = re.compile(r"""[^"'\\(\[]*""").fullmatch
_LEADING_COMMENTS = re.compile(r"\A(?:\s*+/\*.*?\*/)++", re.DOTALL)
_DECLARATION = re.compile(r"((?!-?\d)[-\w]++)\s*+:(.*)", re.DOTALL)
_AT_KEYWORD = re.compile(r"@(?:--|-?(?:[^\W\d]|\\[^\n]))")
_IMPORTANT = re.compile(r"!\s*important\Z", re.IGNORECASE)
_NEEDLESS_ESCAPE = re.compile(r"\\[-\w]")


@cache
def _structure(separators: str) -> re.Pattern[str]:
    """Return a pattern that skips to the next bracket, separator or block with no inner block."""
    text = f"{_TEXT[:-1]}{re.escape(separators)}]"
    skipped = rf"{text}*+(?:(?:{_OPAQUE} | {_UNQUOTED_URL}){text}*+)*+"
    return re.compile(rf"{skipped}(\{{{_FLAT}\}} | . | \Z)", re.DOTALL | re.VERBOSE)


def _pieces(css: str, separators: str) -> Iterator[tuple[str, str | None]]:
    """Split CSS at each separator and after each `{}` block that is outside all brackets.

    Yield the text of each piece, and the contents of the block that ends it, if one does.
    """
    start = opened_at = 0
    closers: list[str] = []
    for found in _structure(separators).finditer(css):
        mark = found[1]
        if closers:
            if mark in _CLOSERS:
                closers.append(_CLOSERS[mark])
            elif mark == closers[-1] and closers.pop() == "}" and not closers:
                yield css[start:opened_at], css[opened_at + 1 : found.start(1)]
                start = found.end()
        elif len(mark) > 1:
            yield css[start : found.start(1)], mark[1:-1]
            start = found.end()
        elif mark in _CLOSERS:
            closers.append(_CLOSERS[mark])
            opened_at = found.start(1)
        elif mark and mark in separators:
            yield css[start : found.start(1)], None
            start = found.end()
    if closers[:1] == ["}"]:
        yield css[start:opened_at], css[opened_at + 1 :]
    else:
        yield css[start:], None


def rules(css: str, *, is_nested: bool = False) -> Iterator[tuple[str, str]]:
    """Yield the prelude and the contents of each rule that has a block.

    `is_nested` means that `css` is a style rule's contents, where there are declarations too.
    """
    invalid = ""
    for prelude, block in _pieces(normalise_newlines(css), ";"):
        if block is not None:
            yield _normalised(invalid + prelude), block
            invalid = ""
        elif invalid or not (is_nested or _AT_KEYWORD.match(_normalised(prelude))):
            invalid = ";"  # A semicolon does not end a selector, but makes it invalid.


def declarations(block: str) -> Iterator[tuple[str, str, bool]]:
    """Yield each declaration's name in lower case, its value, and whether it is important.

    A name that cannot be written without escapes is no property's, and is left out.
    """
    for text, inner_block in _pieces(normalise_newlines(block), ";"):
        if inner_block is None and (found := _DECLARATION.match(_normalised(text))):
            value, is_important = _IMPORTANT.subn("", found[2])
            yield found[1].lower(), value.strip(), bool(is_important)


def split(text: str, separators: str) -> list[str]:
    """Split a selector list or a value at the separators that are outside brackets and strings."""
    is_plain = len(separators) == 1 and _IS_PLAIN(text)
    parts = text.split(separators) if is_plain else (x for x, _ in _pieces(text, separators))
    return list(filter(None, map(str.strip, parts)))


def _normalised(text: str) -> str:
    """Remove comments, needless escapes and outer white space."""
    if "/*" in text:
        text = _LEADING_COMMENTS.sub("", text, count=1)
    if "/*" in text or ("\\" in text and _NEEDLESS_ESCAPE.search(text)):
        with suppress(RecursionError):  # Brackets can be nested without limit.
            tokens = tinycss2.parse_component_value_list(text, skip_comments=True)
            text = tinycss2.serialize(tokens)
    return text.strip()
