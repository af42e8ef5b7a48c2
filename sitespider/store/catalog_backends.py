"""The catalog's back ends: a folder of SQLite files, or a PostgreSQL database of schemas."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from sitespider.errors import CrawlError
from sitespider.store.locations import connect_postgres
from sitespider.store.postgres_url import PostgresUrl
from sitespider.store.schema import VERSION_TABLE
from sitespider.store.sqlite import SqliteDatabase

_STAMP = "%Y%m%dT%H%M%SZ"
_STAMPED = re.compile(r"-(\d{8}T\d{6}Z)(-\d+)?$")


def _names_for(host: str, max_host_length: int) -> Iterator[str]:
    """Yield names for a new crawl: its host and the time, then the same with -2, -3 and so on."""
    stem = f"{re.sub(r'[^a-z0-9.-]+', '_', host)[:max_host_length]}-{datetime.now(UTC):{_STAMP}}"
    return (f"{stem}-{number}" if number > 1 else stem for number in count(1))


def _started_at(path: Path) -> datetime:
    """Read when a crawl began. The file's own time is no use, since reports write to it."""
    seconds = 0
    with suppress(CrawlError), closing(SqliteDatabase(path, must_exist=True)) as db:
        seconds = db.value("SELECT started_at FROM crawl") or 0
    return datetime.fromtimestamp(seconds, UTC)


class FolderBackend:
    """Keeps each crawl in an SQLite file in one folder."""

    def __init__(self, path: str) -> None:
        self._path = Path(path).expanduser()
        self.name = str(self._path)

    @contextmanager
    def locked(self) -> Iterator[None]:
        yield  # Creating a file is enough to reserve its name.

    def new_location(self, host: str) -> str:
        try:
            self._path.mkdir(parents=True, exist_ok=True)
            for name in _names_for(host, 150):
                with suppress(FileExistsError):
                    (path := self._path / f"{name}.db").touch(exist_ok=False)
                    break
        except OSError as error:
            raise CrawlError(
                f"Cannot create a database in '{self.name}': {error.strerror}. "
                "Set SITESPIDER_DIR to another folder, or pass db."
            ) from None
        return str(path)

    def locations(self) -> list[str]:
        stamps = {}
        for path in self._path.glob("*.db"):
            stamp = _STAMPED.search(path.stem)
            stamps[str(path)] = stamp[1] if stamp else f"{_started_at(path):{_STAMP}}"
        # Only crawls begun in the same second are opened to compare exact times.
        tied = {stamp for stamp, number in Counter(stamps.values()).items() if number > 1}
        return sorted(
            stamps,
            key=lambda each: (stamps[each], stamps[each] in tied and _started_at(Path(each))),
            reverse=True,
        )

    def find(self, name: str) -> str | None:
        paths = (self._path / each for each in (name, f"{name}.db") if "://" not in name)
        return next((str(path) for path in paths if path.is_file()), None)


class PostgresBackend:
    """Keeps each crawl in a schema of one PostgreSQL database."""

    def __init__(self, url: PostgresUrl) -> None:
        self._url = PostgresUrl(url.server)
        self.name = self._url.redacted

    @contextmanager
    def locked(self) -> Iterator[None]:
        with connect_postgres(self._url).catalog_lock():
            yield

    def new_location(self, host: str) -> str:
        """Return a location whose schema needs no quotes in SQL. The caller holds `locked`."""
        taken = set(self.locations())
        names = (re.sub(r"\W", "_", f"crawl_{name}".lower()) for name in _names_for(host, 35))
        return next(each for name in names if (each := self._location(name)) not in taken)

    def locations(self) -> list[str]:
        with closing(connect_postgres(self._url)) as db:
            return list(map(self._location, db.schemas_with(VERSION_TABLE)))

    def find(self, name: str) -> str | None:
        """Find a crawl by its schema's name, or by its location without the password."""
        location = self._location(name.removeprefix(f"{self.name}#"))
        return location if location in self.locations() else None

    def _location(self, schema: str) -> str:
        return PostgresUrl(self._url.server, schema).with_password
