"""What to tell the user while the site keeps the crawl waiting, and when to stop waiting."""

from collections.abc import Iterable

from sitespider import limits
from sitespider.errors import CrawlError
from sitespider.frontier.host import Host
from sitespider.text import format_duration

# In seconds.
_MIN_WAIT_SHOWN = 3


def describe_wait(hosts: Iterable[Host], now: float) -> str:
    """Name the host of the site that the crawl is waiting for, as the end of a progress line."""
    for host in (each for each in hosts if each.is_site and each.held):
        if host.health.down_since is not None:
            return f"; waiting for {host.origin}, which is down ({host.health.last_failure})"
        if (wait := host.throttle.ready_at - now) > _MIN_WAIT_SHOWN:
            return f"; waiting {format_duration(wait)} for {host.origin}"
    return ""


def outage_error(hosts: Iterable[Host], now: float, outage_wait: float) -> CrawlError | None:
    """Return an error once every host with work left has stayed down, or asks for a long wait."""
    cause = None
    for host in (each for each in hosts if each.held):
        down_since, wait = host.health.down_since, host.throttle.ready_at - now
        if down_since is not None and now - down_since > outage_wait:
            down_for = format_duration(now - down_since)
            cause = f"{host.origin} has been down for {down_for} ({host.health.last_failure})"
        elif host.is_site and wait > limits.SITE_WAIT:
            asked = format_duration(wait)
            cause = f"{host.origin} asks us to wait {asked}, by Retry-After or robots.txt"
        else:
            return None
    return CrawlError(f"{cause}: resume the crawl later.") if cause else None
