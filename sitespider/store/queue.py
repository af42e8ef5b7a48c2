"""The queue of what is left to fetch, and what is known of each host."""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from sitespider.policy.admission import Role
from sitespider.policy.urls import origin_of
from sitespider.store.database import Batch, Database, id_batch
from sitespider.store.previous import PreviousResponse

TaskKind = Literal["row", "sitemap", "robots", "request", "probe"]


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
    request: str | None = None
    before: PreviousResponse | None = None


class AuxRequest(NamedTuple):
    """A request with no row. One whose fingerprint has been seen is dropped."""

    fingerprint: str | None
    kind: TaskKind
    url: str
    depth: int | None = 0
    request: str | None = None


class StoredHost(NamedTuple):
    ready_at: float = 0
    probe_url: str | None = None
    cookie_url: str | None = None
    session_url: str | None = None
    robots_at: float | None = None


# Whether its tasks count towards max_pages, and their host.
Lane = tuple[int, str]


class QueueStore:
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

    def add_aux_requests(self, errands: Sequence[AuxRequest]) -> None:
        if not errands:
            return
        last = self._db.value("SELECT max(id) FROM aux_requests") or 0
        self._db.run(
            "INSERT INTO aux_requests (fingerprint, kind, url, depth, request)"
            " SELECT * FROM batch WHERE true ON CONFLICT DO NOTHING",
            batch=Batch("fingerprint text, kind text, url text, depth int, request text", errands),
        )
        added = self._db.fetch("id, url, depth", "aux_requests WHERE id > ?", last)
        self.put([(-errand, 0, origin_of(url), depth or 0) for errand, url, depth in added])

    def holders(self, ids: Collection[int]) -> dict[int, int | None]:
        """The worker that holds each of these tasks, for those that still exist."""
        source = "batch CROSS JOIN tasks t WHERE t.id = batch.id"
        rows = self._db.fetch("t.id, t.worker", source, batch=id_batch(list(ids)))
        return {row[0]: row[1] for row in rows}

    def start_origin(self) -> str | None:
        """The host to which the start URL has led so far, while it has further to go."""
        sql = "SELECT t.origin FROM tasks t JOIN url_rows r ON r.id = t.id WHERE r.role = ? LIMIT 1"
        origin: str | None = self._db.value(sql, Role.START)
        return origin

    def counted_claims(self) -> int:
        sql = "SELECT count(*) FROM tasks WHERE worker IS NOT NULL AND counted = 1"
        return int(self._db.value(sql))

    def open_lanes(self, counted: int, most: int) -> list[Lane]:
        """Hosts with unclaimed tasks, found by hopping along the index instead of reading it."""
        first = "SELECT min(origin) FROM tasks WHERE worker IS NULL AND counted = ?"
        rows = self._db.fetch(
            "origin",
            f"""(WITH RECURSIVE lanes (origin) AS (
                    {first}
                    UNION ALL
                    SELECT ({first} AND origin > lanes.origin) FROM lanes WHERE origin IS NOT NULL)
                SELECT origin FROM lanes WHERE origin IS NOT NULL LIMIT ?) AS lanes""",
            *(counted, counted, most),
        )
        return [(counted, origin) for (origin,) in rows]

    def peek(self, lane: Lane, most: int) -> list[Claim]:
        rows = self._db.fetch(
            "t.id, coalesce(r.url, e.url), coalesce(e.kind, 'row'), t.rank,"
            " coalesce(r.depth, e.depth), r.role,"
            # Wherever the start URL leads will be the site.
            f" t.counted = 1 OR r.role = {Role.START}, f.url, coalesce(r.request, e.request)",
            """(SELECT id, rank, counted FROM tasks
                WHERE worker IS NULL AND counted = ? AND origin = ? ORDER BY rank, id LIMIT ?) AS t
            LEFT JOIN url_rows r ON r.id = t.id
            LEFT JOIN url_rows f ON f.id = r.found_on
            LEFT JOIN aux_requests e ON e.id = -t.id""",
            *lane,
            most,
        )
        return sorted((Claim(*row) for row in rows), key=lambda c: (c.rank, abs(c.id)))

    def assign(self, ids: Sequence[int], worker: int) -> None:
        sql = "UPDATE tasks SET worker = ? WHERE id IN (SELECT id FROM batch)"
        self._db.run(sql, worker, batch=id_batch(ids))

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

    def forget_waits(self) -> None:
        self._db.run("UPDATE hosts SET ready_at = 0")

    def forget_robots_and_sitemaps(self) -> None:
        done = "kind != 'request' AND -id NOT IN (SELECT id FROM tasks WHERE id < 0)"
        self._db.run(f"DELETE FROM aux_requests WHERE {done}")
        self._db.run("UPDATE hosts SET robots = NULL, robots_at = NULL")
