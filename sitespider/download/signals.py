"""Sending Scrapy's `headers_received` and `bytes_received` signals during a transfer."""

from typing import Any

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import StopDownload
from scrapy.http import Headers
from twisted.python.failure import Failure

from sitespider.download.reply import ABORT, Reply

TRANSFER_SIGNALS = signals.headers_received, signals.bytes_received


class SignalSender:
    """Writes to a reply and sends the signals. `stop` is any `StopDownload` from a listener."""

    def __init__(self, crawler: Crawler, request: Request, reply: Reply) -> None:
        self.stop: StopDownload | None = None
        self._crawler = crawler
        self._request = request
        self._reply = reply
        self._has_sent_headers = False

    def write(self, chunk: bytes) -> int | None:
        """Take a piece of the body, as libcurl's write callback."""
        self.send_headers()
        outcome = None
        if not self.stop:
            outcome = self._reply.write(chunk)
            self._send(signals.bytes_received, data=chunk)
        return ABORT if self.stop else outcome

    def send_headers(self) -> None:
        """Send the first signal, unless that has been done."""
        if not self._has_sent_headers and self._reply.has_head:
            self._has_sent_headers = True
            headers = Headers(self._reply.headers)
            length = headers.get(b"Content-Length") or b""
            body_length = int(length) if length.isdigit() else None
            self._send(signals.headers_received, headers=headers, body_length=body_length)

    def _send(self, signal: object, **arguments: Any) -> None:
        crawler = self._crawler
        for _, result in crawler.signals.send_catch_log(
            signal, request=self._request, spider=crawler.spider, **arguments
        ):
            if isinstance(result, Failure) and isinstance(result.value, StopDownload):
                self.stop = result.value
