"""Batching results into commits, one commit at a time."""

import asyncio
import logging
import math
from collections import deque
from collections.abc import Callable

from sitespider import limits
from sitespider.errors import CrawlError
from sitespider.frontier.budget import ByteBudget
from sitespider.frontier.writer_client import WriterClient
from sitespider.ipc.messages import CommitBatch, CommitResult
from sitespider.ipc.results import FetchResult
from sitespider.store.workers import HEARTBEAT_TIMEOUT
from sitespider.text import counted

logger = logging.getLogger(__name__)

# In seconds. A commit is also the worker's heartbeat, so there is one even with nothing to write.
_COMMIT_INTERVAL = 0.25
_POLL_INTERVAL = 0.03
_RATE_WINDOW = 5
# A batch of either size is committed at once.
_BATCH_RESULTS = 64
_BATCH_BYTES = 4 * limits.MiB
# With more results than this uncommitted, the writer is behind.
_BACKLOG_RESULTS = 200
# Larger pages are left to the writer, so that only one process ever holds a huge tree.
_MAX_PARSED_SIZE = 2 * limits.MiB


class Committer:
    """Collects `batch` while the writer commits the one before.

    `before_commit` adds the worker's state to a batch, and `after_commit` gets the answer.
    """

    def __init__(
        self,
        writer: WriterClient,
        budget: ByteBudget,
        clock: Callable[[], float],
        *,
        before_commit: Callable[[CommitBatch], None],
        after_commit: Callable[[CommitResult], None],
        on_error: Callable[[CrawlError], None],
    ) -> None:
        self.batch = CommitBatch()
        # Results a second, lately.
        self.rate = 0.0
        self.is_closing = False
        # Whether to commit often even with nothing to write, in order to claim tasks.
        self.is_polling = False
        self._writer = writer
        self._budget = budget
        self._clock = clock
        self._before_commit = before_commit
        self._after_commit = after_commit
        self._on_error = on_error
        self._added = self._committed = self._uncommitted_bytes = 0
        self._history: deque[tuple[float, int]] = deque()
        self._heartbeat_fresh_until = math.inf
        self._is_due = asyncio.Event()
        self._loop_task: asyncio.Task[None] | None = None

    @property
    def has_started(self) -> bool:
        return self._loop_task is not None

    def start(self) -> None:
        """Begin committing. Later calls do nothing."""
        if self._loop_task is None and not self.is_closing:
            self._loop_task = asyncio.create_task(self._run())

    async def close(self) -> None:
        """Commit what is left, and claim nothing more."""
        self.is_closing = True
        self.commit_soon()
        if self._loop_task:
            await self._loop_task

    def is_heartbeat_fresh(self, now: float) -> bool:
        """Whether the last heartbeat is recent. If not, others may have taken our connections."""
        return now < self._heartbeat_fresh_until

    def add(self, result: FetchResult) -> None:
        # Taking work from a writer that is behind keeps two cores busy, whatever pages weigh.
        is_behind = self._writer.is_busy and (
            self._added - self._committed > _BACKLOG_RESULTS
            or self._uncommitted_bytes > _BATCH_BYTES
        )
        if is_behind and (result.row.size or 0) <= _MAX_PARSED_SIZE:
            result.parse()
        size = self.batch.add(result)
        self._budget.add(size)
        self._uncommitted_bytes += size
        self._added += 1
        is_large = len(self.batch.pickled_results) >= _BATCH_RESULTS
        if is_large or self._uncommitted_bytes > _BATCH_BYTES:
            self.commit_soon()

    def commit_soon(self) -> None:
        """Commit as soon as the writer is free."""
        self._is_due.set()

    async def _run(self) -> None:
        try:
            await self._writer.open()
            while True:
                is_last = self.is_closing
                await self._commit()
                if is_last:
                    return
                interval = _POLL_INTERVAL if self.is_polling else _COMMIT_INTERVAL
                timer = asyncio.get_running_loop().call_later(interval, self.commit_soon)
                await self._is_due.wait()
                timer.cancel()
        except CrawlError as error:
            self._on_error(error)
        except Exception as error:
            logger.exception("A commit failed")
            self._on_error(
                CrawlError(f"Cannot write the database ({error!r}): please report this.")
            )
        finally:
            self._budget.close()

    async def _commit(self) -> None:
        self._is_due.clear()
        began, size = self._clock(), self._uncommitted_bytes
        batch, self.batch = self.batch, CommitBatch()
        batch.rate = self.rate = self._measure_rate(began)
        batch.wants_claims = not self.is_closing
        self._before_commit(batch)
        results = len(batch.pickled_results)
        answer = await self._writer.commit(batch)
        self._uncommitted_bytes -= size
        self._budget.remove(size)
        if not self._uncommitted_bytes:
            self._budget.admit_one()
        self._committed += results
        # The margin lets requests in flight end before another worker takes their connections.
        self._heartbeat_fresh_until = began + 0.8 * HEARTBEAT_TIMEOUT
        claims = sum(len(lease.claims) for lease in answer.leases.values())
        if results or claims:
            logger.debug(
                "Committed %s and claimed %s in %.0f ms",
                counted(results, "result"),
                counted(claims, "task"),
                1000 * (self._clock() - began),
            )
        self._after_commit(answer)

    def _measure_rate(self, now: float) -> float:
        self._history.append((now, self._added))
        while now - self._history[0][0] > _RATE_WINDOW:
            self._history.popleft()
        then, added_then = self._history[0]
        return (self._added - added_then) / max(now - then, 0.001)
