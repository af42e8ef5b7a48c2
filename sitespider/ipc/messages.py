"""What the event loop and the writer send each other, and how."""

import pickle
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO, Any

from sitespider.items import UrlRow
from sitespider.parse.page import Page
from sitespider.parse.sitemap import Sitemap
from sitespider.store.crawl import Counts, CrawlInfo
from sitespider.store.queue import Claim


@dataclass(frozen=True, slots=True)
class UserRequest:
    """A request that a subclass made. `stored` is None where it asks for no more than its URL."""

    url: str
    stored: str | None
    fingerprint: str
    is_get: bool
    is_repeat: bool
    # Whether scope and patterns do not apply to it.
    by_name: bool


@dataclass(slots=True)
class FetchResult:
    """All that came of one task. It is committed whole or not at all."""

    claim: Claim
    row: UrlRow
    note: str | None = None
    # Whether a redirect has a `#fragment` of its own.
    names_fragment: bool = False
    sets_cookie: bool = False
    page: Page | None = None
    # Until there is a `page`: the URL that answered, its HTML, and whether that is all of it.
    unparsed: tuple[str, bytes, bool] | None = None
    # Which of the page's links the rules follow. None means all.
    followed: set[str] | None = None
    # The body of a URL of the site, until it is replaced by the next two.
    body: bytes | None = None
    packed_body: bytes | None = None
    digest: str | None = None
    headers: str = ""
    content_type: str = ""
    validator: str | None = None
    # The server says that it is as `claim.before` has it. The writer then copies the rest.
    is_unchanged: bool = False
    earlier_link_ids: Sequence[int] = ()
    sitemap: Sitemap | None = None
    requests: list[UserRequest] = field(default_factory=list)
    items: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class HostReport:
    held: int
    slots: int
    wait: float
    new_robots: str | None
    # The URL to which it redirects every other while it is down.
    stand_in: str | None
    # Rows that were given a barrier in place of their page.
    misled: list[int]


@dataclass(slots=True)
class CommitBatch:
    # Each is pickled as it ends, while it is still in the processor's cache.
    packed_visits: list[bytes] = field(default_factory=list)
    # Those that no page is behind, such as the ones from `start()`.
    requests: list[UserRequest] = field(default_factory=list)
    items: list[str] = field(default_factory=list)
    hosts: dict[str, HostReport] = field(default_factory=dict)
    fetching: list[str] = field(default_factory=list)
    rate: float = 0
    private_site: bool | None = None
    wants_claims: bool = True

    def add(self, visit: FetchResult) -> int:
        """Returns how many bytes it takes."""
        self.packed_visits.append(packed := pickle.dumps(visit, pickle.HIGHEST_PROTOCOL))
        return len(packed)

    def visits(self) -> Iterator[FetchResult]:
        return map(pickle.loads, self.packed_visits)


@dataclass(slots=True)
class HostLease:
    """This worker's share of a host: connections, tasks, and what others have learnt of it."""

    slots: int
    claims: list[Claim] = field(default_factory=list)
    has_more: bool = False
    wait: float = 0
    probe_url: str | None = None
    cookie_url: str | None = None
    session_url: str | None = None
    robots: str | None = None
    robots_age: float = 0


@dataclass(slots=True)
class CommitResult:
    info: CrawlInfo
    counts: Counts
    grants: dict[str, HostLease]
    # Nothing is left for any worker, or nothing that max_pages allows.
    done: bool
    workers: int
    # This worker was taken for dead, and holds nothing that it held before.
    lost_claims: bool
    # Tasks that are not to be fetched after all.
    withdrawn: set[int]
    notices: list[str]


def send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def received(pipe: IO[bytes]) -> Iterator[Any]:
    """What the other end of our own pipe sends, until it ends, even in mid-message."""
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            yield pickle.load(pipe)
