"""Opens the database at a location, which is an SQLite file's path or a PostgreSQL URL."""

from pathlib import Path
from typing import TYPE_CHECKING

from sitespider.errors import CrawlError
from sitespider.store.database import Database
from sitespider.store.postgres_url import PostgresUrl
from sitespider.store.sqlite import SqliteDatabase

if TYPE_CHECKING:
    from sitespider.store.postgres import PostgresDatabase


def connect(location: str, *, must_exist: bool = False) -> Database:
    """Open a database. Unless `must_exist` is set, a missing SQLite file is created."""
    if url := PostgresUrl.read(location):
        return connect_postgres(url)
    return SqliteDatabase(Path(location).expanduser(), must_exist=must_exist)


def connect_postgres(url: PostgresUrl) -> "PostgresDatabase":
    try:
        from sitespider.store.postgres import PostgresDatabase  # psycopg is optional.
    except ImportError:
        raise CrawlError(
            "A PostgreSQL database needs psycopg: install sitespider again, with its extra "
            "[postgres]."
        ) from None
    return PostgresDatabase(url)


def without_password(location: str) -> str:
    """Return a location in a form that is safe to show."""
    url = PostgresUrl.read(location)
    return url.redacted if url else location
