"""Parses a PostgreSQL location and hides its password. Does not need psycopg."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

from sitespider.errors import UsageError

# Finds a password as libpq does, but allows any character in it, since people do not escape them.
_PASSWORD = re.compile(
    r"(?<=://)([^:/@]*):((?:(?![?&]\w+=).)*)(?=@)|([?&])(?:ssl)?password=([^&]*)&?", re.DOTALL
)
_LOOKS_LIKE_SERVER = re.compile(r"://|^postgres(ql)?:|(^|\s)(host|dbname|password) *=")
_MAX_SCHEMA_BYTES = 63


@dataclass(frozen=True, repr=False)
class PostgresUrl:
    """A location of the form `postgresql://...#schema`, in which the schema is optional."""

    server: str
    schema: str = ""

    @classmethod
    def read(cls, location: str | None) -> PostgresUrl | None:
        """Parse a location. Returns None if it is a file's path, or is None."""
        if location is None or not _LOOKS_LIKE_SERVER.search(location):
            return None
        if not location.startswith(("postgresql://", "postgres://")):
            raise UsageError("db needs the name of an SQLite file, or a postgresql:// URL.")
        server, schema = re.fullmatch(r"(?s)(.*?)(?:#([^#@]*))?", location).groups("")  # type: ignore[union-attr]
        if len(schema.encode()) > _MAX_SCHEMA_BYTES:
            raise UsageError(
                f"The name after # in db is over {_MAX_SCHEMA_BYTES} bytes: shorten it."
            )
        return cls(server, schema)

    @property
    def with_password(self) -> str:
        """The location, including any password."""
        return f"{self.server}#{self.schema}" if self.schema else self.server

    @property
    def redacted(self) -> str:
        """The location without its password."""
        server = _PASSWORD.sub(lambda found: found[1] or found[3] or "", self.server).rstrip("?&")
        return PostgresUrl(server, self.schema).with_password

    def hide_password(self, message: str) -> str:
        """Replace the password, and any part of it, in an error message."""
        for found in _PASSWORD.finditer(self.server):
            password = found[2] or found[4] or ""
            # If the password has `@` or `/`, libpq takes a part of it for the host or the port.
            pieces = re.split(r"[@/:]", password)
            for secret in filter(None, (password, unquote(password), *pieces)):
                message = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", message)
        return message
