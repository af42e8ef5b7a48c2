"""Parses a search query, and finds its terms in a text for highlighting."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from sitespider.parse.words import fold, is_unspaced, words_of
from sitespider.store.database import Term

_TERM = re.compile(r'(?:(?<!\S)(-)(?=[\w"“]))?(?:["“„]([^"“”]*)["“”]?|([^\s"“”]+))')
_MOST_WORDS = 60


@dataclass(frozen=True)
class SearchQuery:
    """Every word or "phrase" must be there, unless it follows a `-`. A last `*` stands for more."""

    terms: list[Term]
    marks: re.Pattern[str]

    @classmethod
    def read(cls, typed: str) -> "SearchQuery":
        terms, patterns, room = [], [], _MOST_WORDS
        for minus, phrase, word in _TERM.findall(typed):
            if not (words := words_of(phrase or word)[:room]):
                continue
            room -= len(words)
            is_prefix = word.endswith("*")
            if is_unspaced(words[-1]):
                # In a page the run may go on, so its last character need not stand alone.
                is_prefix = len(words) == 1 or len(words[-2]) != 2 or not is_unspaced(words[-2])
                words = words if is_prefix else words[:-1]
            terms.append(Term(words, is_prefix, is_excluded=bool(minus)))
            if not minus:
                patterns.append(_pattern_for(phrase or word, is_prefix))
        if terms and not patterns:  # `-v` alone is something to find.
            return cls.read(typed.replace("-", " "))
        return cls(terms, re.compile("|".join(patterns) or "(?!)"))

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Where it matches in a text."""
        folded = text.lower() if text.isascii() else "".join(map(_fold_one, text))
        return (found.span() for found in self.marks.finditer(folded))


def _pattern_for(typed: str, is_prefix: bool) -> str:
    parts = re.findall(r"[^\W_]+", "".join(map(_fold_one, typed)))[:_MOST_WORDS]
    pattern = r"[\W_]*".join(r"\s*".join(p) if is_unspaced(p) else re.escape(p) for p in parts)
    return (
        f"(?<![a-z0-9]){pattern}{'' if is_prefix else '(?![a-z0-9])'}"
        if typed.isascii()
        else pattern
    )


@lru_cache(8192)
def _fold_one(character: str) -> str:
    """Folding that keeps every character in its place."""
    return fold(character)[:1] or " "
