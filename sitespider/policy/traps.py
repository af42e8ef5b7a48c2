"""Request budgets that stop crawler traps, one for each pattern of suspect URLs.

Suspects are fetched in rounds. Each stale page is charged to its pattern's budget, a round with a
fresh page resets the budget, and a pattern whose budget is spent is *cut*: its other URLs are
skipped. Calendars, sort orders and `?action=history` differ only in what a page costs.
"""

from dataclasses import dataclass

from sitespider.policy.patterns import Pattern

_BUDGET = 2000
# A stale page's cost, by the signs of machinery on its link and on the page itself. These allow
# 100, 10 or 3 stale pages in a row.
_COSTS = {1: 20, 2: 200, 3: 700}
# With no sign, the budget allows 500 pages that link to new suspects, or 2,000 that do not.
_COST_OF_GROWTH = 4
_COST_OF_A_LEAF = 1
# A cut also needs this many strikes. Pages with no sign and no new links cannot be endless, so they
# earn none.
_MIN_STRIKES = 10
# The budget for all patterns together, since a trap may be spread over many.
_TOTAL_BUDGET = 3 * _BUDGET
_MIN_ROUND = 3
_MAX_ROUND = 10_000


@dataclass(slots=True)
class PatternBudget:
    """How much one pattern has spent, and how many fresh pages it has yielded."""

    pattern: Pattern
    # Both count from the last round with a fresh page. A page that links to new suspects is one
    # strike, and a page with a sign of machinery is enough strikes for a cut.
    spent: int = 0
    strikes: int = 0
    # Fresh pages in the current round, and in all earlier ones.
    fresh: int = 0
    fresh_before: int = 0
    cut: bool = False

    def charge(self, *, is_machinery: bool, grew: bool) -> None:
        """Charge for a stale page.

        `is_machinery` means that the page itself gave a sign, such as noindex. `grew` means that it
        links to new suspects.
        """
        signs = self.pattern.signs + int(is_machinery)
        self.spent += max(self._cost(signs), _COST_OF_GROWTH if grew else _COST_OF_A_LEAF)
        self.strikes += _MIN_STRIKES if signs else int(grew)

    def next_round(self, total_spent: int) -> int:
        """End a round, and return how many URLs the next may fetch: 0 if the pattern is cut."""
        fresh, self.fresh = self.fresh, 0
        if fresh:
            self.spent = self.strikes = 0
            self.fresh_before += fresh
        is_spent = self.spent >= _BUDGET or (
            total_spent >= _TOTAL_BUDGET and not self.pattern.signs
        )
        self.cut = is_spent and self.strikes >= _MIN_STRIKES
        if self.cut:
            return 0
        left = _BUDGET - self.spent if self.spent < _BUDGET else self.spent
        affordable = left // max(self._cost(self.pattern.signs + 1), _COST_OF_GROWTH)
        return min(max(affordable, 4 * fresh, _MIN_ROUND), _MAX_ROUND)

    def _cost(self, signs: int) -> int:
        """Return a stale page's cost, which falls with each fresh page that the pattern gave."""
        return _COSTS.get(signs, 0) // (1 + self.fresh_before)
