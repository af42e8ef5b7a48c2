"""Signals against a link, their weights, and the score and level that they add up to."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

# A HINT is too common on honest sites to be a finding. It counts only beside a STRONG signal.
HINT, WEAK, MODERATE, STRONG, CRITICAL = range(5)

Level = Literal["high", "medium", "low"]
# Signals of one category overlap, so only the heaviest of each counts.
Category = Literal[
    "listed", "hidden", "stray", "text", "host", "login", "words", "company", "landing", "parked",
    "change", "inserted", "overlay",
]  # fmt: skip

# Kinds of link that need a click, and kinds that load by themselves or receive typed input.
CLICKED_KINDS = frozenset({"a", "area"})
ACTIVE_KINDS = frozenset({"frame", "iframe", "script", "form", "refresh"})


class Signal(NamedTuple):
    """One piece of evidence against a link. `reason` is shown in the report."""

    category: Category
    weight: int
    reason: str


def heaviest(signals: Iterable[Signal]) -> list[Signal]:
    """Return the heaviest signal of each category, in descending order of weight."""
    best: dict[Category, Signal] = {}
    for signal in signals:
        if signal.category not in best or signal.weight > best[signal.category].weight:
            best[signal.category] = signal
    return sorted(best.values(), key=lambda signal: (-signal.weight, signal.category))


def score_of(signals: Iterable[Signal]) -> int:
    """Add the two heaviest categories' weights, so that weak signals never make a high score."""
    weights = [signal.weight for signal in heaviest(signals)]
    if len(weights) < 2:
        return sum(weights)
    first, second = weights[:2]
    return first + (max(second, WEAK) if first >= STRONG else second)


def level_of(score: int) -> Level | None:
    if score >= CRITICAL:
        return "high"
    if score >= MODERATE:
        return "medium"
    return "low" if score else None
