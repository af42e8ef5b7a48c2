"""Classifies responses and download errors, giving a row its result and reason."""

import time
from collections.abc import Callable
from datetime import UTC
from email.utils import parsedate_to_datetime

from sitespider.items import Reason, Result

PERMANENT_REDIRECTS = frozenset({301, 308})
TEMPORARY_REDIRECTS = frozenset({302, 303, 307})
REDIRECTS = PERMANENT_REDIRECTS | TEMPORARY_REDIRECTS

# Firewalls such as ModSecurity turn bots away with 406 or 418, and 451 depends on who asks.
_BLOCKED_STATUSES = frozenset({401, 403, 406, 407, 418, 451, 999})
_MISSING_STATUSES = frozenset({404, 410})
# Headers by which bot filters mark a challenge that they served in place of the page.
_CHALLENGE_HEADERS = (b"Cf-Mitigated", b"X-Amzn-Waf-Action", b"X-Vercel-Mitigated")
_CHALLENGE_STATUSES = frozenset({202, 405, 429, 503})

# Reasons for which a retry is pointless.
_PERMANENT_REASONS = frozenset({"invalid-url", "private-address"})

_RESULT_OF: dict[Reason, Result] = {
    "blocked": "unverified",
    "rate-limited": "unverified",
    "proxy": "unverified",
    "network": "unverified",
    "external": "skipped",
    "asset": "skipped",
    "robots": "skipped",
    "depth": "skipped",
    "excluded": "skipped",
    "action": "skipped",
    "endpoint": "skipped",
    "trap": "skipped",
    "private-address": "skipped",
}


class FetchError(Exception):
    """A request ended with no response. The message is a detail for the row's note."""

    # Whether errors of the class are worth a retry, unless their reason rules it out.
    may_be_transient = True

    def __init__(
        self,
        reason: Reason,
        detail: str = "",
        status: int | None = None,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(detail)
        self.reason: Reason = reason
        self.status = status
        self.retry_after = retry_after
        self.is_transient = self.may_be_transient and reason not in _PERMANENT_REASONS


class RobotsError(FetchError):
    """The host's robots.txt could not be fetched, so no request may be sent to the host."""


def result_of(reason: Reason | None) -> Result:
    return "ok" if reason in (None, "truncated") else _RESULT_OF.get(reason, "broken")


def failure_reason(status: int, has_header: Callable[[bytes], bool]) -> Reason | None:
    """Return why a response is not the requested page, or None if it is."""
    if status == 200:
        return None
    if status in _BLOCKED_STATUSES:
        return "blocked"
    if status in _CHALLENGE_STATUSES and is_challenge(has_header):
        return "blocked"
    if status == 429:
        return "rate-limited"
    return "http-error" if status >= 400 else None


def may_be_barrier(status: int) -> bool:
    """Whether only its body can tell if a response with this error status is a bot wall."""
    return status >= 400 and status not in _MISSING_STATUSES and status not in _BLOCKED_STATUSES


def is_challenge(has_header: Callable[[bytes], bool]) -> bool:
    """Whether a header marks the response as a bot filter's challenge."""
    return any(map(has_header, _CHALLENGE_HEADERS))


def is_from_cache(header: Callable[[bytes], str]) -> bool:
    """Whether a response came from a proxy's or a CDN's cache.

    RFC 9111 requires `Age`. nginx omits it, but is often set up to add an `X-Cache` header.
    """
    cache_status = f"{header(b'X-Cache')} {header(b'X-Cache-Status')}".upper()
    return header(b"Age") not in ("", "0") or "HIT" in cache_status or "STALE" in cache_status


def is_transient_status(status: int) -> bool:
    """Whether a status is transient, so that a retry is worthwhile."""
    return status in (408, 429) or (500 <= status < 600 and status not in (501, 505))


def retry_after(header: str) -> float | None:
    """Return the seconds that a `Retry-After` header asks for, as a number or as a date."""
    header = header.strip()
    try:
        if header.replace(".", "", 1).isdecimal():
            return min(float(header), 1e9)
        date = parsedate_to_datetime(header)
        return max(0, date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time())
    except ValueError, OverflowError:
        return None
