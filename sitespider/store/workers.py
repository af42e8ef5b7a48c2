"""The processes that work on a crawl, and what each of them holds."""

import json
import secrets
import socket
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

lazy import psutil

from sitespider.store.database import Batch, Database

# A worker that has been silent for this many seconds has lost its tasks and its connections.
HEARTBEAT_TIMEOUT = 10


@dataclass(frozen=True)
class Worker:
    """A row of `workers`. `seen_at` is the time of its last heartbeat."""

    id: int
    machine: str
    pid: int
    started_at: float
    seen_at: float
    rate: float
    fetching: list[str]

    def is_alive(self, now: float) -> bool:
        return now - self.seen_at <= HEARTBEAT_TIMEOUT and not self.has_ended()

    def has_ended(self) -> bool:
        """Whether its process is known to be gone."""
        return self.machine == this_machine() and not _is_running(self.pid)


@cache
def this_machine() -> str:
    """Give a name within which process ids mean the same. Containers can share a host name."""
    with suppress(OSError):
        return f"{socket.gethostname()}/{Path('/proc/self/ns/pid').stat().st_ino}"
    return socket.gethostname()


def _is_running(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return True


class WorkerStore:
    """The SQL for `workers`, and for their `leases` of connections."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def all(self) -> list[Worker]:
        rows = self._db.fetch("id, machine, pid, started_at, seen_at, rate, fetching", "workers")
        return [Worker(*row[:6], fetching=json.loads(row[6])) for row in rows]  # type: ignore[misc]

    def join(self, pid: int, now: float) -> int:
        worker = secrets.randbits(48)
        self._db.run(
            "INSERT INTO workers (id, machine, pid, started_at, seen_at) VALUES (?, ?, ?, ?, ?)",
            *(worker, this_machine(), pid, now, now),
        )
        return worker

    def beat(self, worker: int, now: float, rate: float, fetching: Sequence[str]) -> None:
        self._db.run(
            "UPDATE workers SET seen_at = ?, rate = ?, fetching = ? WHERE id = ?",
            *(now, rate, json.dumps(fetching), worker),
        )

    def seen_at(self, worker: int) -> float | None:
        seen_at: float | None = self._db.value("SELECT seen_at FROM workers WHERE id = ?", worker)
        return seen_at

    def remove(self, worker: int) -> None:
        """Release a worker's claims and leases, and delete its row."""
        self._db.run("UPDATE tasks SET worker = NULL WHERE worker = ?", worker)
        self._db.run("DELETE FROM leases WHERE worker = ?", worker)
        self._db.run("DELETE FROM workers WHERE id = ?", worker)

    def slots_of_others(self, worker: int) -> dict[str, int]:
        source = (
            "(SELECT origin, sum(slots) AS n FROM leases WHERE worker != ? GROUP BY origin) AS l"
        )
        return {origin: int(slots) for origin, slots in self._db.fetch("origin, n", source, worker)}

    def save_leases(self, worker: int, slots: Mapping[str, int]) -> None:
        self._db.run("DELETE FROM leases WHERE worker = ?", worker)
        rows = [(worker, origin, count) for origin, count in slots.items()]
        batch = Batch("worker int, origin text, slots int", rows)
        self._db.run("INSERT INTO leases SELECT * FROM batch", batch=batch)
