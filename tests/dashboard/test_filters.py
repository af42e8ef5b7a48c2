"""Filters that add markup to crawled text."""

from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from sitespider.dashboard import filters
from sitespider.text import printable

MARKUP = st.lists(st.sampled_from(["<b>", "&amp;", "a", "/", "?", '"', "\0", "%s", "é"])).map(
    "".join
)


@given(MARKUP, st.sets(st.integers(0, 40)))
def test_marks_change_no_text_and_add_no_other_element(text, cuts):
    spans = list(pairwise(sorted(cuts)))[::2]
    for html, tag in ((filters.highlight(text, spans), "mark"), (filters.breakable(text), "wbr")):
        [parsed] = LexborHTMLParser(f"<div>{html}</div>").css("div")
        assert parsed.text() == printable(text)
        assert {each.tag for each in parsed.iter()} <= {tag}
