"""The SQLite back end, which keeps a crawl in one file."""

import json
import shutil
import sqlite3
import time
from bisect import bisect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import ClassVar
from urllib.parse import quote

from sitespider.errors import CrawlError, UsageError
from sitespider.limits import MiB
from sitespider.store.database import Batch, Database, Row, SearchTerm, column_names
from sitespider.store.sqlite_dialect import MACROS, word_query

# A batch is split into chunks of these few sizes, so that each statement is compiled once.
_BATCH_SIZES = (1, 4, 16, 128)
_FILE_HEADER = b"SQLite format 3"
_CACHED_STATEMENTS = 400
_BUSY_TIMEOUT = 60


def is_sqlite_file(path: Path) -> bool:
    """Whether the path is an existing SQLite database, which no output may overwrite."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(len(_FILE_HEADER)) == _FILE_HEADER
    return False


class SqliteDatabase(Database):
    """A connection to an SQLite file."""

    macros: ClassVar = MACROS

    def __init__(self, path: Path, *, must_exist: bool = False) -> None:
        self.location = str(path.absolute())
        is_under_cwd = path.absolute().is_relative_to(Path.cwd())
        self.name = str(path.absolute().relative_to(Path.cwd()) if is_under_cwd else path)
        self._path = path
        if path.is_dir():
            raise UsageError(f"'{path}' is a folder: db needs a file's name.")
        if not path.parent.is_dir():
            raise UsageError(
                f"Cannot open '{path}': the folder '{path.parent}' does not exist. "
                "Create it, or pass another db."
            )
        # `Path.as_uri` would import urllib.request, and with it OpenSSL.
        uri = f"file://{quote(bytes(path.absolute()))}"
        with self._translating_errors():
            # One thread uses the connection at a time, but not always the one that opened it.
            self._connection = sqlite3.connect(
                f"{uri}?mode={'rw' if must_exist else 'rwc'}",
                uri=True,
                timeout=_BUSY_TIMEOUT,
                isolation_level=None,
                check_same_thread=False,
                cached_statements=_CACHED_STATEMENTS,
            )
            self._connection.execute("PRAGMA cache_size = -24000")

    def run(self, sql: str, *parameters: object, batch: Batch | None = None) -> None:
        try:
            for statement, values in self._statements(sql, parameters, batch):
                self._connection.execute(statement, values)
        except sqlite3.Error as error:
            raise self._translate_error(error) from error

    def rows(self, sql: str, *parameters: object) -> Iterator[Row]:
        with self._translating_errors():
            cursor = self._connection.execute(self.render_sql(sql), parameters)
            while rows := cursor.fetchmany(16):
                yield from rows

    def fetch(
        self, columns: str, source: str, *parameters: object, batch: Batch | None = None
    ) -> list[Row]:
        # One row of JSON is quicker to bring into Python than many rows.
        sql = f"SELECT json_group_array(json_array({columns})) FROM {source}"
        found: list[Row] = []
        try:
            for statement, values in self._statements(sql, parameters, batch):
                found += json.loads(self._connection.execute(statement, values).fetchone()[0])
        except sqlite3.Error as error:
            raise self._translate_error(error) from error
        return found

    def _statements(
        self, sql: str, parameters: tuple[object, ...], batch: Batch | None
    ) -> Iterator[tuple[str, Row]]:
        """Yield each statement to execute, with its values: one for each chunk of a batch."""
        if batch is None:
            yield self.render_sql(sql), parameters
            return
        columns, rows = batch
        start = 0
        while remaining := len(rows) - start:
            size = _BATCH_SIZES[bisect(_BATCH_SIZES, remaining) - 1]
            values = chain.from_iterable(rows[start : start + size])
            yield _with_batch(sql, columns, size), [*values, *parameters]
            start += size

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.run("BEGIN IMMEDIATE")
        try:
            yield
            self.run("COMMIT")
        finally:
            self._roll_back()

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        self.run("BEGIN")
        try:
            yield
        finally:
            self._roll_back()

    def _roll_back(self) -> None:
        with suppress(sqlite3.Error):  # Must not hide the original error.
            self._connection.rollback()

    def word_query(self, terms: Sequence[SearchTerm]) -> str:
        return word_query(terms)

    def tables(self) -> set[str]:
        return {name for (name,) in self.rows("SELECT name FROM sqlite_master")}

    def prepare_for_writing(self, *, small_statements: bool = False) -> None:
        if small_statements:  # Otherwise each batch's statement journal is a temporary file.
            self.run("PRAGMA temp_store = MEMORY")
        # A commit survives the process's death without waiting for the disk. A power cut can lose
        # the last commits, but does not corrupt the file.
        self.run("PRAGMA synchronous = NORMAL")
        self.run("PRAGMA wal_autocheckpoint = 8000")
        self.run(f"PRAGMA journal_size_limit = {64 * MiB}")
        for _ in range(100):
            # This statement ignores the busy timeout, so retry it when workers start together.
            with suppress(sqlite3.OperationalError):
                self._connection.execute("PRAGMA journal_mode = WAL").fetchall()
                return
            time.sleep(0.01)
        self.value("PRAGMA journal_mode = WAL")

    def create_namespace(self) -> None:
        """Do nothing: connecting has created the file."""

    def make_private(self) -> None:
        # SQLite gives any later journal the mode of the database.
        for file in filter(Path.exists, self._files()):
            with suppress(PermissionError):  # Some file systems have no modes.
                file.chmod(0o600)

    def _files(self) -> list[Path]:
        return [Path(self.location + suffix) for suffix in ("", "-wal", "-shm")]

    def now(self) -> float:
        return time.time()

    def close(self) -> None:
        self._connection.close()

    def destroy(self) -> None:
        self.close()
        for file in self._files():
            file.unlink(missing_ok=True)

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise self._translate_error(error) from error

    def _translate_error(self, error: sqlite3.Error) -> CrawlError:
        """Convert an SQLite error to a CrawlError that says what to do."""
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_NOTADB:
            return UsageError(f"'{self.name}' is not a crawl's database: pass another db.")
        if code == sqlite3.SQLITE_CORRUPT:
            advice = "restore it from a copy, or start a new crawl"
        elif code == sqlite3.SQLITE_ERROR:  # The SQL does not fit the tables.
            advice = "if no other program has changed its tables, please report this"
        elif code == sqlite3.SQLITE_BUSY:
            advice = "close the program that is writing to it, then resume"
        elif code == sqlite3.SQLITE_FULL or self._disk_is_full():
            return CrawlError(
                f"Cannot write the database '{self.name}': the disk is full. "
                "Free some space, then resume."
            )
        else:
            advice = "check the disk and the file's permissions, then resume"
        return CrawlError(f"Cannot use the database '{self.name}' ({error}): {advice}.")

    def _disk_is_full(self) -> bool:
        with suppress(OSError):
            return shutil.disk_usage(self._path.parent).free < MiB
        return False


@lru_cache(_CACHED_STATEMENTS)
def _with_batch(sql: str, columns: str, size: int) -> str:
    names = column_names(columns)
    placeholders = f"({','.join('?' * len(names))})"
    batch = f"batch({','.join(names)}) AS (VALUES {','.join([placeholders] * size)})"
    return f"WITH {batch} {SqliteDatabase.render_sql(sql)}"
