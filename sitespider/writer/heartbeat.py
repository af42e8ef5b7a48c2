"""This worker's heartbeat, and the release of claims whose worker has died."""

import logging

from sitespider.ipc.messages import CommitBatch
from sitespider.store.crawl import Crawl
from sitespider.store.workers import HEARTBEAT_TIMEOUT, WorkerStore

logger = logging.getLogger(__name__)

# Seconds. After a gap this long in our own heartbeats, the database may have blocked others too.
_GAP = 2
# They then get this long to write one, before their silence counts against them.
_GRACE = 3


class Heartbeat:
    """Keeps this worker's row in `workers`. `pid` is the crawl's process."""

    def __init__(self, crawl: Crawl, pid: int) -> None:
        # It changes if another worker takes this one for dead, and releases its claims.
        self.worker_id: int | None = None
        self._crawl = crawl
        self._workers = WorkerStore(crawl.db)
        self._pid = pid
        self._beat_at = self._steady_since = 0.0

    def beat(self, batch: CommitBatch, now: float, updated_at: float) -> int:
        """Write the heartbeat, and add the time since `updated_at` to the crawl's elapsed time.

        Returns the number of live workers.
        """
        if now - self._beat_at > _GAP:
            self._steady_since = now
        self._beat_at = now
        alive = self._release_dead_workers(now)

        gap = now - updated_at
        was_running = alive and (self.worker_id is not None or gap < HEARTBEAT_TIMEOUT)
        self._crawl.db.run(
            "UPDATE crawl SET updated_at = ?, elapsed = elapsed + ?",
            *(now, max(gap, 0.0) if was_running else 0.0),
        )
        if self.worker_id not in alive:
            self.worker_id = self._workers.join(self._pid, now)
            alive.add(self.worker_id)
        self._workers.beat(self.worker_id, now, batch.rate, batch.fetching)
        return len(alive)

    def was_committed(self) -> bool:
        """Whether the transaction that held the latest heartbeat was committed."""
        seen_at = None if self.worker_id is None else self._workers.seen_at(self.worker_id)
        return seen_at is not None and abs(seen_at - self._beat_at) < 1e-5

    def leave(self) -> None:
        if self.worker_id is not None:
            self._workers.remove(self.worker_id)

    def _release_dead_workers(self, now: float) -> set[int]:
        """Return the ids of the rest."""
        silence_counts = now - self._steady_since > _GRACE
        alive = set()
        for worker in self._workers.all():
            if worker.id == self.worker_id or (
                worker.is_alive(now) if silence_counts else not worker.has_ended()
            ):
                alive.add(worker.id)
            else:
                logger.debug("Releasing the claims of dead process %d", worker.pid)
                self._workers.remove(worker.id)
        return alive
