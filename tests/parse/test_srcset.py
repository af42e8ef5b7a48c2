import srcset
from hypothesis import given, settings
from hypothesis import strategies as st

from sitespider.parse.srcset import urls_in_srcset

PIECES = ["a.png", "b,c", ",", ", ", " ", "\n", "\v", "\xa0", "(", ")", " 2x", " 10w", " 5h", "-1x"]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_the_scanner_agrees_with_the_library(value):
    assert urls_in_srcset(value) == [each.url for each in srcset.parse(value)]
