"""Finds and opens stored crawls."""

import os
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from sitespider.errors import CrawlError, UsageError, suggest
from sitespider.store import schema
from sitespider.store.catalog_backends import FolderBackend, PostgresBackend
from sitespider.store.crawl import Crawl
from sitespider.store.database import Database
from sitespider.store.locations import connect, without_password
from sitespider.store.postgres_url import PostgresUrl


def load(db: Database) -> Crawl | None:
    """Return a database's crawl, migrated to the latest format, or None if it is empty."""
    try:
        version = schema.version_of(db)
        if 0 < version < len(schema.migrations()):
            with db.transaction():
                schema.migrate(db)
    except CrawlError:
        db.close()
        raise
    return Crawl(db) if version else None


def names_a_catalog(db: str | None) -> bool:
    """Whether `db` names a folder or a PostgreSQL database, and so no crawl in particular."""
    if url := PostgresUrl.read(db):
        return not url.schema
    return bool(db and (db.endswith(("/", os.sep)) or Path(db).expanduser().is_dir()))


class Catalog:
    """The folder or PostgreSQL database in which crawls are kept unless `db` names another.

    A *location* is a crawl's path or URL. It may hold a password, so never show it.
    """

    def __init__(self, place: str | None = None) -> None:
        place = place or os.environ.get("SITESPIDER_DIR") or "crawls"
        url = PostgresUrl.read(place)
        self._backend = PostgresBackend(url) if url else FolderBackend(place)
        self.folder = self._backend.name
        self.locked = self._backend.locked

    @classmethod
    def containing(cls, db: str | None) -> Catalog:
        """Return the catalog that holds the crawl which `db` names, or else the default one."""
        is_catalog = db is None or PostgresUrl.read(db) or names_a_catalog(db)
        return cls(db if is_catalog else str(Path(str(db)).expanduser().parent))

    def new_location(self, host: str) -> str:
        """Return a location that no other crawl has, even one begun in the same second."""
        return self._backend.new_location(host)

    def locations(self) -> list[str]:
        """Return the location of each crawl, the newest first."""
        return self._backend.locations()

    def key_of(self, location: str) -> str:
        """Return a short name for a location, without any password."""
        url = PostgresUrl.read(location)
        return url.schema if url else Path(location).stem

    def crawls(self) -> Iterator[Crawl]:
        """Open each crawl, the newest first, skipping other databases. The caller closes each."""
        for location in self.locations():
            with suppress(UsageError):
                yield self._open_at(location)

    def previous(self, crawl: Crawl) -> Crawl | None:
        """Open the same site's previous finished crawl, from this catalog or the crawl's own."""
        info = crawl.info()
        siblings = Catalog.containing(crawl.db.location).locations()
        found = []
        for location in dict.fromkeys([*self.locations(), *siblings]):
            with suppress(CrawlError), closing(self._open_at(location)) as other:
                other_info = other.info()
                if (
                    other_info.started_at < info.started_at
                    and info.is_like(other_info)
                    and other.is_over()
                ):
                    found.append((not other.has_tasks(), other_info.started_at, location))
        return self._open_at(max(found)[2]) if found else None

    def is_newest(self, crawl: Crawl) -> bool:
        newest = [e if "://" in e else str(Path(e).absolute()) for e in self.locations()[:1]]
        return newest == [crawl.db.location]

    def open(self, location: str | None) -> Crawl:
        """Open the crawl at a location, or the newest crawl if the location names none."""
        if location is not None and not names_a_catalog(location):
            if found := self.find(location):
                return self._open_at(found)
            others = [*self.locations(), *Catalog.containing(location).locations()]
            names = list(dict.fromkeys(map(without_password, others)))[:50]
            shown = without_password(location)
            advice = suggest(shown, names) if names else "begin one with a start_url."
            raise UsageError(f"There is no crawl database at '{shown}': {advice}")
        catalog = Catalog(location) if location else self
        if newest := next(catalog.crawls(), None):
            return newest
        raise UsageError(
            f"There is no crawl in '{catalog.folder}': give a start_url to begin one "
            "(sitespider crawl URL), or name one with db."
        )

    def find(self, name: str) -> str | None:
        """Return the location of the crawl with this name or path, or None if there is none."""
        url = PostgresUrl.read(name)
        if url is None and Path(name).expanduser().exists():
            return name
        return self._backend.find(name) or (PostgresBackend(url).find(url.schema) if url else None)

    @staticmethod
    def _open_at(location: str) -> Crawl:
        if crawl := load(db := connect(location, must_exist=True)):
            return crawl
        db.close()
        raise UsageError(f"The database '{db.name}' holds no crawl: pass another db.")
