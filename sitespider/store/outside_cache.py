"""The file that the option `cache` names: an SQLite table of the outside links that have worked."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from sitespider.errors import UsageError
from sitespider.store.crawl import Crawl
from sitespider.text import timestamp

# The note of a row that was not requested.
FROM_CACHE = "from the cache"

_TABLE = "sitespider_cache_1"
_LOCK_TIMEOUT = 60


class CachedLink(NamedTuple):
    """What a crawl keeps of another site's URL. `anchors` is as in the table `pages`."""

    url: str
    fetched_at: str
    status: int
    content_type: str | None
    size: int | None
    title: str | None
    redirect_to: str | None
    redirect_fragment: str | None
    anchors: str | None
    has_scripts: bool
    needs_scripts: bool


class OutsideCache:
    """Gives the entries that are under `max_age` seconds old. The file is created if need be."""

    def __init__(self, path: str, max_age: float) -> None:
        self._path = path
        self._oldest = timestamp(time.time() - max_age)
        with self._explaining_errors():
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            self._db = sqlite3.connect(path, timeout=_LOCK_TIMEOUT)
            tables = self._db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
            if any(name != _TABLE for (name,) in tables.fetchall()):
                raise sqlite3.DatabaseError("it holds other data")
            columns = ", ".join(CachedLink._fields)
            self._db.execute(f"CREATE TABLE IF NOT EXISTS {_TABLE} ({columns}, PRIMARY KEY (url))")

    def get(self, url: str) -> CachedLink | None:
        sql = f"SELECT * FROM {_TABLE} WHERE url = ? AND fetched_at BETWEEN ? AND ?"
        with self._explaining_errors():
            row = self._db.execute(sql, (url, self._oldest, timestamp(time.time()))).fetchone()
        return CachedLink(*row) if row else None

    def update(self, crawl: Crawl) -> None:
        """Add the crawl's outside links that work, and drop those that fail or are too old."""
        working = crawl.db.rows(
            "SELECT r.url, r.fetched_at, r.status, r.content_type, r.size, r.title, t.url,"
            " r.redirect_fragment, p.anchors, r.has_scripts, r.needs_scripts FROM url_rows r"
            " LEFT JOIN url_rows t ON t.id = r.redirect_to LEFT JOIN pages p ON p.row_id = r.id"
            " WHERE r.internal = 0 AND (r.result = 'ok' OR r.result = 'redirect' AND t.id > 0)"
        )
        places = ", ".join("?" * len(CachedLink._fields))
        with self._explaining_errors(), self._db:
            self._db.executemany(f"REPLACE INTO {_TABLE} VALUES ({places})", working)
            failing = crawl.db.rows("SELECT url FROM url_rows WHERE result = 'broken'")
            self._db.executemany(f"DELETE FROM {_TABLE} WHERE url = ?", failing)
            self._db.execute(f"DELETE FROM {_TABLE} WHERE fetched_at < ?", (self._oldest,))

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise UsageError(
                f"Cannot use '{self._path}' as the cache ({error}): name another file."
            ) from None
