"""The splitting of CSS into rules and declarations, against tinycss2's parser."""

import re

import tinycss2
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from sitespider.parse import css_rules

PIECES = [
    "a{", ".b .c{", "a,b{", "@media x{", "@import 'x';", "@", "{", "}", "}", "(", ")", "[", "]",
    "top:0", "color: red;", "TOP :", "t\\6f p:", "!important", "! IMPORTANT", "!", ";", ";", ":",
    ",", "url(", "URL( ", "curl(", "url('", "x", "é", "1px", '"', "'", '"};"', "/*", "*/", "/*;}*/",
    "/", "*", "\\{", "\\;", '\\"', "\\\\", "\\)", "\\41 ", "\\\n", " ", "\n", "\r\n", "\f",
]  # fmt: skip
CSS = st.lists(st.sampled_from(PIECES), max_size=16).map("".join)


def canonical(tokens):
    """Return text or tokens in one form, without comments and white space."""
    if isinstance(tokens, str):
        tokens = tinycss2.parse_component_value_list(tokens)
    return [
        canonical(inner)
        if (inner := getattr(each, "arguments", getattr(each, "content", None))) is not None
        else each.serialize()
        for each in tokens
        if each.type not in ("comment", "whitespace") and not is_unclosed(each)
    ]


def is_unclosed(token):
    return token.type == "error" and token.kind.startswith("eof-")


def is_comparable(css):
    # In an invalid URL, tinycss2 departs from the standard at an escaped backslash.
    return not re.search(r"(?is)url\(.*\\\\\)", css)


def has_bad_token(css):
    """Whether a string or URL is invalid or cut off. Only its bounds can be compared."""
    text = tinycss2.serialize(tinycss2.parse_component_value_list(f"{css}\n"))
    return "[bad " in text or "\\\n" in text


def check_rules(css, parsed, is_nested):
    expected = [
        (each.type == "at-rule", each.prelude, each.content)
        for each in parsed
        if each.type in ("at-rule", "qualified-rule") and each.content is not None
    ]
    found = list(css_rules.rules(css, is_nested=is_nested))
    assert [canonical(block) for _, block in found] == [canonical(x) for _, _, x in expected]
    for (prelude, _), (is_at_rule, tokens, _) in zip(found, expected, strict=True):
        if ";" in tokens:
            assert prelude.startswith(";")
        elif is_at_rule:
            assert prelude.startswith("@")
        elif not has_bad_token(css):
            assert canonical(prelude) == canonical(tokens)


@settings(max_examples=500)
@given(CSS)
@example("a{color:rgb(0,0,0}b{top:0}")
def test_a_sheet_has_the_same_rules(css):
    assume(is_comparable(css))
    check_rules(css, tinycss2.parse_stylesheet(css), is_nested=False)


@settings(max_examples=500)
@given(CSS)
def test_a_block_has_the_same_declarations_and_rules(css):
    parsed = tinycss2.parse_blocks_contents(css)
    declared = [each for each in parsed if each.type == "declaration"]
    # Only a custom property may have a block as its value.
    assume(
        is_comparable(css) and all(x.type != "{} block" for each in declared for x in each.value)
    )
    check_rules(css, parsed, is_nested=True)
    found = list(css_rules.declarations(css))
    declared = [each for each in declared if re.fullmatch(r"(?!-?\d)[-\w]+", each.name)]
    assert [name for name, _, _ in found] == [each.lower_name for each in declared]
    if not has_bad_token(css):
        assert [(canonical(value), is_important) for _, value, is_important in found] == [
            (canonical(each.value), each.important) for each in declared
        ]


def test_a_list_is_split_only_outside_brackets_and_strings():
    selectors = 'a, :is(b, c) ,[title=","],, .x\\,y'
    assert css_rules.split(selectors, ",") == ["a", ":is(b, c)", '[title=","]', ".x\\,y"]
    assert css_rules.split("0\tcalc(1px + 2px)  auto", " \t") == ["0", "calc(1px + 2px)", "auto"]
