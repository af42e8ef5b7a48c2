"""Parses a search query, and finds its terms in a text for highlighting."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from sitespider.parse.words import fold, is_unspaced, words_of
from sitespider.store.database import SearchTerm

_TERM = re.compile(r'(?:(?<!\S)(-)(?=[\w"“]))?(?:["“„]([^"“”]*)["“”]?|([^\s"“”]+))')
_MAX_WORDS = 60


@dataclass(frozen=True)
class SearchQuery:
    """A parsed query: `terms` for the database, and a `pattern` for highlighting.

    A page must have every word and "quoted phrase", and none that follows a `-`. A trailing `*`
    makes a word a prefix.
    """

    terms: list[SearchTerm]
    pattern: re.Pattern[str]

    @classmethod
    def parse(cls, text: str) -> SearchQuery:
        terms, patterns, words_left = [], [], _MAX_WORDS
        for minus, phrase, word in _TERM.findall(text):
            if not (words := words_of(phrase or word)[:words_left]):
                continue
            words_left -= len(words)
            is_prefix = word.endswith("*")
            if is_unspaced(words[-1]):
                # Such text is indexed as pairs of characters. The page's text may go on after
                # the query's last character, so that character cannot be required on its own.
                is_prefix = len(words) == 1 or len(words[-2]) != 2 or not is_unspaced(words[-2])
                words = words if is_prefix else words[:-1]
            terms.append(SearchTerm(words, is_prefix, is_excluded=bool(minus)))
            if not minus:
                patterns.append(_pattern_for(phrase or word, is_prefix))
        if terms and not patterns:  # A query that only excludes, such as `-v`, is meant literally.
            return cls.parse(text.replace("-", " "))
        return cls(terms, re.compile("|".join(patterns) or "(?!)"))

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Yield the start and end of each match in a text."""
        folded = text.lower() if text.isascii() else "".join(map(_fold_character, text))
        return (found.span() for found in self.pattern.finditer(folded))


def _pattern_for(text: str, is_prefix: bool) -> str:
    parts = re.findall(r"[^\W_]+", "".join(map(_fold_character, text)))[:_MAX_WORDS]
    pattern = r"[\W_]*".join(r"\s*".join(p) if is_unspaced(p) else re.escape(p) for p in parts)
    if not text.isascii():
        return pattern
    word_end = "" if is_prefix else "(?![a-z0-9])"
    return f"(?<![a-z0-9]){pattern}{word_end}"


@lru_cache(8192)
def _fold_character(character: str) -> str:
    """Fold a character to exactly one character, so that offsets in the text do not move."""
    return fold(character)[:1] or " "
