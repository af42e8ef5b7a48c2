"""Finding the words of spam in a text or a host's name."""

import re
from collections import defaultdict
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple
from urllib.parse import unquote

from sitespider.parse.words import is_unspaced, words_of
from sitespider.policy.urls import origin_of
from sitespider.reports.suspicious.signals import FAIR, WEAK

_SELLING = frozenset(
    words_of(
        "buy cheap cheapest order discount generic best top bonus bonuses free sale price outlet"
        " wholesale instant fast guaranteed trusted online win play deals"
        " kaufen günstig acheter comprar купить terpercaya terbaik daftar resmi güvenilir"
    )
)
# As in `v1agra` and `p0rn`.
_FOR_DIGITS = {"0": "o", "1": "i", "3": "e", "4": "a"}
_DIGIT_IN_A_WORD = re.compile(r"[0134](?<=[a-zA-Z].)(?=[a-zA-Z])")
# As in `v i a g r a` and `c.i.a.l.i.s`.
_SPELT_OUT = re.compile(r"\b(?:[a-zA-Z][ .*_-]){4,}[a-zA-Z]\b")
_A_LINE = 80


class Term(NamedTuple):
    weight: int
    text: str
    topic: str


class Wording(NamedTuple):
    """`sells` is whether, beside its terms, a text has a word of the sales pitch."""

    terms: frozenset[Term]
    sells: bool


_PLAIN = Wording(frozenset(), False)


def wording_of(text: str) -> Wording:
    by_first_word = _terms()[0]
    text = _DIGIT_IN_A_WORD.sub(lambda found: _FOR_DIGITS[found[0]], text)
    words = words_of(
        _SPELT_OUT.sub(lambda found: found[0][::2], text) if len(text) < _A_LINE else text
    )
    if by_first_word.keys().isdisjoint(words):
        return _PLAIN
    terms, taken = set(), set()
    for start, word in enumerate(words):
        for phrase, term in by_first_word.get(word, ()):
            if words[start : start + len(phrase)] == phrase:
                terms.add(term)
                taken.update(phrase)
    return Wording(frozenset(terms), bool(terms) and not _SELLING.isdisjoint({*words} - taken))


def terms_in_url(url: str) -> tuple[frozenset[Term], frozenset[Term]]:
    """Those in the host's name, and those in the rest."""
    origin = origin_of(url)
    return _terms_in_host(origin), wording_of(unquote(url[len(origin) :])).terms


@lru_cache(4096)
def _terms_in_host(origin: str) -> frozenset[Term]:
    inside = (term for letters, term in _terms()[1].items() if letters in origin)
    return wording_of(re.sub(r"\b\d+|\d+\b", " ", origin)).terms.union(inside)


@cache
def _terms() -> tuple[dict[str, list[tuple[list[str], Term]]], dict[str, Term]]:
    """Each term by its first word, and by its letters if it is looked for inside names."""
    by_first_word = defaultdict(list)
    by_letters = {}
    listed = files(__package__).joinpath("spam.txt").read_text("utf-8")
    for topic, tier, entries in re.findall(r"(?m)^(\w+) (blatant|common): (.*)", listed):
        for entry in entries.split(", "):
            term = Term(FAIR if tier == "blatant" else WEAK, entry.removesuffix("*"), topic)
            phrase = words_of(entry)
            if is_unspaced(phrase[-1]):
                phrase.pop()  # A lone last character, which a longer text would pair with the next.
            by_first_word[phrase[0]].append((phrase, term))
            if entry.endswith("*"):
                by_letters["".join(phrase)] = term
    return dict(by_first_word), by_letters
