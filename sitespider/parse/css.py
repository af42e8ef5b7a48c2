"""Extracts the URLs that a style sheet loads."""

import re
from collections.abc import Iterator
from typing import Any

import tinycss2
from tinycss2.bytes import decode_stylesheet_bytes
from w3lib.encoding import http_content_type_encoding

from sitespider import limits
from sitespider.parse.hrefs import Href
from sitespider.parse.page import Page

_MAY_LOAD = re.compile(r"url\(|@import|image-set\(", re.IGNORECASE)
# A CSS escape can name a surrogate, which tinycss2 lets through and UTF-8 cannot encode.
_SURROGATE = re.compile("[\ud800-\udfff]")
_TAKE_STRINGS = frozenset({"url", "image-set", "-webkit-image-set"})


def read_stylesheet(url: str, body: bytes, content_type: str) -> Page:
    css, _ = decode_stylesheet_bytes(body, http_content_type_encoding(content_type))
    return Page(url, hrefs=list(dict.fromkeys(hrefs_in_css(css)))[: limits.LINKS_PER_PAGE])


def hrefs_in_css(css: str) -> Iterator[Href]:
    if not _MAY_LOAD.search(css):
        return
    for href, imported in _references(tinycss2.parse_component_value_list(css, skip_comments=True)):
        # `url(#gradient)` names a part of the page that uses the style.
        if href.strip() and not href.startswith(("#", "data:")):
            yield _SURROGATE.sub("\ufffd", href), "stylesheet" if imported else "css", "", ""


def _references(tokens: list[Any]) -> Iterator[tuple[str, bool]]:
    """Yield each URL in the tokens, and whether it is in an `@import`."""
    # A stack instead of recursion, because blocks can be nested without limit.
    stack = [(iter(tokens), False)]
    rule = ""
    while stack:
        siblings, takes_strings = stack[-1]
        token = next(siblings, None)
        if token is None:
            stack.pop()
        elif token.type == "at-keyword":
            rule = token.lower_value
        elif token == ";":
            rule = ""
        elif token.type == "url" or (
            token.type == "string" and (takes_strings or (rule == "import" and len(stack) == 1))
        ):
            if rule != "namespace":
                yield token.value, rule == "import"
        elif token.type == "function":
            stack.append((iter(token.arguments), token.lower_name in _TAKE_STRINGS))
        elif token.type.endswith("block"):
            stack.append((iter(token.content), False))
