"""Finds the terms of spam.txt in a text or a URL."""

import re
from collections import defaultdict
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple
from urllib.parse import unquote

from sitespider.parse.words import is_unspaced, words_of
from sitespider.policy.urls import origin_of
from sitespider.reports.suspicious.signals import MODERATE, WEAK

_SALES_WORDS = frozenset(
    words_of(
        "buy cheap cheapest order discount generic best top bonus bonuses free sale price outlet"
        " wholesale instant fast guaranteed trusted online win play deals"
        " kaufen günstig acheter comprar купить terpercaya terbaik daftar resmi güvenilir"
    )
)
# As in `v1agra` and `p0rn`.
_LETTER_FOR_DIGIT = {"0": "o", "1": "i", "3": "e", "4": "a"}
_DIGIT_IN_A_WORD = re.compile(r"[0134](?<=[a-zA-Z].)(?=[a-zA-Z])")
# As in `v i a g r a` and `c.i.a.l.i.s`.
_SPELT_OUT = re.compile(r"\b(?:[a-zA-Z][ .*_-]){4,}[a-zA-Z]\b")
# Only texts shorter than this are checked for spelt-out words.
_SHORT_TEXT = 80


class Term(NamedTuple):
    """An entry of spam.txt."""

    weight: int
    text: str
    topic: str


class SpamMatch(NamedTuple):
    """The spam terms in a text, and whether it also has a sales word, such as "buy"."""

    terms: frozenset[Term]
    has_sales_word: bool


_NO_SPAM = SpamMatch(frozenset(), False)


def find_spam(text: str) -> SpamMatch:
    """Find the spam terms in a text, including ones disguised with digits or spacing."""
    by_first_word = _terms()[0]
    text = _DIGIT_IN_A_WORD.sub(lambda found: _LETTER_FOR_DIGIT[found[0]], text)
    words = words_of(
        _SPELT_OUT.sub(lambda found: found[0][::2], text) if len(text) < _SHORT_TEXT else text
    )
    if by_first_word.keys().isdisjoint(words):
        return _NO_SPAM
    terms, matched_words = set(), set()
    for start, word in enumerate(words):
        for phrase, term in by_first_word.get(word, ()):
            if words[start : start + len(phrase)] == phrase:
                terms.add(term)
                matched_words.update(phrase)
    return SpamMatch(
        frozenset(terms), bool(terms) and not _SALES_WORDS.isdisjoint({*words} - matched_words)
    )


def terms_in_url(url: str) -> tuple[frozenset[Term], frozenset[Term]]:
    """Return the spam terms in a URL's host, and the ones in the rest of the URL."""
    origin = origin_of(url)
    return _terms_in_host(origin), find_spam(unquote(url[len(origin) :])).terms


@lru_cache(4096)
def _terms_in_host(origin: str) -> frozenset[Term]:
    inside = (term for letters, term in _terms()[1].items() if letters in origin)
    return find_spam(re.sub(r"\b\d+|\d+\b", " ", origin)).terms.union(inside)


@cache
def _terms() -> tuple[dict[str, list[tuple[list[str], Term]]], dict[str, Term]]:
    """Load the terms, indexed by first word and, for ones sought inside hosts, by letters."""
    by_first_word = defaultdict(list)
    by_letters = {}
    listed = files(__package__).joinpath("spam.txt").read_text("utf-8")
    for topic, tier, entries in re.findall(r"(?m)^(\w+) (blatant|common): (.*)", listed):
        for entry in entries.split(", "):
            term = Term(MODERATE if tier == "blatant" else WEAK, entry.removesuffix("*"), topic)
            phrase = words_of(entry)
            if is_unspaced(phrase[-1]):
                # Drop the lone last character, which a longer text would pair with the next one.
                phrase.pop()
            by_first_word[phrase[0]].append((phrase, term))
            if entry.endswith("*"):
                by_letters["".join(phrase)] = term
    return dict(by_first_word), by_letters
