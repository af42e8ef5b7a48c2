"""Finding and opening crawls."""

import os
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from sitespider.errors import CrawlError, UsageError, suggest
from sitespider.store import schema
from sitespider.store.catalog_backends import Folder, Server
from sitespider.store.crawl import Crawl
from sitespider.store.database import Database
from sitespider.store.locations import connect, without_password
from sitespider.store.postgres_url import PostgresUrl


def load(db: Database) -> Crawl | None:
    """The crawl in a database, brought to the latest format. None if the database is empty."""
    try:
        version = schema.version_of(db)
        if 0 < version < len(schema.migrations()):
            with db.transaction():
                schema.migrate(db)
    except CrawlError:
        db.close()
        raise
    return Crawl(db) if version else None


class Catalog:
    """Where crawls go unless `db` names one. A location may hold a password: never show it."""

    def __init__(self, place: str | None = None) -> None:
        place = place or os.environ.get("SITESPIDER_DIR") or "crawls"
        url = PostgresUrl.read(place)
        self._shelf = Server(url) if url else Folder(place)
        self.folder = self._shelf.name
        self.locked = self._shelf.locked

    @classmethod
    def around(cls, db: str | None) -> "Catalog":
        """The one that holds the crawl which `db` names, or else the usual one."""
        return cls(db if db is None or PostgresUrl.read(db) else str(Path(db).expanduser().parent))

    def new_location(self, host: str) -> str:
        """A name that no other crawl has, even one begun in the same second."""
        return self._shelf.new_location(host)

    def locations(self) -> list[str]:
        """Newest first."""
        return self._shelf.locations()

    def key_of(self, location: str) -> str:
        """A short name for one of `locations`, with no secret in it."""
        url = PostgresUrl.read(location)
        return url.schema if url else Path(location).stem

    def crawls(self) -> Iterator[Crawl]:
        """Newest first, passing over what is not a crawl. The caller closes each."""
        for location in self.locations():
            with suppress(UsageError):
                yield self._open_at(location)

    def earlier(self, crawl: Crawl) -> Crawl | None:
        """The last finished crawl of the same site before this one, here or beside it."""
        info = crawl.info()
        beside = Catalog.around(crawl.db.location).locations()
        found = []
        for location in dict.fromkeys([*self.locations(), *beside]):
            with suppress(CrawlError), closing(self._open_at(location)) as other:
                theirs = other.info()
                if theirs.started_at < info.started_at and info.is_like(theirs) and other.is_over():
                    found.append((not other.has_tasks(), theirs.started_at, location))
        return self._open_at(max(found)[2]) if found else None

    def is_newest(self, crawl: Crawl) -> bool:
        newest = [e if "://" in e else str(Path(e).absolute()) for e in self.locations()[:1]]
        return newest == [crawl.db.location]

    def open(self, location: str | None) -> Crawl:
        """An existing crawl: the one named, or else the newest."""
        url = PostgresUrl.read(location)
        if location is not None and (url is None or url.schema):
            if found := self.find(location):
                return self._open_at(found)
            others = [*self.locations(), *Catalog.around(location).locations()]
            names = list(dict.fromkeys(map(without_password, others)))[:50]
            shown = without_password(location)
            advice = suggest(shown, names) if names else "begin one with a start_url."
            raise UsageError(f"There is no crawl database at '{shown}': {advice}")
        catalog = Catalog(location) if url else self
        if newest := next(catalog.crawls(), None):
            return newest
        raise UsageError(
            f"There is no crawl in '{catalog.folder}': give a start_url to begin one "
            "(sitespider crawl URL), or name one with db."
        )

    def find(self, name: str) -> str | None:
        """The location of a crawl that exists."""
        url = PostgresUrl.read(name)
        if url is None and Path(name).expanduser().exists():
            return name
        return self._shelf.find(name) or (Server(url).find(url.schema) if url else None)

    @staticmethod
    def _open_at(location: str) -> Crawl:
        if crawl := load(db := connect(location, must_exist=True)):
            return crawl
        db.close()
        raise UsageError(f"The database '{db.name}' holds no crawl: pass another db.")
