"""Tokenises text for full-text search. Pages and queries share it, in every database."""

import re
import unicodedata
from functools import lru_cache

# Scripts that are written without spaces, and Korean, whose words take many endings.
_UNSPACED = (
    "\u0e01-\u0e4e\u0e81-\u0ecd\u3005\u3041-\u3096\u309d\u309e\u30a1-\u30fa\u30fc-\u30fe"
    "\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3\uf900-\ufaff\U00020000-\U0003134f"
)
_RUN = re.compile(f"([{_UNSPACED}]+)")
# Markup and line breaks leave gaps in such text that a reader does not see.
_GAP = re.compile(rf"(?<=[{_UNSPACED}])\s+(?=[{_UNSPACED}])")
# Includes the vowel points of Hebrew and Arabic, which writers mostly leave out.
_ACCENTS = re.compile("[\u0300-\u036f\u00ad\u0591-\u05bd\u05c1\u05c2\u064b-\u0652]")
# Python's `\w` does not match the vowel signs of Indic scripts.
_NOT_IN_WORD = re.compile(r"[^\w \u0900-\u0963\u0966-\u0df3]")
# Text outside ASCII, with the white space inside it. The first character stands alone for speed.
_NON_ASCII = re.compile(r"[^\0-\x7f][^\0-\x7f]*+(?:[\t-\r\x1c- ]++[^\0-\x7f]++)*+")
# Puts ASCII letters in lower case, and spaces in place of the rest of ASCII except digits.
_FOLD_ASCII = bytes(
    ord(character.lower() if character.isalnum() else " ") for character in map(chr, range(128))
) + bytes(range(128, 256))
_MAX_CACHED_LENGTH = 20


def fold(text: str) -> str:
    """Remove case, accents and differences of width."""
    return unicodedata.normalize(
        "NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    ).casefold()


def words_of(text: str) -> list[str]:
    """Split text into folded words.

    Text in a script without spaces gives overlapping bigrams, and then its last character.
    """
    return _spaced(text).decode().split()


def joined_words_of(text: str) -> str:
    """Return `" ".join(words_of(text))`, without the memory for a list of words."""
    spaced = _spaced(text).strip()
    while b"  " in spaced:
        spaced = spaced.replace(b"   ", b" ").replace(b"  ", b" ")
    return spaced.decode()


def _spaced(text: str) -> bytes:
    """Fold text, and turn all that is between its words into spaces."""
    if not text.isascii():
        # Most pages are nearly all ASCII, which a table handles ten times as fast.
        text = _NON_ASCII.sub(_fold_match, text)
    return text.encode().translate(_FOLD_ASCII)


def _fold_match(match: re.Match[str]) -> str:
    text = match[0]
    return _fold_short(text) if len(text) <= _MAX_CACHED_LENGTH else _fold_and_space(text)


def _fold_and_space(text: str) -> str:
    """Fold text, and put spaces between its words. A word at either end may go on beyond it."""
    parts = _RUN.split(_GAP.sub("", fold(text)))
    parts[::2] = [_NOT_IN_WORD.sub(" ", part) for part in parts[::2]]
    parts[1::2] = [" ".join([run[n : n + 2] for n in range(len(run))]) for run in parts[1::2]]
    return " ".join(parts)


_fold_short = lru_cache(4096)(_fold_and_space)


def is_unspaced(word: str) -> bool:
    return bool(_RUN.match(word))
