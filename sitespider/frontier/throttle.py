"""How hard one host is pressed: quick to ease off when it struggles, gradual in coming back."""

_FIRST_PENALTY = 0.05
_LONGEST_PENALTY = 10


class Throttle:
    def __init__(self) -> None:
        self.slots = 0
        self.delay = 0.0
        self.ready_at = 0.0
        self._window = float("inf")
        self._penalty = 0.0
        self._slowed_at = float("-inf")

    @property
    def connections(self) -> int:
        return self.slots if self._window >= self.slots else int(self._window)

    def start(self, now: float) -> None:
        if interval := max(self.delay, self._penalty):
            self.ready_at = now + interval

    def wait_until(self, time: float) -> None:
        self.ready_at = max(self.ready_at, time)

    def speed_up(self) -> None:
        self._window += 1 / self._window
        if self._penalty:
            self._penalty = self._penalty * 0.9 if self._penalty > 0.002 else 0

    def slow_down(self, started_at: float, now: float, rate_limited: bool) -> None:
        """Use fewer connections and, with one left or when told so, leave gaps as well."""
        if started_at < self._slowed_at:
            return  # It was sent before we last slowed down, so it says nothing new.
        self._slowed_at = now
        if rate_limited or self.connections <= 1:
            self._penalty = min(max(2 * self._penalty, _FIRST_PENALTY), _LONGEST_PENALTY)
            self.wait_until(now + self._penalty)
        self._window = max(1, self.connections / 2)

    def recover(self, rate_limited: bool) -> None:
        """The host has proved to be well, so the trouble lay with some of its URLs."""
        self._penalty = self._penalty / 2 if rate_limited else 0
        self._window += 1
