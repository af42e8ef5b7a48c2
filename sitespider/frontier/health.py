"""One host's health check, which tells an outage from broken links by probing a known page."""

import logging
import math
from dataclasses import dataclass

from sitespider.frontier.task import Task
from sitespider.items import Reason

logger = logging.getLogger(__name__)

# This many failures in a row may be an outage.
_SUSPICIOUS_STREAK = 6
# Seconds between probes of a host that is down.
_MIN_INTERVAL = 0.5
_MAX_INTERVAL = 10


@dataclass(frozen=True)
class TransientFailure:
    """A failure that a later attempt may not meet."""

    reason: Reason
    status: int | None = None
    retry_after: float | None = None

    def __str__(self) -> str:
        return f"HTTP {self.status}" if self.status else self.reason


def with_probe_query(url: str) -> str:
    """Add a query that gets past caches, and says in the site's log why the page is requested."""
    return f"{url}{'&' if '?' in url else '?'}sitespider=probe"


class HealthCheck:
    """Counts a host's failures, and says when to probe it and which URL to ask for."""

    def __init__(self, origin: str) -> None:
        # The host's first page that worked, and the latest. Either may have broken since.
        self.first_page: str | None = None
        self.latest_page: str | None = None
        self.last_failure: TransientFailure | None = None
        self._origin = origin
        self._down_since: float | None = None
        self._succeeded_at = -math.inf
        self._streak = 0
        self._probes_latest = False
        self._probes_with_query = True

    @property
    def down_since(self) -> float | None:
        """When the first of the probes that have failed in a row was sent."""
        return self._down_since

    def has_succeeded_since(self, time: float) -> bool:
        return self._succeeded_at > time

    def needs_probe(self, retry: Task | None) -> bool:
        """Whether to probe before sending anything else. `retry` is the one that is due, if any."""
        if self._streak >= _SUSPICIOUS_STREAK:
            return True
        # A last try counts only if the host has answered something since the try before.
        return retry is not None and retry.is_on_last_try and self._succeeded_at < retry.failed_at

    def probe_url(self) -> str:
        url = (self._probes_latest and self.latest_page) or self.first_page
        assert url
        return with_probe_query(url) if self._probes_with_query else url

    def record_success(self, now: float) -> None:
        if self._down_since is not None:
            logger.debug("%s is up again after %.1f s", self._origin, now - self._down_since)
        self._succeeded_at, self._streak, self._down_since = now, 0, None

    def record_failure(self, failure: TransientFailure) -> None:
        self.last_failure = failure
        self._streak += 1

    def vary_probe(self) -> None:
        """Change the probe after it failed: the site may only reject the query, or the page."""
        if not self._probes_with_query:
            self._probes_latest = not self._probes_latest
        self._probes_with_query = False

    def reject_cached_probe(self) -> bool:
        """Say whether a cache's answer to a probe proves nothing, as after the query has failed."""
        is_rejected, self._probes_with_query = not self._probes_with_query, True
        return is_rejected

    def mark_down(self, probe_sent_at: float, now: float) -> float:
        """Note that a probe did not pass, and return the time for the next one."""
        if self._down_since is None:
            self._down_since = probe_sent_at
        self._streak = max(self._streak, _SUSPICIOUS_STREAK)
        interval = min(_MIN_INTERVAL + (now - self._down_since) / 4, _MAX_INTERVAL)
        logger.debug(
            "Health check of %s failed (%s): the next is in %.1f s",
            *(self._origin, self.last_failure, interval),
        )
        return now + interval
