"""Opens the database at a location, which is an SQLite file's path or a PostgreSQL URL."""

from pathlib import Path

from sitespider.errors import CrawlError
from sitespider.store.database import Database
from sitespider.store.postgres_url import PostgresUrl
from sitespider.store.sqlite import SqliteDatabase
lazy from sitespider.store.postgres import PostgresDatabase


def connect(location: str, *, must_exist: bool = False) -> Database:
    """Open a database. Unless `must_exist` is set, a missing SQLite file is created."""
    if url := PostgresUrl.read(location):
        return connect_postgres(url)
    return SqliteDatabase(Path(location).expanduser(), must_exist=must_exist)


def connect_postgres(url: PostgresUrl) -> PostgresDatabase:
    try:
        return PostgresDatabase(url)
    except ImportError:  # The import is lazy, because psycopg is optional.
        raise CrawlError(
            "A PostgreSQL database needs psycopg: install sitespider again, with its extra "
            "[postgres]."
        ) from None


def without_password(location: str) -> str:
    """Return a location in a form that is safe to show."""
    url = PostgresUrl.read(location)
    return url.redacted if url else location
