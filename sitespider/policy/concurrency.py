"""How many connections a host gets, and how many of its tasks a worker claims ahead."""

from sitespider.policy.admission import Policy

_MAX_EXTERNAL_CONNECTIONS = 2


def connection_limit(policy: Policy, origin: str) -> int:
    """Return the maximum number of connections to a host, summed over all workers."""
    concurrency = policy.options.concurrency
    return concurrency if policy.site.owns(origin) else min(concurrency, _MAX_EXTERNAL_CONNECTIONS)


def prefetch_limit(slots: int, is_site: bool) -> int:
    """Return how many of a host's tasks to claim ahead, so no connection waits for a commit."""
    return max(min(48 * slots, 384), 3 * slots) if is_site else 8 * slots
