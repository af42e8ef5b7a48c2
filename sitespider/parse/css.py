"""Extracts the URLs that a style sheet loads.

The scanner follows CSS Syntax Level 3, but skips to the few tokens that can hold a URL. A property
test holds it to the results of a full tokeniser.
"""

import re
import sys
from collections.abc import Iterator, Sequence
from functools import lru_cache

from w3lib.encoding import http_content_type_encoding
lazy from tinycss2.bytes import decode_stylesheet_bytes

from sitespider.parse.hrefs import Href
from sitespider.parse.page import Page

_ESCAPE = re.compile(r"\\(?:[0-9a-fA-F]{1,6}[ \t\n]?|\*/|.)", re.DOTALL)
# Escaped ASCII punctuation is held as lone surrogates, which decoded text never has, so that the
# scanner takes it for part of a name. `_EMPTY` and `_ESCAPED_NEWLINE` are removed from a URL,
# and `_ESCAPED_NEWLINE` is not part of a name.
_FIRST_SURROGATE, _LAST_SURROGATE = 0xD800, 0xDFFF
_EMPTY, _ESCAPED_NEWLINE = "\ud880", "\ud881"
_UNESCAPE = {_FIRST_SURROGATE + code: chr(code) for code in range(128)}
_UNESCAPE |= {ord(_EMPTY): "", ord(_ESCAPED_NEWLINE): "", 0: "\ufffd"}

_NAME = rf"[^\x01-,./:-@\[-^`{{-\x7f{_ESCAPED_NEWLINE}]"
_COMMENT = r"/\*(?s:.*?)(?:\*/|\Z)"
_GAP = rf"(?:[ \t\n]++|{_COMMENT})*+"
_STRING = r""""[^"\n]*+"?|'[^'\n]*+'?"""
_AT_RULE = rf"@(?:import(?!{_NAME}){_GAP}|namespace(?!{_NAME}){_GAP}(?:{_NAME}++(?!\(){_GAP})?)"


def _after(name: str) -> str:
    """Make a pattern that matches just after a function's whole name."""
    return rf"(?<={name})(?<!{_NAME}{name})(?<![#@]{name})"


_SET = rf"(?:{_after('image-set')}|{_after('-webkit-image-set')})"
_TOKEN = rf"""
    (?P<rule> {_AT_RULE} (?:url(?=\())? )?
    (?P<url> {_after("url")} \( [ \t\n]*+ )?
    (?:   (?P<string> {_STRING} )
        | (?(url) (?P<unquoted> [^)]*+ ) \)? | (?!) )
        | (?P<set> {_SET} \( )
        | (?P<bracket> [()] )
        | (?(rule) | @? )
    )"""
_FLAGS = re.ASCII | re.IGNORECASE | re.VERBOSE
_next_token = re.compile(
    rf"""(?-i:[^"'(/@]*+)
        (?: (?: \((?<!url\()(?<!set\() | {_COMMENT} | {_STRING} | / | @(?!import|namespace) )
            (?-i:[^"'(/@]*+) )*+ {_TOKEN}""",
    _FLAGS,
).match
# Within `image-set()` a string is a URL, so every string and bracket counts.
_next_in_set = re.compile(rf"""(?: [^"'()/@]++ | {_COMMENT} | / )*+ {_TOKEN}""", _FLAGS).match
_UNQUOTED_URL = re.compile(rf"""([^\x01-\x20\x7f"'({_ESCAPED_NEWLINE}]*+)[ \t\n]*+""")

# Themes put the same sheets in every page. A sheet's length and hash stand for its text.
_known_sheets: dict[tuple[int, int], list[Href]] = {}
_MAX_KNOWN_SHEETS = 500
_MAX_KNOWN_SIZE = 30_000


def read_stylesheet(url: str, body: bytes, content_type: str) -> Page:
    css, _ = decode_stylesheet_bytes(body, http_content_type_encoding(content_type))
    page = Page(url)
    page.set_hrefs(hrefs_in_css(css), len(body))
    return page


def hrefs_in_css(css: str) -> Sequence[Href]:
    key = len(css), hash(css)
    if key in _known_sheets:
        return _known_sheets[key]
    hrefs: list[Href] = [
        (href, "stylesheet" if is_imported else "css", "", "")
        for href, is_imported in _references(css)
        # `url(#gradient)` names a part of the page that uses the style.
        if href.strip() and not href.startswith(("#", "data:"))
    ]
    if len(_known_sheets) >= _MAX_KNOWN_SHEETS:
        _known_sheets.clear()
    if sum(len(href[0]) + 100 for href in hrefs) <= _MAX_KNOWN_SIZE:
        _known_sheets[key] = hrefs
    return hrefs


def normalise_newlines(css: str) -> str:
    """Turn each of CSS's newlines into a line feed."""
    return re.sub("\r\n?|\f", "\n", css) if "\r" in css or "\f" in css else css


def _references(css: str) -> Iterator[tuple[str, bool]]:
    """Yield each URL, and whether an `@import` names it."""
    css = normalise_newlines(css)
    if "\\" in css:
        css = _ESCAPE.sub(lambda escape: _without_backslash(escape[0]), css)
    # For each open bracket from the outermost `image-set(`, whether it belongs to one.
    brackets: list[bool] = []
    position = 0
    while position < len(css):
        token = (_next_in_set if brackets else _next_token)(css, position)
        assert token
        position, rule = token.end(), (token["rule"] or "").lower()
        is_url = token["url"] or rule or (brackets and brackets[-1])
        if is_url and not rule.startswith("@namespace") and (href := _value_of(token)):
            yield href, bool(rule)
        if token["set"]:
            brackets.append(True)
        elif brackets and (token["bracket"] == "(" or (token["url"] and token["string"])):
            brackets.append(False)
        elif brackets and token["bracket"]:
            brackets.pop()


def _value_of(token: re.Match[str]) -> str | None:
    """Return the text of a string or an unquoted URL, or None if the token is malformed."""
    if string := token["string"]:
        is_closed = len(string) > 1 and string[-1] == string[0]
        if not is_closed and token.end() < token.endpos:
            return None
        value = string[1:-1] if is_closed else string[1:]
    elif token["unquoted"] and (url := _UNQUOTED_URL.fullmatch(token["unquoted"])):
        value = url[1]
    else:
        return None
    return value if value.isascii() and "\0" not in value else value.translate(_UNESCAPE)


@lru_cache(4096)
def _without_backslash(escape: str) -> str:
    """Rewrite an escape as text that has no meaning to the scanner, except as part of a name."""
    if escape == "\\\n":
        return _ESCAPED_NEWLINE
    if escape == "\\*/":  # In a comment this is no escape, and it must still end the comment.
        return f"{_EMPTY}*/"
    code = int(escape[1:], 16) if escape[1] in "0123456789abcdefABCDEF" else ord(escape[1])
    if not 0 < code <= sys.maxunicode or _FIRST_SURROGATE <= code <= _LAST_SURROGATE:
        return "\ufffd"
    character = chr(code)
    is_in_names = character.isalpha() or character == "-" or not character.isascii()
    return character if is_in_names else chr(_FIRST_SURROGATE + code)
