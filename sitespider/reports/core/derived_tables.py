"""Tables that are worked out from a crawl when a question first needs them, and then kept.

They are no part of the crawl's format: their names begin `index_`, and all can be dropped together.
"""

import json
import marshal
import re
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import islice
from typing import IO

from sitespider import __version__
from sitespider.errors import CrawlError
from sitespider.store.crawl import Crawl
from sitespider.store.database import Batch, Database, Row

# A front end sets this, to be told what is being built, how much is done and how much there is.
# Work that cannot be measured is 0 of 1, and then 1 of 1.
on_progress: ContextVar[Callable[[str, int, int], None]] = ContextVar(
    "on_progress", default=lambda what, done, total: None
)

_AT_A_TIME = 2000


def _state(db: Database, name: str) -> str | None:
    if "index_state" not in db.tables():
        return None
    state: str | None = db.value("SELECT state FROM index_state WHERE name = ?", name)
    return state


def _set_state(db: Database, name: str, state: object) -> None:
    db.run("CREATE TABLE IF NOT EXISTS index_state (name TEXT PRIMARY KEY, state TEXT NOT NULL)")
    db.run(
        "INSERT INTO index_state VALUES (?, ?)"
        " ON CONFLICT (name) DO UPDATE SET state = excluded.state",
        *(name, str(state)),
    )


def remembered(crawl: Crawl, name: str, work: Callable[[Crawl], list[str]]) -> list[str]:
    """A short answer, kept until the crawl changes if the database can be written to."""
    db, moment = crawl.db, f"{__version__} {crawl.info().updated_at} "
    if (state := _state(db, name) or "").startswith(moment):
        return list(json.loads(state.removeprefix(moment)))
    answer = work(crawl)
    with suppress(CrawlError), db.transaction():
        _set_state(db, name, moment + json.dumps(answer))
    return answer


class Index(ABC):
    @abstractmethod
    def refresh(self, crawl: Crawl) -> None:
        """Bring it up to date with what the crawl holds now."""

    @abstractmethod
    def exists(self, crawl: Crawl) -> bool:
        """Whether it can be read, though it may be behind the crawl."""


class PageIndex(Index):
    """One that only grows as pages are stored, so it goes on from where it left off."""

    name: str
    label: str
    step: int
    tables: Sequence[str]

    @abstractmethod
    def prepare(self, crawl: Crawl, after: int, up_to: int) -> Callable[[], None]:
        """Do the slow part for the pages at these positions, and give back the part that writes."""

    def exists(self, crawl: Crawl) -> bool:
        return _state(crawl.db, self.name) is not None

    def reach(self, crawl: Crawl) -> int:
        """The position of the last page that it has."""
        return int(_state(crawl.db, self.name) or 0)

    def refresh(self, crawl: Crawl) -> None:
        db = crawl.db
        last = db.value("SELECT max(position) FROM pages") or 0
        first = None
        while (state := _state(db, self.name)) is None or int(state) < last:
            done = int(state or 0)
            first = done if first is None else first
            on_progress.get()(self.label, done - first, last - first)
            write = self.prepare(crawl, done, up_to := min(done + self.step, last))
            db.prepare_for_writing()
            with db.transaction():
                if _state(db, self.name) != state:
                    continue  # Another process has just done the same.
                for statement in self.tables if state is None else ():
                    db.run(statement)
                write()
                _set_state(db, self.name, up_to)
            if up_to < last and db.row("SELECT 1 FROM workers"):
                time.sleep(0.11)  # A running crawl tries for the lock ten times a second.
        if first is not None:
            on_progress.get()(self.label, last - first, last - first)


@dataclass(frozen=True)
class Derived(Index):
    """One that depends on the whole crawl, so it is worked out afresh after any change.

    Its rows keep their order in the column `place`. `inputs` names whatever else they depend on.
    """

    table: str
    columns: str
    rows: Callable[[Crawl], Iterable[Row]]
    needs: Sequence[Index] = ()
    inputs: str = ""

    @property
    def _shape(self) -> str:
        return f"{__version__} ({self.columns})"

    def exists(self, crawl: Crawl) -> bool:
        return (_state(crawl.db, self.table) or "").startswith(f"{self._shape} [{self.inputs}]")

    def refresh(self, crawl: Crawl) -> None:
        db = crawl.db
        state = f"{self._shape} [{self.inputs}] {crawl.info().updated_at}"
        if _state(db, self.table) == state:
            return
        for index in self.needs:
            index.refresh(crawl)
        label = f"Working out {self.table.removeprefix('index_')}"
        on_progress.get()(label, 0, 1)
        # Through a file, so that neither memory nor the crawl's lock is held while we think.
        with tempfile.TemporaryFile() as spool:
            with db.snapshot():
                numbered = ((place, *row) for place, row in enumerate(self.rows(crawl)))
                while rows := list(islice(numbered, _AT_A_TIME)):
                    marshal.dump(marshal.dumps(rows), spool)
            spool.seek(0)
            db.prepare_for_writing()
            with db.transaction():
                self._fill(db, _unspooled(spool))
                _set_state(db, self.table, state)
        on_progress.get()(label, 1, 1)

    def _fill(self, db: Database, batches: Iterable[Sequence[Row]]) -> None:
        if (_state(db, self.table) or "").startswith(self._shape) and self.table in db.tables():
            db.run(f"DELETE FROM {self.table}")  # DROP would wait for PostgreSQL's readers.
        else:
            columns = re.sub(r" int\b", " BIGINT", self.columns)
            db.run(f"DROP TABLE IF EXISTS {self.table}")
            db.run(f"CREATE TABLE {self.table} (place {{id}}, {columns})")
        for rows in batches:
            batch = Batch(f"place int, {self.columns}", rows)
            db.run(f"INSERT INTO {self.table} SELECT * FROM batch", batch=batch)


def _unspooled(spool: IO[bytes]) -> Iterator[Sequence[Row]]:
    with suppress(EOFError):
        while True:
            yield marshal.loads(marshal.load(spool))
