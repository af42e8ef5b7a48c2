"""The tokeniser's fast handling of ASCII, against a plain definition of its words."""

import re

from hypothesis import given, settings
from hypothesis import strategies as st

from sitespider.parse.words import fold, is_unspaced, joined_words_of, words_of

CHARACTERS = "aB1_-= \n\x1c\xa0\u3000\u00adé\u0301ßİﬁ½＿Ж’東京の한\u1112\u1161ि्ก\u0e34\ud800"


def plain_words_of(text):
    marked = "".join(f"\1{each}\2" if is_unspaced(each) else each for each in fold(text))
    words = []
    for number, part in enumerate(re.split("[\1\2]", re.sub(r"\x02\s*\x01", "", marked))):
        if number % 2:
            words += [part[start : start + 2] for start in range(len(part))]
        else:
            words += re.findall(r"(?:[^\W_]|[\u0900-\u0963\u0966-\u0df3])+", part)
    return words


@settings(max_examples=400)
@given(st.lists(st.sampled_from(CHARACTERS), max_size=30).map("".join))
def test_words_are_those_of_the_plain_definition(text):
    assert words_of(text) == plain_words_of(text)
    assert joined_words_of(text) == " ".join(plain_words_of(text))
