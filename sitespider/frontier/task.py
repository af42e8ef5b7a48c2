"""A claimed task, from its host's queue to its result."""

import math
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from sitespider.ipc.results import FetchResult
from sitespider.policy.tokens import redact
from sitespider.store.queue import Claim
lazy from sitespider.frontier.host import Host


class Phase(Enum):
    """Where a task is. Only `Frontier` moves it on."""

    QUEUED = auto()  # In its host's queue.
    DOWNLOADING = auto()  # It holds one of the host's connections.
    DOWNLOADED = auto()  # Downloader middlewares have its response, or its error.
    SCRAPING = auto()  # The spider and the pipelines have its result.
    DONE = auto()  # The committer has its result.


# A retry goes back to the queue.
_MAY_FOLLOW = {
    Phase.QUEUED: (Phase.DOWNLOADING,),
    Phase.DOWNLOADING: (Phase.DOWNLOADED,),
    Phase.DOWNLOADED: (Phase.QUEUED, Phase.SCRAPING),
    Phase.SCRAPING: (Phase.DONE,),
    Phase.DONE: (),
}


@dataclass(slots=True, eq=False)
class Task:
    """A claim, with the state of fetching it. A request carries it in `meta`."""

    claim: Claim
    host: Host
    phase: Phase = Phase.QUEUED

    # When the latest attempt began, and when the latest failure came.
    started_at: float = 0
    failed_at: float = -math.inf
    # Failed attempts that count towards the retry limit. Reset when an outage ends.
    failures: int = 0
    is_on_last_try: bool = False
    # Seconds that the latest retry waited.
    backoff: float = 0

    # The Scrapy request to send next, once a retry or a middleware has made one.
    next_request: Any = None
    # The Scrapy request as a subclass made it, if one did.
    user_request: Any = None
    # The headers of the request that was sent, once it is being scraped.
    sent_headers: Any = None
    # Whether a subclass's callbacks get the response, and so may yield items.
    calls_user: bool = False
    # The bytes of its response that count against the frontier's budget.
    held_bytes: int = 0
    # Set while it is being scraped.
    result: FetchResult | None = None

    def __str__(self) -> str:
        url = redact(self.claim.url)
        return url if self.claim.kind == "row" else f"{url} ({self.claim.kind})"

    @property
    def is_probe(self) -> bool:
        """Whether the frontier made it to check the host. Nothing is stored of a probe."""
        return self.claim.kind == "probe"

    @property
    def awaits_response(self) -> bool:
        return self.phase in (Phase.DOWNLOADING, Phase.DOWNLOADED)

    def move_to(self, phase: Phase) -> None:
        assert phase in _MAY_FOLLOW[self.phase], f"{self} cannot go from {self.phase} to {phase}"
        self.phase = phase
