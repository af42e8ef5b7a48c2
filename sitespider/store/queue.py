"""The queue of what is left to fetch, and what is known of each host."""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple

from sitespider.policy.admission import Role
from sitespider.policy.urls import origin_of
from sitespider.store.database import Batch, Database, id_batch
from sitespider.store.previous import PreviousResponse

TaskKind = Literal["row", "sitemap", "robots", "request", "probe"]

_MAX_PRIORITY = 2**31 - 1


class Claim(NamedTuple):
    """A task that one worker has taken. For a sitemap, `depth` counts the indexes above it."""

    id: int
    url: str
    kind: TaskKind
    rank: int = 0
    depth: int | None = None
    role: int | None = None
    internal: bool = False
    found_on: str | None = None
    # A subclass's request, as JSON.
    request: str | None = None
    priority: int = 0
    previous: PreviousResponse | None = None


class AuxRequest(NamedTuple):
    """A request with no row. One whose fingerprint has been seen is dropped."""

    fingerprint: str | None
    kind: TaskKind
    url: str
    depth: int | None = 0
    request: str | None = None
    priority: int = 0


class StoredHost(NamedTuple):
    """What all workers, and later runs, know of a host."""

    # When it may be sent its next request.
    ready_at: float = 0
    # Its first page that worked, which health checks ask for.
    probe_url: str | None = None
    # Its first page that set a cookie, which each later process asks for.
    cookie_url: str | None = None
    # A page that offered to log out, and so shows whether the session holds.
    session_url: str | None = None
    robots_at: float | None = None


class HostTasks(NamedTuple):
    """Names a host's tasks that count towards max_pages, or those that do not."""

    counted: int
    origin: str


class QueueStore:
    """The SQL for `tasks`, `aux_requests` and `hosts`."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def put(self, tasks: Sequence[tuple[int, int, str, int]]) -> None:
        """Add or re-rank tasks: (id, counted, origin, rank)."""
        self._db.run(
            "INSERT INTO tasks (id, counted, origin, rank) SELECT * FROM batch WHERE true"
            " ON CONFLICT (id) DO UPDATE SET counted = excluded.counted, rank = excluded.rank",
            batch=Batch("id int, counted int, origin text, rank int", tasks),
        )

    def remove(self, ids: Sequence[int]) -> None:
        self._db.run("DELETE FROM tasks WHERE id IN (SELECT id FROM batch)", batch=id_batch(ids))

    def add_aux_requests(self, requests: Sequence[AuxRequest]) -> None:
        if not requests:
            return
        last = self._db.value("SELECT max(id) FROM aux_requests") or 0
        columns = "fingerprint text, kind text, url text, depth int, request text"
        self._db.run(
            "INSERT INTO aux_requests (fingerprint, kind, url, depth, request)"
            " SELECT * FROM batch WHERE true ON CONFLICT DO NOTHING",
            batch=Batch(columns, [each[:5] for each in requests]),
        )
        added = self._db.fetch("id, url, depth, request", "aux_requests WHERE id > ?", last)
        self.put([(-aux_id, 0, origin_of(url), depth or 0) for aux_id, url, depth, _ in added])
        priorities = {each.request: each.priority for each in requests if each.priority}
        self.prioritise({-row[0]: priorities[row[3]] for row in added if row[3] in priorities})

    def prioritise(self, priorities: Mapping[int, int]) -> None:
        """Give tasks the priority of a subclass's request, by their ids."""
        if priorities:
            rows = [
                (task, max(-_MAX_PRIORITY, min(p, _MAX_PRIORITY))) for task, p in priorities.items()
            ]
            self._db.run(
                "UPDATE tasks SET priority = batch.priority FROM batch WHERE tasks.id = batch.id",
                batch=Batch("id int, priority int", rows),
            )

    def claimed_by(self, worker: int) -> set[int]:
        return {task for (task,) in self._db.fetch("id", "tasks WHERE worker = ?", worker)}

    def holders(self, ids: Collection[int]) -> dict[int, int | None]:
        """Give the worker that holds each of these tasks, for those that still exist."""
        source = "batch CROSS JOIN tasks t WHERE t.id = batch.id"
        rows = self._db.fetch("t.id, t.worker", source, batch=id_batch(list(ids)))
        return {row[0]: row[1] for row in rows}

    def start_origin(self) -> str | None:
        """Give the host of the start URL's next hop, if one is still to be fetched."""
        sql = "SELECT t.origin FROM tasks t JOIN url_rows r ON r.id = t.id WHERE r.role = ? LIMIT 1"
        origin: str | None = self._db.value(sql, Role.START)
        return origin

    def counted_claims(self) -> int:
        sql = "SELECT count(*) FROM tasks WHERE worker IS NOT NULL AND counted = 1"
        return int(self._db.value(sql))

    def unclaimed(self, *, counted: bool, limit: int) -> list[HostTasks]:
        """Find hosts with unclaimed tasks, with one index look-up for each."""
        first = "SELECT min(origin) FROM tasks WHERE worker IS NULL AND counted = ?"
        rows = self._db.fetch(
            "origin",
            f"""(WITH RECURSIVE found (origin) AS (
                    {first}
                    UNION ALL
                    SELECT ({first} AND origin > found.origin) FROM found WHERE origin IS NOT NULL)
                SELECT origin FROM found WHERE origin IS NOT NULL LIMIT ?) AS found""",
            *(int(counted), int(counted), limit),
        )
        return [HostTasks(int(counted), origin) for (origin,) in rows]

    def peek(self, group: HostTasks, limit: int) -> list[Claim]:
        """Read the group's next unclaimed tasks: by priority, and then the shallowest first."""
        rows = self._db.fetch(
            "t.id, coalesce(r.url, e.url), coalesce(e.kind, 'row'), t.rank,"
            " coalesce(r.depth, e.depth), r.role,"
            # Wherever the start URL leads will be the site.
            f" t.counted = 1 OR r.role = {Role.START}, f.url, coalesce(r.request, e.request),"
            " t.priority",
            """(SELECT id, rank, counted, priority FROM tasks
                WHERE worker IS NULL AND counted = ? AND origin = ?
                ORDER BY priority DESC, rank, id LIMIT ?) AS t
            LEFT JOIN url_rows r ON r.id = t.id
            LEFT JOIN aux_requests e ON e.id = -t.id
            LEFT JOIN url_rows f ON f.id = r.found_on""",
            *group,
            limit,
        )
        return sorted((Claim(*row) for row in rows), key=lambda c: (-c.priority, c.rank, abs(c.id)))

    def assign(self, ids: Sequence[int], worker: int) -> None:
        sql = "UPDATE tasks SET worker = ? WHERE id IN (SELECT id FROM batch)"
        self._db.run(sql, worker, batch=id_batch(ids))

    def host(self, origin: str) -> StoredHost:
        return self.hosts([origin]).get(origin, StoredHost())

    def hosts(self, origins: Collection[str]) -> dict[str, StoredHost]:
        rows = self._db.fetch(
            "h.origin, h.ready_at, h.probe_url, h.cookie_url, h.session_url, h.robots_at",
            "batch CROSS JOIN hosts h WHERE h.origin = batch.origin",
            batch=Batch("origin text", [(origin,) for origin in origins]),
        )
        return {origin: StoredHost(*rest) for origin, *rest in rows}

    def robots(self, origin: str) -> str | None:
        text: str | None = self._db.value("SELECT robots FROM hosts WHERE origin = ?", origin)
        return text

    def hosts_with_pages(self) -> list[str]:
        return [
            origin for (origin,) in self._db.fetch("origin", "hosts WHERE probe_url IS NOT NULL")
        ]

    def save_host(self, origin: str, **columns: object) -> None:
        self._db.run(
            f"INSERT INTO hosts (origin, {', '.join(columns)}) VALUES (?{', ?' * len(columns)})"
            " ON CONFLICT (origin) DO UPDATE"
            f" SET {', '.join(f'{name} = excluded.{name}' for name in columns)}",
            origin,
            *columns.values(),
        )

    def clear_waits(self) -> None:
        self._db.run("UPDATE hosts SET ready_at = 0")

    def clear_robots_and_sitemaps(self) -> None:
        """Let both be fetched again."""
        done = "kind != 'request' AND -id NOT IN (SELECT id FROM tasks WHERE id < 0)"
        self._db.run(f"DELETE FROM aux_requests WHERE {done}")
        self._db.run("UPDATE hosts SET robots = NULL, robots_at = NULL")
