"""One host's robots.txt, as this process has it."""

import math

from sitespider.policy.robots import RobotsRules

# RFC 9309's limit on caching, in seconds.
_LIFETIME = 24 * 3600


class RobotsCache:
    """The rules, when they expire, and whether the database has them yet."""

    def __init__(self) -> None:
        self.is_obeyed = True
        self.rules: RobotsRules | None = None
        self._expires_at = -math.inf
        self._unsaved: str | None = None

    @property
    def delay(self) -> float:
        """The `Crawl-delay` that applies."""
        return self.rules.delay if self.rules and self.is_obeyed else 0

    def needs_fetching(self, now: float) -> bool:
        return self.is_obeyed and now >= self._expires_at

    def set_stored(self, rules: RobotsRules, fetched_at: float) -> None:
        self.rules, self._expires_at = rules, fetched_at + _LIFETIME

    def set_fetched(self, rules: RobotsRules, now: float) -> None:
        self.set_stored(rules, now)
        self._unsaved = rules.text

    def pop_unsaved(self) -> str | None:
        text, self._unsaved = self._unsaved, None
        return text
