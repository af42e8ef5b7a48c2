"""Parses a PostgreSQL location and hides its password. Does not need psycopg."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

from sitespider.errors import UsageError

# As libpq reads it, except that a password may hold anything, since people do not escape them.
_PASSWORD = re.compile(
    r"(?<=://)([^:/@]*):((?:(?![?&]\w+=).)*)(?=@)|([?&])(?:ssl)?password=([^&]*)&?", re.DOTALL
)
_MEANT_AS_A_SERVER = re.compile(r"://|^postgres(ql)?:|(^|\s)(host|dbname|password) *=")
_LONGEST_NAME = 63


@dataclass(frozen=True, repr=False)
class PostgresUrl:
    server: str
    schema: str = ""

    @classmethod
    def read(cls, location: str | None) -> "PostgresUrl | None":
        """None for a file."""
        if location is None or not _MEANT_AS_A_SERVER.search(location):
            return None
        if not location.startswith(("postgresql://", "postgres://")):
            raise UsageError("db needs the name of an SQLite file, or a postgresql:// URL.")
        server, schema = re.fullmatch(r"(?s)(.*?)(?:#([^#@]*))?", location).groups("")  # type: ignore[union-attr]
        if len(schema.encode()) > _LONGEST_NAME:
            raise UsageError(f"The name after # in db is over {_LONGEST_NAME} bytes: shorten it.")
        return cls(server, schema)

    @property
    def whole(self) -> str:
        return f"{self.server}#{self.schema}" if self.schema else self.server

    @property
    def shown(self) -> str:
        server = _PASSWORD.sub(lambda found: found[1] or found[3] or "", self.server).rstrip("?&")
        return PostgresUrl(server, self.schema).whole

    def hide_password(self, message: str) -> str:
        for found in _PASSWORD.finditer(self.server):
            password = found[2] or found[4] or ""
            # Where it has `@` or `/`, libpq takes a piece of it for the host or the port.
            pieces = re.split(r"[@/:]", password)
            for secret in filter(None, (password, unquote(password), *pieces)):
                message = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", message)
        return message
