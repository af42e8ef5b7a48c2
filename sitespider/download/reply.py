"""One reply as it arrives: its head, and as much of its body as is wanted."""

import re
from collections.abc import Callable
from functools import lru_cache

from scrapy.http import Headers, HtmlResponse, Response
from scrapy.responsetypes import responsetypes

from sitespider.download.spool import Spool
from sitespider.integration import meta
from sitespider.parse.content_coding import CodingError, decode_content
from sitespider.parse.mime import HTML_TYPES, declared_type, media_type
from sitespider.policy.verdicts import REDIRECTS, FetchError

BodyLimit = Callable[[int, str | None], int]

# Reading a small unwanted body is cheaper than making a new connection.
_WORTH_DRAINING = 64 * 1024
_ENOUGH_TO_SNIFF = 512
_ABORT = 0
_STATUS_LINE = re.compile(rb"HTTP/\S*\s+(\d{3})", re.IGNORECASE)


class Reply:
    """Collects what libcurl receives, and builds Scrapy's response from it."""

    def __init__(self, body_limit: BodyLimit, body: Spool) -> None:
        self.head_lines: list[bytes] = []
        self.status = 0
        self.was_aborted = False
        self._body_limit = body_limit
        self._headers: dict[bytes, list[bytes]] = {}
        self.body = body
        self._sniffed: str | None = None
        self._limit: int | None = None
        self._room = 0

    def write(self, chunk: bytes) -> int | None:
        """Take a piece of the body, as libcurl's write callback."""
        if self._limit is None:
            self._set_body_limit(chunk)
        self._room -= len(chunk)
        if self._limit:
            self.body.write(chunk)
        if self._room < 0:
            self.was_aborted = True
            return _ABORT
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

    def response(self, url: str, flags: list[str]) -> Response:
        """Build the response. `flags` says how the transfer ended, if it did not end well."""
        body = self.body.read()
        if not self._limit:
            flags = [meta.UNREAD]
        elif coding := self._header(b"Content-Encoding"):
            try:
                body = decode_content(body, coding, self._limit + 1)
            except CodingError as error:
                raise FetchError("protocol", str(error)) from None
            del self._headers[b"Content-Encoding"]
        if self._limit and (self.was_aborted or len(body) > self._limit):
            body, flags = body[: self._limit], [meta.TOO_LARGE]
        if not self._limit and self._sniffed:
            self._headers[b"Content-Type"] = [self._sniffed.encode()]
        kind = _class_for(media_type(self._header(b"Content-Type"), body))
        response = kind(url, self.status, body=body, flags=flags)
        response.headers = headers = Headers()
        dict.update(headers, self._headers)  # They are in the form that it would give them.
        return response

    def _set_body_limit(self, first_chunk: bytes) -> None:
        self._read_head()
        kind = declared_type(self._header(b"Content-Type"))
        is_encoded = b"Content-Encoding" in self._headers
        if kind is None and len(first_chunk) >= _ENOUGH_TO_SNIFF and not is_encoded:
            kind = self._sniffed = media_type("", first_chunk)
        is_redirect = self.status in REDIRECTS and b"Location" in self._headers
        self._limit = self._room = 0 if is_redirect else self._body_limit(self.status, kind)
        if not self._limit and b"Content-Length" in self._headers:
            self._room = _WORTH_DRAINING

    def _read_head(self) -> None:
        values: list[bytes] = []
        for line in self.head_lines:
            name, colon, value = line.partition(b":")
            if status := _STATUS_LINE.match(line):  # An interim one, such as 103, may come first.
                self._headers.clear()
                self.status = int(status[1])
            elif line.startswith((b" ", b"\t")) and values:
                values[-1] += b" " + line.strip()
            elif colon:
                values = self._headers.setdefault(name.strip().title(), [])
                values.append(value.strip())

    def _header(self, name: bytes) -> str:
        return b", ".join(self._headers.get(name, ())).decode("latin-1")


@lru_cache(256)
def _class_for(kind: str | None) -> type[Response]:
    return HtmlResponse if kind in HTML_TYPES else responsetypes.from_mimetype(kind or "")
