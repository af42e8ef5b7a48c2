"""Tokenises text for full-text search. Pages and queries share it, in every database."""

import re
import string
import unicodedata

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
_WORD = re.compile(r"(?:[^\W_]|[\u0900-\u0963\u0966-\u0df3])+")
_ASCII_WORDS = bytes(
    ord(character.lower() if character in string.ascii_letters + string.digits else " ")
    for character in map(chr, range(256))
)


def fold(text: str) -> str:
    """Remove case, accents and differences of width."""
    return unicodedata.normalize(
        "NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    ).casefold()


def words_of(text: str) -> list[str]:
    """Split text into folded words.

    Text in a script without spaces gives overlapping bigrams, and then its last character.
    """
    if text.isascii():
        return text.encode().translate(_ASCII_WORDS).decode().split()
    words: list[str] = []
    for number, part in enumerate(_RUN.split(_GAP.sub("", fold(text)))):
        words += [part[n : n + 2] for n in range(len(part))] if number % 2 else _WORD.findall(part)
    return words


def is_unspaced(word: str) -> bool:
    return bool(_RUN.match(word))
