"""One host's claimed tasks, in order, with exponential backoff for those that have failed."""

import heapq
import math
from collections import deque
from collections.abc import Callable, Iterable
from itertools import count

from sitespider.frontier.task import Task

_FIRST_BACKOFF = 0.5
_MAX_BACKOFF = 4


class HostQueue:
    """A task is held from `add` until `task_done` or `drop`, also while it is in flight."""

    def __init__(self) -> None:
        # Whether the database may hold more tasks for the host.
        self.has_more = False
        # With no more than this many tasks prefetched, it is time to claim more.
        self.low_water_mark = 0
        self._prefetched: deque[Task] = deque()
        # A heap, by the time at which each backoff ends.
        self._retries: list[tuple[float, int, Task]] = []
        self._sequence = count()
        self._in_flight = 0

    @property
    def held(self) -> int:
        return len(self._prefetched) + len(self._retries) + self._in_flight

    @property
    def prefetched(self) -> int:
        """How many tasks could be sent at once."""
        return len(self._prefetched)

    @property
    def is_low(self) -> bool:
        return len(self._prefetched) <= self.low_water_mark

    @property
    def next_retry(self) -> Task | None:
        return self._retries[0][2] if self._retries else None

    @property
    def next_retry_at(self) -> float:
        return self._retries[0][0] if self._retries else math.inf

    def add(self, tasks: Iterable[Task]) -> None:
        self._prefetched.extend(tasks)
        if any(task.claim.priority for task in self._prefetched):
            self._prefetched = deque(sorted(self._prefetched, key=lambda t: -t.claim.priority))

    def pop(self, now: float) -> Task:
        """Take a retry whose backoff has ended, or else the next task, or else the next retry."""
        self._in_flight += 1
        if self._prefetched and now < self.next_retry_at:
            return self._prefetched.popleft()
        return heapq.heappop(self._retries)[2]

    def put_back(self, task: Task) -> None:
        """Return a task: after a backoff if its latest attempt failed, and otherwise in front."""
        self._in_flight -= 1
        if task.failed_at >= task.started_at:
            task.backoff = min(2 * task.backoff or _FIRST_BACKOFF, _MAX_BACKOFF)
            entry = task.failed_at + task.backoff, next(self._sequence), task
            heapq.heappush(self._retries, entry)
        else:
            self._prefetched.appendleft(task)

    def task_done(self) -> None:
        self._in_flight -= 1

    def drop(self, is_dropped: Callable[[Task], bool]) -> None:
        """Remove matching tasks, except those in flight."""
        self._prefetched = deque(task for task in self._prefetched if not is_dropped(task))
        self._retries = sorted(entry for entry in self._retries if not is_dropped(entry[2]))

    def is_retrying(self, url: str) -> bool:
        return any(task.claim.url == url for _, _, task in self._retries)

    def reset_failures(self) -> None:
        """Give each waiting retry all of its attempts again."""
        for _, _, task in self._retries:
            task.failures, task.is_on_last_try = 0, False
