"""Tables that are computed from a crawl when a report first needs them, and then kept.

They are not part of the crawl's format. Their names begin with `index_`, and all can be dropped
together. The table `index_state` records the version of each, and how much of the crawl it covers.
A table of another version is rebuilt, and never read.
"""

import json
import marshal
import re
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import IO, ClassVar, NamedTuple

from sitespider import __version__
from sitespider.errors import CrawlError
from sitespider.store.crawl import Crawl
from sitespider.store.database import Batch, Database, Row

# A front end sets this to a function of (label, done, total), to show a table being built.
# Work that cannot be measured reports 0 of 1, and then 1 of 1.
on_progress: ContextVar[Callable[[str, int, int], None]] = ContextVar(
    "on_progress", default=lambda label, done, total: None
)

_BATCH_SIZE = 2000
# A running crawl tries for the write lock ten times a second.
_PAUSE_FOR_CRAWL = 0.11


def _state(db: Database, name: str) -> str | None:
    if "index_state" not in db.tables():
        return None
    state: str | None = db.value("SELECT state FROM index_state WHERE name = ?", name)
    return state


def _set_state(db: Database, name: str, state: str) -> None:
    db.run("CREATE TABLE IF NOT EXISTS index_state (name TEXT PRIMARY KEY, state TEXT NOT NULL)")
    db.run(
        "INSERT INTO index_state VALUES (?, ?)"
        " ON CONFLICT (name) DO UPDATE SET state = excluded.state",
        name,
        state,
    )


def cached_until_changed(
    crawl: Crawl, name: str, compute: Callable[[Crawl], list[str]]
) -> list[str]:
    """Return `compute(crawl)`, cached in the database until the crawl or sitespider changes.

    A read-only database is not an error: the result is then computed each time.
    """
    db, key = crawl.db, f"{__version__} {crawl.info().updated_at} "
    if (state := _state(db, name) or "").startswith(key):
        return list(json.loads(state.removeprefix(key)))
    result = compute(crawl)
    with suppress(CrawlError), db.transaction():
        _set_state(db, name, key + json.dumps(result))
    return result


class DerivedTable(ABC):
    """Data that is computed from a crawl and stored in its database."""

    @abstractmethod
    def refresh(self, crawl: Crawl) -> None:
        """Build the table, or update it to match the crawl."""

    @abstractmethod
    def exists(self, crawl: Crawl) -> bool:
        """Return whether the table can be read, even if it lags behind the crawl."""


class Commit(NamedTuple):
    """A function that adds pages to an index, and the position that the index then reaches."""

    write: Callable[[], None]
    up_to: int


def commits_by_position(
    add_pages: Callable[[int, int], None], after: int, up_to: int, pages_per_commit: int
) -> Iterator[Commit]:
    """Yield commits that each call `add_pages(after, up_to)` for a part of this range."""
    for start in range(after, up_to, pages_per_commit) or [after]:
        end = min(start + pages_per_commit, up_to)
        yield Commit(partial(add_pages, start, end), end)


class IncrementalIndex(DerivedTable):
    """An index that only grows as pages are stored, so a refresh adds just the new pages."""

    # Its key in `index_state`.
    name: str
    # Raise this when the same pages would give different contents. An index of another version
    # is then rebuilt. A new release alone does not rebuild it, because that can take minutes.
    version: int
    # What a progress bar says while it is built.
    label: str
    # The statements that create each of its tables, by the table's name.
    tables: ClassVar[Mapping[str, Sequence[str]]]

    @property
    def version_key(self) -> str:
        return f"v{self.version}"

    @abstractmethod
    def commits(self, crawl: Crawl, after: int, up_to: int) -> Iterator[Commit]:
        """Yield the commits that add the pages at positions `after + 1` to `up_to`, at least one.

        Slow work belongs in this method, because a commit's function holds the write lock.
        """

    def exists(self, crawl: Crawl) -> bool:
        return self._stored_position(crawl.db) is not None

    def last_position(self, crawl: Crawl) -> int:
        """Return the position of the last page in the index, or 0 if there is none."""
        return self._stored_position(crawl.db) or 0

    def refresh(self, crawl: Crawl) -> None:
        db = crawl.db
        last = db.value("SELECT max(position) FROM pages") or 0
        first = self._stored_position(db)
        if first is not None and first >= last:
            return
        first = first or 0
        while (stored := self._stored_position(db)) is None or stored < last:
            on_progress.get()(self.label, (stored or 0) - first, last - first)
            for commit in self.commits(crawl, stored or 0, last):
                if not self._apply(db, commit, stored):
                    break
                stored = commit.up_to
                if stored < last:
                    on_progress.get()(self.label, stored - first, last - first)
                    if db.row("SELECT 1 FROM workers"):
                        time.sleep(_PAUSE_FOR_CRAWL)
        on_progress.get()(self.label, last - first, last - first)

    def _apply(self, db: Database, commit: Commit, after: int | None) -> bool:
        """Write a commit. Return False instead if another process has just added to the index."""
        db.prepare_for_writing()
        with db.transaction():
            if self._stored_position(db) != after:
                return False
            if after is None:
                self._create_tables(db)
            commit.write()
            _set_state(db, self.name, f"{self.version_key} {commit.up_to}")
        return True

    def _stored_position(self, db: Database) -> int | None:
        """Return how far the stored index goes, or None if it is absent or of another version."""
        version_key, _, position = (_state(db, self.name) or "").rpartition(" ")
        return int(position) if version_key == self.version_key else None

    def _create_tables(self, db: Database) -> None:
        for table, statements in self.tables.items():
            db.run(f"DROP TABLE IF EXISTS {table}")
            for statement in statements:
                db.run(statement)


@dataclass(frozen=True)
class SnapshotTable(DerivedTable):
    """A table that depends on the whole crawl, so it is rebuilt after any change."""

    name: str
    # Such as `url text, pages int`. The column `place` is added, to keep the rows' order.
    columns: str
    rows: Callable[[Crawl], Iterable[Row]]
    # The derived tables that `rows` reads.
    needs: Sequence[IncrementalIndex | SnapshotTable] = ()
    # Anything else that the rows depend on. The table is rebuilt when this text changes.
    inputs: str = ""
    # What a progress notice says while the table is built. By default it is made from `name`.
    label: str = ""
    # Raise this when the same crawl would give different rows. A new release also rebuilds them.
    version: int = 1

    @property
    def version_key(self) -> str:
        """The table's version together with the versions of the tables that it is built from."""
        return f"v{self.version}({','.join(table.version_key for table in self.needs)})"

    @property
    def _schema_key(self) -> str:
        return f"{__version__} ({self.columns})"

    @property
    def _definition_key(self) -> str:
        return f"{self._schema_key} {self.version_key} [{self.inputs}]"

    def exists(self, crawl: Crawl) -> bool:
        is_built = (_state(crawl.db, self.name) or "").startswith(self._definition_key)
        return is_built and self._needs_exist(crawl)

    def _needs_exist(self, crawl: Crawl) -> bool:
        # A report that needs this table may also read the tables that this one needs.
        return all(table.exists(crawl) for table in self.needs)

    def refresh(self, crawl: Crawl) -> None:
        db = crawl.db
        state = f"{self._definition_key} {crawl.info().updated_at}"
        if _state(db, self.name) == state and self._needs_exist(crawl):
            return
        for table in self.needs:
            table.refresh(crawl)
        label = self.label or f"Working out {self.name.removeprefix('index_')}"
        on_progress.get()(label, 0, 1)
        # The rows go through a file, so that computing them holds neither memory nor the lock.
        with tempfile.TemporaryFile() as spool:
            with db.snapshot():
                numbered = ((place, *row) for place, row in enumerate(self.rows(crawl)))
                while rows := list(islice(numbered, _BATCH_SIZE)):
                    marshal.dump(marshal.dumps(rows), spool)
            spool.seek(0)
            db.prepare_for_writing()
            with db.transaction():
                self._replace_rows(db, _read_batches(spool))
                _set_state(db, self.name, state)
        on_progress.get()(label, 1, 1)

    def _replace_rows(self, db: Database, batches: Iterable[Sequence[Row]]) -> None:
        has_same_schema = (_state(db, self.name) or "").startswith(self._schema_key)
        if has_same_schema and self.name in db.tables():
            db.run(f"DELETE FROM {self.name}")  # DROP would wait for PostgreSQL's readers.
        else:
            columns = re.sub(r" int\b", " BIGINT", self.columns)
            db.run(f"DROP TABLE IF EXISTS {self.name}")
            db.run(f"CREATE TABLE {self.name} (place {{id}}, {columns})")
        for rows in batches:
            batch = Batch(f"place int, {self.columns}", rows)
            db.run(f"INSERT INTO {self.name} SELECT * FROM batch", batch=batch)


def _read_batches(spool: IO[bytes]) -> Iterator[Sequence[Row]]:
    with suppress(EOFError):
        while True:
            yield marshal.loads(marshal.load(spool))
