"""Computes the geometry of the dashboard's SVG charts."""

from collections.abc import Sequence
from typing import NamedTuple

from sitespider.dashboard.rates import MAX_SAMPLES
from sitespider.reports.status.structure import Section


def sparkline(rates: Sequence[float]) -> str:
    """Return a polyline's points in a 100 by 30 box. A few samples are spread out to be visible."""
    top, steps = max(rates) or 1, min(max(len(rates), 10), MAX_SAMPLES) - 1
    return " ".join(f"{100 * n / steps:.1f},{29 - 24 * r / top:.1f}" for n, r in enumerate(rates))


class Block(NamedTuple):
    """A section's rectangle in the icicle chart. `left` and `width` are percentages."""

    section: Section
    level: int
    left: float
    width: float
    # Which of the top section's parts this block is under. That picks its colour.
    branch: int


def icicle_blocks(top: Section) -> list[Block]:
    """Lay out an icicle chart: each section under its parent, as wide as its share of URLs."""
    found = [Block(top, 0, 0, 100, -1)]
    for parent in found:
        left = parent.left
        for place, part in enumerate(parent.section.parts):
            width = 100 * part.urls / top.urls
            branch = parent.branch if parent.level else place
            found.append(Block(part, parent.level + 1, left, width, branch))
            left += width
    return found
