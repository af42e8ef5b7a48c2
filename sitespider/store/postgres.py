"""The PostgreSQL back end, which keeps a crawl in one schema. Needs the optional psycopg."""

import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, ClassVar

import psycopg
from psycopg import sql as quoting
from psycopg.adapt import Buffer, Loader
from psycopg.types.array import ListBinaryDumper

from sitespider.errors import CrawlError
from sitespider.store import postgres_dialect as dialect
from sitespider.store.database import Batch, ConnectionLostError, Database, Row, SearchTerm
from sitespider.store.postgres_url import PostgresUrl

_Connection = psycopg.Connection[Any]

# Seconds for which to keep trying to reconnect.
_RECONNECT_TIMEOUT = 600
_CONNECT_DEFAULTS = {"connect_timeout": 10, "keepalives_idle": 10, "tcp_user_timeout": 20_000}
# Queries name their tables in the order in which to join them, and look rows up by index.
_SESSION_SETTINGS = "SET jit = off; SET join_collapse_limit = 1; SET random_page_cost = 1.1"
_BEGIN_WRITE = (
    "BEGIN;"
    # Statistics always lag behind a crawl, and a plan made for empty tables would be kept.
    " SET LOCAL enable_seqscan = off; SET LOCAL enable_hashjoin = off;"
    " SET LOCAL enable_mergejoin = off;"
    # A worker that is cut off while it holds the lock must not stop the others for long.
    " SET LOCAL idle_in_transaction_session_timeout = '8s';"
    " SELECT pg_advisory_xact_lock({})"
)
_STREAM_CHUNK_ROWS = 500 if psycopg.capabilities.has_stream_chunked() else 1
_ADVICE = {
    "42501": "ask for the right to create and use a schema",
    "53100": "free some space, then resume",
}


class PostgresDatabase(Database):
    """A small pool of connections to one schema, which reconnects if the server restarts."""

    macros: ClassVar = dialect.MACROS

    def __init__(self, url: PostgresUrl) -> None:
        self.location, self.name = url.with_password, url.redacted
        self._url = url
        self._schema = quoting.Identifier(url.schema or "public").as_string()
        # The connection of the open write transaction, if any.
        self._write_connection: _Connection | None = None
        # A query that streams has a connection to itself, so that others can run meanwhile.
        self._idle: list[_Connection] = []
        try:
            self._idle.append(self._connect())
        except psycopg.Error as error:
            raise CrawlError(
                f"Cannot connect to the database {url.redacted} ({self._cause(error)}): "
                "check the address, the login, and that PostgreSQL is running."
            ) from None

    def run(self, sql: str, *parameters: object, batch: Batch | None = None) -> None:
        if batch is None or batch.rows:
            self._execute(*self._statement(dialect.with_binary_collation(sql), parameters, batch))

    def fetch(
        self, columns: str, source: str, *parameters: object, batch: Batch | None = None
    ) -> list[Row]:
        if batch is not None and not batch.rows:
            return []
        return self._execute(*self._statement(f"SELECT {columns} FROM {source}", parameters, batch))

    def row(self, sql: str, *parameters: object) -> Row | None:
        return next(iter(self._execute(*self._statement(sql, parameters, None))), None)

    def rows(self, sql: str, *parameters: object) -> Iterator[Row]:
        statement, values = self._statement(sql, parameters, None)
        if self._write_connection:
            yield from self._execute(statement, values)
            return
        for is_last_try in (False, True):
            has_begun = False
            try:
                with self._pooled_connection() as connection, connection.cursor() as cursor:
                    for row in cursor.stream(statement.encode(), values, size=_STREAM_CHUNK_ROWS):
                        has_begun = True
                        yield row
                return
            except ConnectionLostError:
                if has_begun or is_last_try:
                    raise

    @contextmanager
    def transaction(self) -> Iterator[None]:
        begin = _BEGIN_WRITE.format(zlib.crc32(f"sitespider {self._schema}".encode()))
        self._execute("SELECT", [])  # Reconnects if the server has restarted.
        with self._pooled_connection() as connection:
            self._write_connection = connection
            try:
                connection.execute(begin.encode(), prepare=False)
                yield
                connection.execute("COMMIT")
            finally:
                self._write_connection = None
                if connection.info.transaction_status != psycopg.pq.TransactionStatus.IDLE:
                    with suppress(psycopg.Error):
                        connection.rollback()

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        yield  # Each query sees one moment, however long it streams.

    @contextmanager
    def catalog_lock(self) -> Iterator[None]:
        """Hold a database-wide lock, so that workers that start together agree on one crawl.

        Leaving the context closes this database, which releases the lock.
        """
        self.row("SELECT pg_advisory_lock(?)", zlib.crc32(b"sitespider"))
        try:
            yield
        finally:
            self.close()

    def word_query(self, terms: Sequence[SearchTerm]) -> str:
        return dialect.word_query(terms)

    def tables(self) -> set[str]:
        source = "pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = ?"
        return {name for (name,) in self.fetch("c.relname", source, self._url.schema)}

    def schemas_with(self, table: str) -> list[str]:
        """Return the readable schemas that have this table, the newest first."""
        rows = self.rows(
            "SELECT n.nspname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace"
            " WHERE c.relname = ? AND has_schema_privilege(n.oid, 'USAGE') ORDER BY c.oid DESC",
            table,
        )
        return [name for (name,) in rows]

    def prepare_for_writing(self, *, small_statements: bool = False) -> None:
        """Do nothing. Commits stay synchronous, because other workers build on them."""

    def create_namespace(self) -> None:
        if not self.row("SELECT 1 FROM pg_namespace WHERE nspname = ?", self._url.schema):
            self.run(f"CREATE SCHEMA {self._schema}")

    def make_private(self) -> None:
        """Do nothing: a new schema is open only to its owner."""

    def now(self) -> float:
        return float(self.value("SELECT extract(epoch FROM clock_timestamp())::float8"))

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def destroy(self) -> None:
        with self.transaction():
            source = "pg_tables WHERE schemaname = ?"
            if tables := self.fetch("quote_ident(tablename)", source, self._url.schema):
                self.run(f"DROP TABLE {', '.join(name for (name,) in tables)} CASCADE")
        if tables and self._url.schema != "public":
            with suppress(CrawlError):  # Fails if the schema holds other objects.
                self.run(f"DROP SCHEMA {self._schema}")
        self.close()

    def _statement(
        self, sql: str, parameters: Sequence[object], batch: Batch | None
    ) -> tuple[str, list[object]]:
        values = [v.replace("\0", "\ufffd") if isinstance(v, str) else v for v in parameters]
        if batch is None:
            return dialect.number_parameters(self.render_sql(sql)), values
        table, arguments = dialect.batch_table(batch)
        return dialect.number_parameters(f"WITH {table} {self.render_sql(sql)}"), [
            *arguments,
            *values,
        ]

    def _execute(self, statement: str, values: list[object]) -> list[Row]:
        """Execute a statement. Outside a transaction, retry once if the connection is lost."""
        if self._write_connection:
            with self._translating_errors(self._write_connection):
                return _all_rows(self._write_connection, statement, values)
        with suppress(ConnectionLostError), self._pooled_connection() as connection:
            return _all_rows(connection, statement, values)
        with self._pooled_connection() as connection:
            return _all_rows(connection, statement, values)

    @contextmanager
    def _pooled_connection(self) -> Iterator[_Connection]:
        connection = self._idle.pop() if self._idle else self._reconnect()
        try:
            with self._translating_errors(connection):
                yield connection
        finally:
            if not connection.closed:
                self._idle.append(connection)

    def _connect(self) -> _Connection:
        given = psycopg.conninfo.conninfo_to_dict(self._url.server)
        defaults: dict[str, Any] = {k: v for k, v in _CONNECT_DEFAULTS.items() if k not in given}
        connection = psycopg.connect(
            self._url.server, autocommit=True, cursor_factory=psycopg.RawCursor,
            client_encoding="utf8", fallback_application_name="sitespider", **defaults,
        )  # fmt: skip
        connection.adapters.register_loader("numeric", _NumberLoader)
        connection.adapters.register_dumper(list, ListBinaryDumper)
        connection.execute(f"{_SESSION_SETTINGS}; SET search_path = {self._schema}".encode())
        return connection

    def _reconnect(self) -> _Connection:
        deadline = time.monotonic() + _RECONNECT_TIMEOUT
        while True:
            try:
                return self._connect()
            except psycopg.OperationalError as error:
                if time.monotonic() > deadline:
                    raise CrawlError(
                        f"The database {self.name} has been away for "
                        f"{_RECONNECT_TIMEOUT // 60} minutes ({self._cause(error)}): "
                        "resume once it is back."
                    ) from None
                time.sleep(0.25)

    @contextmanager
    def _translating_errors(self, connection: _Connection) -> Iterator[None]:
        """Convert psycopg's errors to ConnectionLostError or CrawlError."""
        try:
            yield
        except psycopg.Error as error:
            cause = self._cause(error)
            if connection.closed:
                self.close()  # The idle connections are probably dead too.
                message = f"Lost the connection to the database {self.name} ({cause}): try again."
                raise ConnectionLostError(message) from None
            advice = _ADVICE.get(error.sqlstate or "", "check the server's log, then resume")
            raise CrawlError(f"Cannot use the database {self.name} ({cause}): {advice}.") from error

    def _cause(self, error: psycopg.Error) -> str:
        line = str(error).partition("\n")[0]
        return self._url.hide_password(
            line.rpartition("failed: ")[2].removeprefix("FATAL:").strip()
        )


class _NumberLoader(Loader):
    """Loads `numeric` values, such as sums, as int or float, to match SQLite."""

    def load(self, data: Buffer) -> int | float:
        text = bytes(data)
        return float(text) if b"." in text else int(text)


def _all_rows(connection: _Connection, statement: str, values: list[object]) -> list[Row]:
    cursor = connection.execute(statement.encode(), values)
    return cursor.fetchall() if cursor.pgresult and cursor.pgresult.nfields else []
