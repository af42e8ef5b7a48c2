"""The places that hold many crawls: a folder of files, or a PostgreSQL database of schemas."""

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


def _names_for(host: str, longest: int) -> Iterator[str]:
    stem = f"{re.sub(r'[^a-z0-9.-]+', '_', host)[:longest]}-{datetime.now(UTC):{_STAMP}}"
    return (f"{stem}-{number}" if number > 1 else stem for number in count(1))


def _began(path: Path) -> datetime:
    """The file's own time will not do: answering a question may add an index to it."""
    seconds = 0
    with suppress(CrawlError), closing(SqliteDatabase(path, must_exist=True)) as db:
        seconds = db.value("SELECT started_at FROM crawl") or 0
    return datetime.fromtimestamp(seconds, UTC)


class Folder:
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
        ages = {}
        for path in self._path.glob("*.db"):
            stamp = _STAMPED.search(path.stem)
            ages[str(path)] = stamp[1] if stamp else f"{_began(path):{_STAMP}}"
        # Only those begun in the same second need to be opened.
        tied = {stamp for stamp, number in Counter(ages.values()).items() if number > 1}
        return sorted(
            ages,
            key=lambda each: (ages[each], ages[each] in tied and _began(Path(each))),
            reverse=True,
        )

    def find(self, name: str) -> str | None:
        paths = (self._path / each for each in (name, f"{name}.db") if "://" not in name)
        return next((str(path) for path in paths if path.is_file()), None)


class Server:
    def __init__(self, url: PostgresUrl) -> None:
        self._url = PostgresUrl(url.server)
        self.name = self._url.shown

    @contextmanager
    def locked(self) -> Iterator[None]:
        with connect_postgres(self._url).alone_on_the_server():
            yield

    def new_location(self, host: str) -> str:
        """The name needs no quotes in SQL. The caller holds the lock."""
        taken = set(self.locations())
        names = (re.sub(r"\W", "_", f"crawl_{name}".lower()) for name in _names_for(host, 35))
        return next(each for name in names if (each := self._location(name)) not in taken)

    def locations(self) -> list[str]:
        with closing(connect_postgres(self._url)) as db:
            return list(map(self._location, db.schemas_with(VERSION_TABLE)))

    def find(self, name: str) -> str | None:
        """By its schema, or by the address that is shown for it, which lacks the password."""
        location = self._location(name.removeprefix(f"{self.name}#"))
        return location if location in self.locations() else None

    def _location(self, schema: str) -> str:
        return PostgresUrl(self._url.server, schema).whole
