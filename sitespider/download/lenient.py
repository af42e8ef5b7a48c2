"""Fetching a reply again whose head libcurl refuses and a browser accepts, to parse it here.

libcurl still connects, with the same guard, certificates and proxy, and still writes the request.
"""

import re
import selectors
import time
from collections.abc import Iterable
from contextlib import suppress

import pycurl

from sitespider.download.client import set_connect_only
from sitespider.download.reply import Reply

# Such as a header with no colon, a length that is no number, or a blank line before the status.
# libcurl gives the first of these codes for HTTP too.
REFUSED_HEADS = frozenset(
    {
        pycurl.E_FTP_WEIRD_SERVER_REPLY,
        pycurl.E_UNSUPPORTED_PROTOCOL,
        pycurl.E_BAD_CONTENT_ENCODING,
        100,  # CURLE_TOO_LARGE, for a line over 100 KB, which pycurl does not name.
    }
)

_STATUS = re.compile(rb"(?is).{0,4}?http/\S* +([1-9]\d\d)")
_BLANK_LINE = re.compile(rb"\r?\n\r?\n")
# A browser passes over up to four bytes before the status line, and they may be a blank line.
_MAX_PREFIX_SIZE = 4
_LENGTH = re.compile(rb"(?im)^content-length: *(\d{1,15})\s*$")
_MAX_HEAD_SIZE = 256 * 1024


def read_leniently(curl: pycurl.Curl, reply: Reply, timeout: float) -> bool:
    """Fill `reply`, and say whether that worked. This blocks, and uses up the handle."""
    deadline = time.monotonic() + timeout
    try:
        request = _request_of(curl)
        set_connect_only(curl)
        curl.perform()
        curl.send(request)
        return _read(curl, reply, deadline)
    except pycurl.error, OSError:
        return False


def _request_of(curl: pycurl.Curl) -> bytes:
    """Capture the request that libcurl sends. It is HTTP/1.0, so its answer has no chunks."""
    sent: list[bytes] = []

    def capture(kind: int, data: bytes) -> None:
        if kind == pycurl.INFOTYPE_HEADER_OUT and data.startswith(b"GET "):
            sent.append(data)

    curl.setopt(pycurl.HTTP_VERSION, pycurl.CURL_HTTP_VERSION_1_0)
    curl.setopt(pycurl.VERBOSE, True)
    curl.setopt(pycurl.DEBUGFUNCTION, capture)
    curl.setopt(pycurl.HEADERFUNCTION, lambda line: 0)
    curl.setopt(pycurl.WRITEFUNCTION, lambda chunk: 0)
    with suppress(pycurl.error):
        curl.perform()
    curl.setopt(pycurl.VERBOSE, False)
    curl.setopt(pycurl.HEADERFUNCTION, lambda line: None)
    return b"".join(sent[-1:])


def _read(curl: pycurl.Curl, reply: Reply, deadline: float) -> bool:
    head, chunk = split_head(iter(lambda: _receive(curl, deadline), b""))
    if not (status := _STATUS.match(head)):
        return False
    fields = head[status.end() :].partition(b"\n")[2]
    lengths = set(map(int, _LENGTH.findall(fields)))
    if len(lengths) > 1:
        return False  # A browser too refuses to choose between them.
    reply.head_lines += [
        b"HTTP/1.0 " + status[1],
        *fields.replace(b"\0", b" ").splitlines(),
        b"\r\n",
    ]
    left = lengths.pop() if lengths else 2**62
    while left > 0 and (chunk := chunk or _receive(curl, deadline)):
        if reply.write(chunk[:left]) is not None:
            break
        left, chunk = left - len(chunk), b""
    return reply.has_head


def split_head(chunks: Iterable[bytes]) -> tuple[bytes, bytes]:
    """Read up to the blank line. Returns the head and what came after it, or nothing if no end."""
    data = bytearray()
    for chunk in chunks:
        # Only the new bytes are searched, and those of a blank line that they may complete.
        start = max(len(data) - len(b"\r\n\r"), _MAX_PREFIX_SIZE)
        data += chunk
        if end := _BLANK_LINE.search(data, start):
            return bytes(data[: end.start()]), bytes(data[end.end() :])
        if len(data) > _MAX_HEAD_SIZE:
            break
    return b"", b""


def _receive(curl: pycurl.Curl, deadline: float) -> bytes:
    while time.monotonic() < deadline:
        with suppress(BlockingIOError):
            return curl.recv(65536)
        with selectors.DefaultSelector() as selector:
            selector.register(curl.getinfo(pycurl.ACTIVESOCKET), selectors.EVENT_READ)
            selector.select(deadline - time.monotonic())
    raise TimeoutError
