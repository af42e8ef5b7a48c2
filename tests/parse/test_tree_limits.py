"""Markup that would make a huge or slow tree is rewritten, and other markup is left alone."""

import pytest

from sitespider.parse.document import Document
from sitespider.parse.tree_limits import parts_within_limits

LAST = '<a href="/last">end</a>'


def numbered(piece, count):
    return "".join(piece.replace("#", str(number)) for number in range(count))


def parsed(markup):
    document = Document("https://a.example/", f"{markup}{LAST}".encode(), "text/html")
    assert document.select('a[href="/last"]')
    return document


@pytest.mark.parametrize(
    ("markup", "words"),
    [
        (numbered("<p><font color=#>word", 1500), 1500),
        (numbered("<P><FONT color=#><!--</FONT>-->word", 1500), 1500),
        (numbered("<p><b id=#>word</p><table><td></table>", 1500), 1500),
        ("<p>" + "<b><i><u><s><em><tt><big><code>" * 3 + "<p>word" * 20_000, 20_000),
        (f"<p><a title='>' href='/{'x' * 100_000}'>" + "<p>word" * 3000, 3000),
    ],
    ids=["fonts", "end tags in comments", "between tables", "no attributes", "one long link"],
)
def test_unclosed_formatting_is_not_copied_into_every_block(markup, words):
    document = parsed(markup)
    assert len(document.select("*")) < 2 * markup.count("<")
    assert len(document.select("a")) <= 2
    assert document.text().count("word") == words


@pytest.mark.parametrize(
    "piece", ["<div>", "<span><div></span>", "<li><dd>", "<div><!--</div>-->", "<div></x>"]
)
def test_deep_nesting_is_split(piece):
    document = parsed(f"<a href=/first>start</a>{piece * 16_000}{'<br>' * 15_000}")
    depth, node = 0, document.select('a[href="/last"]')[0]
    while node := node.parent:
        depth += 1
    assert depth <= 2010
    assert document.text() == "start end"


def test_a_tag_with_many_attributes_keeps_its_link():
    document = parsed("<img " + numbered('a#=">" ', 5000) + "src=/picture>")
    assert max(len(node.attributes) for node in document.select("img")) == 1000
    assert [node.attributes["src"] for node in document.select("img[src]")] == ["/picture"]


@pytest.mark.parametrize(
    "markup",
    [
        numbered("<p><font color=#>word", 200),
        "<font face=Arial><b>" + "<p>word" * 40_000,
        "<table>" + numbered("<tr><td><font color=#><b>word<td><p><span>word", 6000),
        "<ul>" + numbered("<li><a href=/#>word<br>", 12_000),
        "<svg>" + "<path/>" * 40_000 + "</svg>",
        "<script>" + "x = '<div><b id=1>';" * 20_000 + "</script>",
        f"<img alt='{'many words ' * 5000}'>",
    ],
    ids=["fonts", "a wrapper", "cells", "a list", "a drawing", "a script", "a long attribute"],
)
def test_untidy_or_large_markup_is_not_changed(markup):
    assert parts_within_limits(markup.encode()) == [markup.encode()]
