"""Hosts that are spelt to pass for others."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import zip_longest

from sitespider.reports.suspicious.domains import SCRIPT_HOSTS, WELL_KNOWN, Owner
from sitespider.reports.suspicious.signals import DAMNING, FAIR, STRONG, WEAK, Sign

_ALIKE_IN_ASCII = str.maketrans("01i5", "olls", "-")
_LATIN_LETTER = re.compile(r"LATIN .*?LETTER (?:SMALL CAPITAL |DOTLESS |SCRIPT )?(\w)(?: WITH .*)?")
# Scripts that are written together, as in Unicode's "highly restrictive" level (UTS #39).
_WRITTEN_TOGETHER = (
    {"LATIN", "HAN", "HIRAGANA", "KATAKANA"},
    {"LATIN", "HAN", "BOPOMOFO"},
    {"LATIN", "HAN", "HANGUL"},
)
# Shorter names are one slip away from too many honest ones.
_SHORTEST_TO_COMPARE = 5
_SHORTEST_TO_MISSPELL = 7


class Lookalikes:
    def __init__(self, own_domains: Iterable[str]) -> None:
        self._domains = sorted({*WELL_KNOWN, *own_domains})
        self._by_shape = {_shape(each.partition(".")[0]): each for each in self._domains}
        self._names = {each.partition(".")[0] for each in self._domains}
        self.signs = lru_cache(16384)(lambda owner, is_active: [*self._signs(owner, is_active)])

    def _signs(self, owner: Owner, is_active: bool) -> Iterator[Sign]:
        if "xn--" in owner.host:
            yield from self._foreign_letters(owner)
        elif owner.name not in self._names:
            yield from self._misspelt(owner, is_active)
        for domain in sorted(SCRIPT_HOSTS) if is_active else ():
            if f"-{domain.partition('.')[0]}-" in f"-{owner.name}-":
                yield Sign("host", FAIR, f"{owner.domain} borrows the name of {domain}")
        subdomain = f".{owner.host.removesuffix(owner.domain)}"
        for domain in self._domains if subdomain.count(".") > 2 else ():
            if f".{domain}." in subdomain:
                # A CDN or a library's proxy names its customers this way, but asks for no login.
                is_lure = re.search("login|signin|secur|verif|account|update", owner.host)
                reason = f"its host begins like {domain}, but belongs to {owner.domain}"
                yield Sign("host", STRONG if is_lure else FAIR if is_active else WEAK, reason)

    def _misspelt(self, owner: Owner, is_active: bool) -> Iterator[Sign]:
        shape = _shape(owner.name)
        if len(shape) < _SHORTEST_TO_COMPARE:
            return
        if domain := self._by_shape.get(shape):
            is_respaced = owner.name.replace("-", "") == domain.partition(".")[0].replace("-", "")
            weight = (WEAK if is_respaced else STRONG) + is_active
            yield Sign("host", weight, f"{owner.domain} looks like {domain}")
        for known, domain in self._by_shape.items():
            if len(known) >= _SHORTEST_TO_MISSPELL and is_one_slip(shape, known):
                weight = STRONG if is_active and domain in WELL_KNOWN else FAIR
                yield Sign("host", weight, f"{owner.domain} is one letter off {domain}")

    def _foreign_letters(self, owner: Owner) -> Iterator[Sign]:
        # Its tables are slow to load.
        from confusable_homoglyphs import categories  # type: ignore[import-untyped]

        labels = [_decoded(label) for label in owner.host.split(".")]
        shown, name = ".".join(labels), _decoded(owner.name)
        for label in labels:
            scripts = categories.unique_aliases(label) - {"COMMON", "INHERITED"}
            if len(scripts) > 1 and not any(scripts <= each for each in _WRITTEN_TOGETHER):
                mixed = " and ".join(sorted(map(str.title, scripts)))
                yield Sign("host", STRONG, f"its host, {shown}, mixes {mixed} letters")
        latin = "".join(map(_in_ascii, name))
        if name.isascii() or not latin.isascii():
            return
        is_latin = categories.unique_aliases(name) <= {"LATIN", "COMMON"}
        if domain := self._by_shape.get(_shape(latin)):
            # Many a site has registered its own name with the accents too.
            weight = WEAK if is_latin and domain not in WELL_KNOWN else DAMNING
            yield Sign("host", weight, f"its host, {shown}, imitates {domain} with other letters")
        elif not is_latin and labels[-1] in ("com", "net", "org"):
            yield Sign("host", FAIR, f"its host, {shown}, only looks like the Latin '{latin}'")


def is_one_slip(one: str, other: str) -> bool:
    """Whether one letter is added, dropped or changed, or two neighbours are swapped."""
    if abs(len(one) - len(other)) > 1 or one == other:
        return False
    same = next(n for n, (a, b) in enumerate(zip_longest(one, other)) if a != b)
    a, b = one[same:], other[same:]
    return a[1:] in (b, b[1:]) or a == b[1:] or (a[:2] == b[1::-1] and a[2:] == b[2:])


def _shape(name: str) -> str:
    return name.translate(_ALIKE_IN_ASCII).replace("rn", "m").replace("vv", "w")


def _decoded(label: str) -> str:
    with suppress(UnicodeError):
        if label.startswith("xn--"):
            return label[4:].encode().decode("punycode")
    return label


def _in_ascii(letter: str) -> str:
    """The ASCII letter that it can be taken for, or else itself."""
    from confusable_homoglyphs import confusables

    if letter.isascii():
        return letter
    # Unicode's table leaves out accents and small capitals, which their names give away.
    if named := _LATIN_LETTER.fullmatch(unicodedata.name(letter, "")):
        return named[1].lower()
    found = confusables.is_confusable(letter) or [{"homoglyphs": []}]
    twins: list[str] = [each["c"] for each in found[0]["homoglyphs"]]
    return next((twin.lower() for twin in twins if twin.isascii() and twin.isalnum()), letter)
