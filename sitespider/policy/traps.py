"""How many requests a pattern of suspect URLs gets, judged by what its pages yield.

Suspects are fetched in rounds. A round with a fresh page renews its pattern's budget, every other
page is charged to it, and a pattern whose budget is spent is cut. Calendars, sort orders and
`?action=history` differ only in what a page costs.
"""

from dataclasses import dataclass

from sitespider.policy.patterns import Pattern

_BUDGET = 2000
# By the number of signs of machinery, on the link and on the page: 100, 10 or 3 pages in a row.
_COSTS = {1: 20, 2: 200, 3: 700}
# With no sign: 500 pages that lead to more suspects, or 2,000 that do not.
_COST_OF_GROWTH = 4
_COST_OF_A_LEAF = 1
# Pages that show no sign and lead nowhere cannot be endless, so they alone never cut a pattern.
_LEAST_GROWTH = 10
# A trap may be spread over many patterns.
_BUDGET_IN_ALL = 3 * _BUDGET
_SMALLEST_ROUND = 3
_LARGEST_ROUND = 10_000


@dataclass(slots=True)
class PatternBudget:
    pattern: Pattern
    # Since the last round that had a fresh page: the cost, and how many pages had a sign or grew.
    spent: int = 0
    strikes: int = 0
    # Fresh pages in the current round, and in all earlier ones.
    fresh: int = 0
    fresh_before: int = 0
    cut: bool = False

    def charge(self, *, is_machinery: bool, grew: bool) -> None:
        """Count a page that is not fresh. `is_machinery` is a sign that the page itself gave."""
        signs = self.pattern.signs + is_machinery
        self.spent += max(self._cost(signs), _COST_OF_GROWTH if grew else _COST_OF_A_LEAF)
        self.strikes += _LEAST_GROWTH if signs else grew

    def next_round(self, spent_in_all: int) -> int:
        """End a round, and give how many URLs the next may fetch. 0 cuts the pattern."""
        fresh, self.fresh = self.fresh, 0
        if fresh:
            self.spent = self.strikes = 0
            self.fresh_before += fresh
        is_spent = self.spent >= _BUDGET or (
            spent_in_all >= _BUDGET_IN_ALL and not self.pattern.signs
        )
        self.cut = is_spent and self.strikes >= _LEAST_GROWTH
        if self.cut:
            return 0
        left = _BUDGET - self.spent if self.spent < _BUDGET else self.spent
        affordable = left // max(self._cost(self.pattern.signs + 1), _COST_OF_GROWTH)
        return min(max(affordable, 4 * fresh, _SMALLEST_ROUND), _LARGEST_ROUND)

    def _cost(self, signs: int) -> int:
        """A pattern that has given fresh pages may have long runs of others between them."""
        return _COSTS.get(signs, 0) // (1 + self.fresh_before)
