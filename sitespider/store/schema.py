"""Versions the database's format, and applies the numbered migrations atomically."""

import re
from functools import cache
from importlib.resources import files

from sitespider.errors import CrawlError, UsageError
from sitespider.store.database import Database

VERSION_TABLE = "sitespider_format"


@cache
def migrations() -> list[str]:
    """Return the SQL of each migration, in order."""
    folder = files(__package__) / "migrations"
    return [file.read_text("utf-8") for file in sorted(folder.iterdir(), key=lambda f: f.name)]


def version_of(db: Database) -> int:
    """Return the format's number, or 0 for an empty database. Raises if it is unreadable."""
    tables = db.tables()
    if not tables:
        return 0
    if VERSION_TABLE not in tables:
        raise UsageError(f"'{db.name}' is a database, but not a crawl: pass another db.")
    version: int = db.value(f"SELECT version FROM {VERSION_TABLE}")
    if version > len(migrations()):
        raise CrawlError(
            f"The database '{db.name}' is in format {version}, newer than the "
            f"{len(migrations())} that this sitespider reads: upgrade sitespider."
        )
    return version


def migrate(db: Database) -> None:
    """Bring the database to the latest format. The caller holds a transaction."""
    version = version_of(db)
    if version == 0:
        db.create_namespace()
        db.run(f"CREATE TABLE {VERSION_TABLE} (version INTEGER NOT NULL)")
        db.run(f"INSERT INTO {VERSION_TABLE} VALUES (0)")
    for number, script in enumerate(migrations()[version:], start=version + 1):
        for statement in filter(str.strip, re.sub(r"--.*", "", script).split(";")):
            db.run(statement)
        db.run(f"UPDATE {VERSION_TABLE} SET version = ?", number)


def drop_derived_tables(db: Database) -> None:
    """Drop the derived tables (`index_*`), which reports rebuild when they need them."""
    # Dropping an FTS5 table also drops its shadow tables, whose names begin with its own.
    while indexes := [name for name in db.tables() if name.startswith("index_")]:
        db.run(f"DROP TABLE {min(indexes)}")
