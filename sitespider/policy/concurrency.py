"""How many connections a host gets, and how many of its tasks a worker claims ahead."""

from sitespider.policy.admission import Policy

_OUTSIDE_CONNECTIONS = 2


def connection_limit(policy: Policy, origin: str) -> int:
    """The most connections to a host, over all workers."""
    concurrency = policy.options.concurrency
    return concurrency if policy.site.owns(origin) else min(concurrency, _OUTSIDE_CONNECTIONS)


def prefetch_limit(slots: int, is_site: bool) -> int:
    """How many of a host's tasks to hold in memory, so that no connection waits for a commit."""
    return max(min(48 * slots, 384), 3 * slots) if is_site else 8 * slots
