"""The CSS scanner, against tinycss2's full tokeniser."""

import re

import pytest
import tinycss2
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from sitespider.parse.css import hrefs_in_css

SETS = ("image-set", "-webkit-image-set")
PIECES = [
    "url(", "URL(", "url( ", 'url("', "url('", "u\\72 l(", "\\75rl(", "ur\\l(", "curl(", "#url(",
    "image-set(", "-webkit-image-set(", "image\\-set(", "offset(", "type(", "(", ")", ") ", '")',
    "@import", "@import ", "@IMPORT ", "@imp\\6frt ", "@imports ", "@namespace ", "@media ", "@",
    '"', "'", '"a.png"', "'b.css'", "a.png", "data:x", "#f", "svg ", "é", "1x,", ";", ":", "-",
    "/*", "*/", "/**/", "/", "*", "\\*/", "\\\\", "\\)", '\\"', "\\41 ", "\\a", "\\0", "\\d800 ",
    "\\110000", "\\\n", "\\\r\n", " ", "\n", "\r", "\f", "\t", "\0", "\x01", "\u017f",
]  # fmt: skip


def by_tokeniser(tokens, takes_strings=False):
    """Yield each URL and its kind."""
    tokens = [each for each in tokens if each.type != "whitespace"]
    for place, token in enumerate(tokens):
        before = [(each.type, getattr(each, "lower_value", "")) for each in tokens[:place][-2:]]
        rule = before[-1][1] if before and before[-1][0] == "at-keyword" else None
        if before[:1] == [("at-keyword", "namespace")] and before[-1][0] == "ident":
            rule = "namespace"
        value, name = None, getattr(token, "lower_name", None)
        if token.type == "url" or (token.type == "string" and (takes_strings or rule == "import")):
            value = token.value
        elif name == "url":
            first = next(each for each in token.arguments if each.type != "whitespace")
            value = first.value if first.type == "string" else None
        if value and rule != "namespace":
            yield value, "stylesheet" if rule == "import" else "css"
        inner = getattr(token, "arguments", None) or getattr(token, "content", None) or ()
        yield from by_tokeniser(inner, name in SETS)


def expected(css):
    tokens = tinycss2.parse_component_value_list(css, skip_comments=True)
    return [
        (re.sub("[\ud800-\udfff]", "\ufffd", href), kind)
        for href, kind in by_tokeniser(tokens)
        if href.strip() and not href.startswith(("#", "data:"))
    ]


def found(css):
    return [href[:2] for href in hrefs_in_css(css)]


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
@example("/* \\*/ a { background: url(a.png) } /* */")
def test_the_scanner_agrees_with_a_full_tokeniser(css):
    # In an unquoted URL, tinycss2 departs from the standard at these two uses of a backslash.
    assume("\\\\)" not in css and not any(href.endswith("\\") for href, _ in expected(css)))
    assert found(css) == expected(css)


@pytest.mark.parametrize(
    ("css", "hrefs"),
    [
        ('@import /* old */ "a.css" print;', [("a.css", "stylesheet")]),
        (
            "@import url( a.css );p{background:URL('b c.png')}",
            [("a.css", "stylesheet"), ("b c.png", "css")],
        ),
        ('@namespace svg url(http://www.w3.org/2000/svg);p{content:"url(a)"}/* url(b) */', []),
        (
            'p{background:image-set("a.avif" type("x/y"), url(b.png) 2x);content:"c"}',
            [("a.avif", "css"), ("b.png", "css")],
        ),
        ("p{background:\\75rl(a\\).png)}", [("a).png", "css")]),
    ],
)
def test_urls_are_found_where_a_browser_loads_them(css, hrefs):
    assert found(css) == hrefs


@pytest.mark.parametrize(
    "unit", ["/*", "url(", "image-set(", "@import /**/", '"\n', "\\41", "@namespace a"]
)
def test_megabytes_of_one_unclosed_token_are_read_in_linear_time(unit):
    assert found("p{background:url(a.png)}" + unit * 100_000) == [("a.png", "css")]
