"""Download errors that are both a `FetchError` and the exception that Scrapy would raise."""

import re

from scrapy import Request, exceptions
from scrapy.crawler import Crawler
from scrapy.http import Response

from sitespider.items import Reason
from sitespider.policy.verdicts import FetchError


class NotSentError(FetchError, exceptions.IgnoreRequest):
    """The crawler itself decided not to send the request."""

    may_be_transient = False


class TooLargeError(FetchError, exceptions.DownloadCancelledError):
    """The response to a user's request is over `DOWNLOAD_MAXSIZE`."""

    may_be_transient = False


class DataLossError(FetchError, exceptions.ResponseDataLossError):
    """The connection ended before the response to a user's request did."""


class DnsError(FetchError, exceptions.CannotResolveHostError):
    """The host's name has no address."""


class RefusedError(FetchError, exceptions.DownloadConnectionRefusedError):
    """No connection could be made."""


class TimedOutError(FetchError, exceptions.DownloadTimeoutError):
    """The response did not come within the timeout."""


class TransferError(FetchError, exceptions.DownloadFailedError):
    """The transfer failed in any other way."""


_TYPES: dict[Reason, type[FetchError]] = {
    "dns": DnsError,
    "refused": RefusedError,
    "timeout": TimedOutError,
}
# Each handler has exceptions of its own, but their names and messages use the same words.
_WORDS: dict[Reason, re.Pattern[str]] = {
    "proxy": re.compile(r"proxy|tunnel"),
    "network": re.compile(r"too many open files|network is (unreachable|down)"),
    "timeout": re.compile(r"time(d[ _])?out"),
    "dns": re.compile(r"resolve|dns"),
    "tls": re.compile(r"ssl|tls|cert"),
    "refused": re.compile(r"refused|unreachable|(failed to|cannot|could ?n.t) connect"),
}
# A URL, and the TLS settings that aiohttp prints for any connection.
_NOISE = re.compile(r"\S+://\S+|\bssl:(<[^>]*>|\w+)")
_EQUIVALENT = "_sitespider_fetch_error"


def download_error(kind: Reason, detail: str, *, reason: Reason | None = None) -> FetchError:
    """Make the error for a request that got no usable response.

    `kind` says how it failed. `reason` is given where the fault is this machine's or its proxy's.
    """
    return _TYPES.get(kind, TransferError)(reason or kind, detail)


def mark_as_download_error(error: Exception, host: str) -> None:
    """Note that another download handler raised this, so that `as_fetch_error` knows it."""
    message = str(error).partition("\n")[0]
    text = _NOISE.sub("", f"{type(error).__name__} {message}").replace(host, "").lower()
    reason: Reason = next(
        (reason for reason, words in _WORDS.items() if words.search(text)), "protocol"
    )
    equivalent = FetchError(reason, message or type(error).__name__)
    equivalent.is_transient = not isinstance(error, exceptions.DownloadCancelledError)
    setattr(error, _EQUIVALENT, equivalent)


def as_fetch_error(error: BaseException) -> FetchError | None:
    """Give the `FetchError` for a failed download, or None if the error is anything else."""
    return error if isinstance(error, FetchError) else getattr(error, _EQUIVALENT, None)


async def download(crawler: Crawler, request: Request) -> Response:
    """Send one of the crawl's own requests now. Whichever handler fails, it raises `FetchError`."""
    try:
        return await crawler.engine.download_async(request)
    except Exception as error:
        raise as_fetch_error(error) or error from None
