"""What the frontier sends to be committed, and what the writer answers.

These classes have no slots, which would make them slower to pickle.
"""

import pickle
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from sitespider.ipc.results import FetchResult, UserRequest
from sitespider.store.crawl import Counts, CrawlInfo
from sitespider.store.queue import Claim, StoredHost


@dataclass(frozen=True, repr=False)
class WriterConfig:
    """What the writer process opens. A location may hold a password."""

    location: str
    name: str
    # The location of the crawl that the option `since` names.
    since: str | None
    # The crawler's name in robots.txt.
    agent: str
    # The id of the crawl's own process.
    pid: int


@dataclass(frozen=True)
class HostReport:
    """The state of one host in this worker, at the time of a commit."""

    # Tasks that are claimed and not finished.
    held: int
    # Connections that this worker may still be using.
    slots: int
    # Seconds until the host may be sent its next request.
    wait: float
    # A robots.txt that has been fetched since the last report.
    new_robots: str | None = None
    # The URL to which the host has proved to redirect all others while it is down.
    maintenance_url: str | None = None


@dataclass
class CommitBatch:
    """What is to be written, in one transaction unless it is large, and this worker's state."""

    # Each result is pickled as it is added, while it is still in the processor's cache.
    pickled_results: deque[bytes] = field(default_factory=deque)
    # A subclass's output that belongs to no response, such as that of `start()`.
    requests: list[UserRequest] = field(default_factory=list)
    items: list[str] = field(default_factory=list)
    # Ids of rows whose stored response has proved to be a login page or a ban.
    refetch: list[int] = field(default_factory=list)

    hosts: dict[str, HostReport] = field(default_factory=dict)
    # For `status`: some of the URLs in flight, and results a second.
    fetching: list[str] = field(default_factory=list)
    rate: float = 0
    private_site: bool | None = None
    # Whether a user's code is about to log in.
    begins_session: bool = False
    wants_claims: bool = True

    def add(self, result: FetchResult) -> int:
        """Add a result, and return its size in bytes."""
        pickled = pickle.dumps(result, pickle.HIGHEST_PROTOCOL)
        self.pickled_results.append(pickled)
        return len(pickled)

    def pop_results(self) -> Iterator[FetchResult]:
        """Yield the results in order, and free each one's pickle."""
        while self.pickled_results:
            yield pickle.loads(self.pickled_results.popleft())


@dataclass
class HostLease:
    """This worker's share of a host: connections, newly claimed tasks, and what is stored of it."""

    slots: int = 0
    claims: list[Claim] = field(default_factory=list)
    # Whether the database may hold more tasks for the host.
    has_more: bool = False
    # Seconds until the host may be sent its next request.
    wait: float = 0
    stored: StoredHost = field(default_factory=StoredHost)
    # The stored robots.txt, if this worker does not have it yet, and its age in seconds.
    robots: str | None = None
    robots_age: float = 0


@dataclass
class CommitResult:
    """The state of the crawl after a commit, and this worker's leases."""

    info: CrawlInfo
    counts: Counts
    leases: dict[str, HostLease]
    # No task is left for any worker, or none that max_pages allows.
    is_done: bool
    workers: int
    # This worker was taken for dead, so its earlier claims have been released.
    lost_claims: bool
    # Ids of claimed tasks that are no longer to be fetched.
    withdrawn: set[int]
