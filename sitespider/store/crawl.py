"""One stored crawl: what it is of, how far it has got, and its rows."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from sitespider.items import FETCHED, ROW_FIELDS, UrlRow
from sitespider.options import DEFAULTS, OPTIONS, Options
from sitespider.store import schema
from sitespider.store.bodies import BodyDecompressor
from sitespider.store.database import Batch, Database

Source = Literal["url", "list", "folder"]


@dataclass(frozen=True)
class CrawlInfo:
    """The one row of the table `crawl`."""

    start_url: str
    site_url: str | None
    source: Source
    options_json: str
    secrets_json: str
    private_site: bool | None
    started_at: float
    updated_at: float
    elapsed: float
    pause_asked: bool
    problem: str | None
    has_session: bool
    start_noindex: bool
    start_nofollow: bool
    needs_guard: bool

    @property
    def home_url(self) -> str:
        """Where the start URL led, or the start URL itself until that is known."""
        return self.site_url or self.start_url

    @property
    def options(self) -> Options:
        """The stored options, less any that this version does not know."""
        stored = json.loads(self.options_json)
        return DEFAULTS.updated({name: stored[name] for name in stored if name in OPTIONS})

    @property
    def unknown_options(self) -> list[str]:
        """The names of stored options that this version does not know, secrets included."""
        names = [*json.loads(self.options_json), *json.loads(self.secrets_json)]
        return [name for name in names if name not in OPTIONS]

    def is_like(self, other: CrawlInfo) -> bool:
        """Whether both are crawls of one site."""
        if (self.source, self.options.folder) != (other.source, other.options.folder):
            return False
        ours = {self.start_url, self.home_url}
        return not ours.isdisjoint({other.start_url, other.site_url})

    @property
    def policy_inputs(self) -> tuple[str, bool, str | None]:
        """The values that can change, of those from which the policy is made."""
        return self.options_json, self.has_session, self.site_url

    @property
    def secrets(self) -> list[str]:
        """The names of the secret options that the crawl was given."""
        return [name for name in json.loads(self.secrets_json) if name in OPTIONS]


class Counts(Counter[tuple[bool, str, str]]):
    """Numbers of rows, by (internal, result, reason)."""

    def of(self, *results: str, reason: str | None = None, internal: bool | None = None) -> int:
        return sum(
            count
            for (is_internal, result, why), count in self.items()
            if result in results and reason in (None, why) and internal in (None, is_internal)
        )

    @property
    def fetched(self) -> int:
        return self.of(*FETCHED)

    @property
    def pages(self) -> int:
        """What `max_pages` counts."""
        return self.of(*FETCHED, internal=True)

    @property
    def pending(self) -> int:
        return self.of("pending")

    def goal(self, max_pages: int | None) -> int:
        """How many URLs will have been fetched at the end, if no more are found."""
        waiting = self.of("pending", internal=True)
        beyond = 0 if max_pages is None else max(0, waiting - max(0, max_pages - self.pages))
        return self.fetched + self.pending - beyond


class Crawl:
    """An open crawl: its info, counts, rows, bodies and items."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self.decompress = BodyDecompressor(db)

    def create(self, start_url: str, source: Source, options: Options) -> None:
        """Lay out an empty database. The caller holds a transaction."""
        schema.migrate(self.db)
        now = self.db.now()
        self.db.run(
            "INSERT INTO crawl (start_url, source, options, secrets, started_at, updated_at)"
            " VALUES (?, ?, ?, ?, ?, ?)",
            *(start_url, source, json.dumps(options.kept), json.dumps(options.secrets), now, now),
        )

    def info(self) -> CrawlInfo:
        row = self.db.row(
            "SELECT start_url, site_url, source, options, secrets, private_site, started_at,"
            " updated_at, elapsed, pause_asked, problem, has_session, start_noindex,"
            " start_nofollow, needs_guard FROM crawl"
        )
        assert row
        private_site = None if row[5] is None else bool(row[5])
        return CrawlInfo(*row[:5], private_site, *row[6:])  # type: ignore[call-arg]

    def update(self, **columns: object) -> None:
        values = [int(value) if isinstance(value, bool) else value for value in columns.values()]
        self.db.run(f"UPDATE crawl SET {', '.join(f'{name} = ?' for name in columns)}", *values)

    def counts(self) -> Counts:
        rows = self.db.fetch("internal, result, reason, count", "counts WHERE count > 0")
        return Counts({(bool(internal), result, why): n for internal, result, why, n in rows})

    def has_tasks(self, *, counted: bool | None = None) -> bool:
        """Whether any task is left. `counted` asks only of those under max_pages, or the rest."""
        if counted is None:
            return self.db.row("SELECT 1 FROM tasks LIMIT 1") is not None
        return any(
            self.db.row(f"SELECT 1 FROM tasks WHERE {which} AND counted = ? LIMIT 1", int(counted))
            for which in ("worker IS NULL", "worker IS NOT NULL")
        )

    def reached(self, max_pages: int | None) -> bool:
        """Whether this limit leaves nothing to do."""
        if max_pages is None or self.counts().pages < max_pages:
            return False
        return not self.has_tasks(counted=False)

    def is_over(self) -> bool:
        return not self.has_tasks() or self.reached(self.info().options.max_pages)

    def rows(self) -> Iterator[UrlRow]:
        for values in self.db.rows(f"SELECT {', '.join(ROW_FIELDS)} FROM urls"):
            row = UrlRow(*values)
            row.internal = bool(row.internal)
            yield row

    def listed_urls(self) -> Iterator[str]:
        sql = "SELECT r.url FROM listed l JOIN url_rows r ON r.id = l.row_id ORDER BY l.position"
        return (url for (url,) in self.db.rows(sql))

    def body(self, row_id: int) -> tuple[str, bytes] | None:
        """Read the response's header lines and its body, if they are stored."""
        row = self.db.row("SELECT headers, body, dictionary FROM bodies WHERE row_id = ?", row_id)
        return (row[0], self.decompress(*row[1:])) if row else None

    def bodies(self) -> Iterator[tuple[int, str, str, bytes]]:
        """Yield the id, URL, header lines and body of each row that has them."""
        rows = self.db.rows(
            "SELECT r.id, r.url, b.headers, b.body, b.dictionary"
            " FROM bodies b CROSS JOIN url_rows r WHERE r.id = b.row_id ORDER BY b.row_id"
        )
        return ((row_id, url, head, self.decompress(*body)) for row_id, url, head, *body in rows)

    def add_items(self, items: Sequence[str]) -> None:
        """Store what a subclass has yielded, as JSON."""
        batch = Batch("item text", [(item,) for item in items])
        self.db.run("INSERT INTO items (item) SELECT * FROM batch", batch=batch)

    def last_item(self) -> int:
        return self.db.value("SELECT max(position) FROM items") or 0

    def items(self, after: int) -> Iterator[str]:
        """Yield the stored items after this position, as JSON."""
        sql = "SELECT item FROM items WHERE position > ? ORDER BY position"
        return (item for (item,) in self.db.rows(sql, after))

    def spider_state(self) -> str | None:
        state: str | None = self.db.value("SELECT spider_state FROM crawl")
        return state

    def close(self) -> None:
        self.db.close()
