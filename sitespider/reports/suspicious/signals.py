"""What counts against a link, and the level that it all adds up to."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

# HINT is too common on honest sites to be a finding. It only tips the scale after a STRONG sign.
HINT, WEAK, FAIR, STRONG, DAMNING = range(5)

Level = Literal["high", "medium", "low"]
# Signs of one sort say much the same, so only the heaviest counts.
Sort = Literal[
    "listed", "hidden", "stray", "text", "host", "login", "words", "company", "landing", "parked",
    "change", "inserted", "overlay",
]  # fmt: skip

# Kinds of link that a visitor must click, and those that act with no click or take what is typed.
CLICKED = frozenset({"a", "area"})
ACTIVE = frozenset({"frame", "iframe", "script", "form", "refresh"})


class Sign(NamedTuple):
    sort: Sort
    weight: int
    reason: str


def heaviest(signs: Iterable[Sign]) -> list[Sign]:
    """One of each sort, the heaviest first."""
    best: dict[Sort, Sign] = {}
    for sign in signs:
        if sign.sort not in best or sign.weight > best[sign.sort].weight:
            best[sign.sort] = sign
    return sorted(best.values(), key=lambda sign: (-sign.weight, sign.sort))


def score_of(signs: Iterable[Sign]) -> int:
    """Only two signs are added, so that no heap of weak ones makes a high finding."""
    first, second, *_ = *(sign.weight for sign in heaviest(signs)), None, None
    if first is None or second is None:
        return first or 0
    return first + (max(second, WEAK) if first >= STRONG else second)


def level_of(score: int) -> Level | None:
    return "high" if score >= DAMNING else "medium" if score >= FAIR else "low" if score else None
