"""One reply as it arrives: its head, and as much of its body as is wanted."""

import re
from collections.abc import Callable
from pathlib import Path

from scrapy.http import BodyFileResponse, Headers, Response

from sitespider.download.spool import Spool
from sitespider.integration import meta
from sitespider.integration.bodies import decoded_response, response_class
from sitespider.parse.mime import declared_type, media_type
from sitespider.policy.verdicts import REDIRECTS

BodyLimit = Callable[[int, str | None], int]

# What a write callback returns to end the transfer.
ABORT = 0

# Reading a small unwanted body is cheaper than making a new connection.
_WORTH_DRAINING = 64 * 1024
_ENOUGH_TO_SNIFF = 512
_STATUS_LINE = re.compile(rb"HTTP/(\S*)\s+(\d{3})", re.IGNORECASE)


class Reply:
    """Collects what libcurl receives, and builds Scrapy's response from it.

    With `keeps_sample`, a redirect's body is read like any other, and what has come of an unwanted
    one is kept: middlewares take an empty body for a ban.
    """

    def __init__(self, body_limit: BodyLimit, body: Spool, *, keeps_sample: bool = False) -> None:
        self._keeps_sample = keeps_sample
        self._version = b""
        self.head_lines: list[bytes] = []
        self.status = 0
        self.was_aborted = False
        self._body_limit = body_limit
        self.headers: dict[bytes, list[bytes]] = {}
        self.body = body
        self._sniffed: str | None = None
        self._limit: int | None = None
        self._room = 0

    def write(self, chunk: bytes) -> int | None:
        """Take a piece of the body, as libcurl's write callback."""
        if self._limit is None:
            self._set_body_limit(chunk)
        self._room -= len(chunk)
        if self._limit or self._keeps_sample:
            self.body.write(chunk)
        if self._room < 0:
            self.was_aborted = True
            return ABORT
        return None

    @property
    def has_head(self) -> bool:
        """Whether the final head came whole, so that a later error concerns only the body."""
        if self._limit is None and self.head_lines and self.head_lines[-1].isspace():
            self._set_body_limit(b"")
        return self._limit is not None and self.status >= 200

    @property
    def is_usable(self) -> bool:
        """Whether it has its head and, if its body is wanted, some of that."""
        return self.has_head and (self.body.size > 0 or not self._limit)

    @property
    def ends_by_closing(self) -> bool:
        """Whether only the end of the connection marks the end of the body."""
        has_framing = b"Content-Length" in self.headers or b"Transfer-Encoding" in self.headers
        return self.has_head and self._version.startswith(b"1") and not has_framing

    def response(self, url: str, flags: list[str]) -> Response:
        """Build the response. `flags` says how the transfer ended, if it did not end well."""
        body, limit = self.body.read(), self._limit or 0
        if not limit and (flags or self.was_aborted or not self._keeps_sample):
            flags = [meta.STOPPED]
            if self._sniffed:
                self.headers[b"Content-Type"] = [self._sniffed.encode()]
        kind = response_class(url, self._header(b"Content-Type"), body)
        response = self._completed(kind(url, self.status, body=body, flags=flags))
        is_encoded = b"Content-Encoding" in self.headers and (limit or self._keeps_sample)
        return decoded_response(response, limit) if is_encoded or self.was_cut else response

    def file_response(self, url: str, flags: list[str], path: Path) -> Response:
        """Build a response whose body is in this file, as it was sent."""
        self.body.save(path)
        return self._completed(BodyFileResponse(url, self.status, flags=flags, body_file=path))

    @property
    def was_cut(self) -> bool:
        """Whether the body is wanted, and has gone over its limit."""
        return self.was_aborted and bool(self._limit)

    def _completed(self, response: Response) -> Response:
        response.headers = headers = Headers()
        dict.update(headers, self.headers)  # They are in the form that it would give them.
        response.protocol = (
            "h2" if self._version == b"2" else f"HTTP/{self._version.decode('latin-1')}"
        )
        return response

    def _set_body_limit(self, first_chunk: bytes) -> None:
        self._read_head()
        kind = declared_type(self._header(b"Content-Type"))
        is_encoded = b"Content-Encoding" in self.headers
        if kind is None and len(first_chunk) >= _ENOUGH_TO_SNIFF and not is_encoded:
            kind = self._sniffed = media_type("", first_chunk)
        is_redirect = self.status in REDIRECTS and b"Location" in self.headers
        is_skipped = is_redirect and not self._keeps_sample
        self._limit = self._room = 0 if is_skipped else self._body_limit(self.status, kind)
        if not self._limit and b"Content-Length" in self.headers:
            self._room = _WORTH_DRAINING

    def _read_head(self) -> None:
        values: list[bytes] = []
        for line in self.head_lines:
            name, colon, value = line.partition(b":")
            if status := _STATUS_LINE.match(line):  # An interim one, such as 103, may come first.
                self.headers.clear()
                self.status, self._version = int(status[2]), status[1]
            elif line.startswith((b" ", b"\t")) and values:
                values[-1] += b" " + line.strip()
            elif colon:
                values = self.headers.setdefault(name.strip().title(), [])
                values.append(value.strip())

    def _header(self, name: bytes) -> str:
        return b", ".join(self.headers.get(name, ())).decode("latin-1")
