"""Keeps each running crawl's recent rates, for the overview's sparkline."""

from collections import deque
from time import monotonic

from sitespider.dashboard.crawls import CrawlStatus

# There is at most one sample a second, so this is also about how many seconds they cover.
MAX_SAMPLES = 60
_MIN_INTERVAL = 0.9


class RateHistory:
    """Samples of URLs a second, by crawl. A sample is taken only when a page asks for them."""

    def __init__(self) -> None:
        self._samples: dict[str, deque[tuple[float, float]]] = {}

    def sample(self, status: CrawlStatus) -> list[float]:
        """Record the crawl's rate if a sample is due, and return its recent rates."""
        samples = self._samples.setdefault(status.key, deque(maxlen=MAX_SAMPLES))
        now = monotonic()
        if not status.is_live or (samples and now - samples[-1][0] > MAX_SAMPLES):
            samples.clear()
        if status.state == "running" and (not samples or now - samples[-1][0] > _MIN_INTERVAL):
            samples.append((now, status.summary.progress.rate))
        return [rate for _, rate in list(samples)]  # A copy, since other threads append.
