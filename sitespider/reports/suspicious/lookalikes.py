"""Signals for hosts that imitate other hosts: homographs, typosquatting and borrowed names."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache

lazy from confusable_homoglyphs import categories, confusables

from sitespider.policy.typos import is_one_edit_apart
from sitespider.reports.suspicious.domains import SCRIPT_HOSTS, WELL_KNOWN, Owner
from sitespider.reports.suspicious.signals import CRITICAL, MODERATE, STRONG, WEAK, Signal

_ASCII_CONFUSABLES = str.maketrans("01i5", "olls", "-")
_LATIN_LETTER = re.compile(r"LATIN .*?LETTER (?:SMALL CAPITAL |DOTLESS |SCRIPT )?(\w)(?: WITH .*)?")
# Scripts that are written together, as in Unicode's "highly restrictive" level (UTS #39).
_WRITTEN_TOGETHER = (
    {"LATIN", "HAN", "HIRAGANA", "KATAKANA"},
    {"LATIN", "HAN", "BOPOMOFO"},
    {"LATIN", "HAN", "HANGUL"},
)
# Shorter names are one edit away from too many honest ones.
_MIN_LOOKALIKE_LENGTH = 5
_MIN_TYPO_LENGTH = 7


class Lookalikes:
    """Compares hosts with the site's own domains and with well-known ones.

    Call `signals(owner, is_active)`, where `is_active` means a link of one of the `ACTIVE_KINDS`.
    """

    def __init__(self, own_domains: Iterable[str]) -> None:
        self._domains = sorted({*WELL_KNOWN, *own_domains})
        self._by_skeleton = {_skeleton(each.partition(".")[0]): each for each in self._domains}
        self._names = {each.partition(".")[0] for each in self._domains}
        self.signals = lru_cache(16384)(lambda owner, is_active: [*self._signals(owner, is_active)])

    def _signals(self, owner: Owner, is_active: bool) -> Iterator[Signal]:
        if "xn--" in owner.host:
            yield from self._homograph_signals(owner)
        elif owner.name not in self._names:
            yield from self._typo_signals(owner, is_active)
        if is_active:
            for domain in sorted(SCRIPT_HOSTS):
                if f"-{domain.partition('.')[0]}-" in f"-{owner.name}-":
                    yield Signal("host", MODERATE, f"{owner.domain} borrows the name of {domain}")
        subdomain = f".{owner.host.removesuffix(owner.domain)}"
        if subdomain.count(".") <= 2:
            return
        for domain in self._domains:
            if f".{domain}." in subdomain:
                # A CDN or a library's proxy also names hosts this way, but without such words.
                if re.search("login|signin|secur|verif|account|update", owner.host):
                    weight = STRONG
                else:
                    weight = MODERATE if is_active else WEAK
                reason = f"its host begins like {domain}, but belongs to {owner.domain}"
                yield Signal("host", weight, reason)

    def _typo_signals(self, owner: Owner, is_active: bool) -> Iterator[Signal]:
        skeleton = _skeleton(owner.name)
        if len(skeleton) < _MIN_LOOKALIKE_LENGTH:
            return
        if domain := self._by_skeleton.get(skeleton):
            is_respaced = owner.name.replace("-", "") == domain.partition(".")[0].replace("-", "")
            weight = (WEAK if is_respaced else STRONG) + int(is_active)
            yield Signal("host", weight, f"{owner.domain} looks like {domain}")
        for known, domain in self._by_skeleton.items():
            if len(known) >= _MIN_TYPO_LENGTH and is_one_edit_apart(skeleton, known):
                weight = STRONG if is_active and domain in WELL_KNOWN else MODERATE
                yield Signal("host", weight, f"{owner.domain} is one letter off {domain}")

    def _homograph_signals(self, owner: Owner) -> Iterator[Signal]:
        labels = [_decoded(label) for label in owner.host.split(".")]
        shown, name = ".".join(labels), _decoded(owner.name)
        for label in labels:
            scripts = categories.unique_aliases(label) - {"COMMON", "INHERITED"}
            if len(scripts) > 1 and not any(scripts <= each for each in _WRITTEN_TOGETHER):
                mixed = " and ".join(sorted(map(str.title, scripts)))
                yield Signal("host", STRONG, f"its host, {shown}, mixes {mixed} letters")
        latin = "".join(map(_in_ascii, name))
        if name.isascii() or not latin.isascii():
            return
        is_latin = categories.unique_aliases(name) <= {"LATIN", "COMMON"}
        if domain := self._by_skeleton.get(_skeleton(latin)):
            # Many sites also register their own name with its accents.
            weight = WEAK if is_latin and domain not in WELL_KNOWN else CRITICAL
            yield Signal("host", weight, f"its host, {shown}, imitates {domain} with other letters")
        elif not is_latin and labels[-1] in ("com", "net", "org"):
            yield Signal(
                "host", MODERATE, f"its host, {shown}, only looks like the Latin '{latin}'"
            )


def _skeleton(name: str) -> str:
    """Return a name with look-alike ASCII characters made equal."""
    return name.translate(_ASCII_CONFUSABLES).replace("rn", "m").replace("vv", "w")


def _decoded(label: str) -> str:
    with suppress(UnicodeError):
        if label.startswith("xn--"):
            return label[4:].encode().decode("punycode")
    return label


def _in_ascii(letter: str) -> str:
    """Return the ASCII letter that a character resembles, or else the character."""
    if letter.isascii():
        return letter
    # Unicode's confusables omit accented letters and small capitals, so use the character's name.
    if named := _LATIN_LETTER.fullmatch(unicodedata.name(letter, "")):
        return named[1].lower()
    found = confusables.is_confusable(letter) or [{"homoglyphs": []}]
    glyphs: list[str] = [each["c"] for each in found[0]["homoglyphs"]]
    return next((glyph.lower() for glyph in glyphs if glyph.isascii() and glyph.isalnum()), letter)
