"""How much of a body is read: what the crawl keeps, or all that Scrapy would give a user's code."""

import logging
import sys
from functools import lru_cache

from scrapy import Request
from scrapy.http import HtmlResponse, Response
from scrapy.responsetypes import responsetypes
from scrapy.settings import BaseSettings

from sitespider.frontier.task import Task
from sitespider.integration import meta
from sitespider.integration.errors import DataLossError, TimedOutError, TooLargeError, TransferError
from sitespider.integration.responses import header
from sitespider.parse.content_coding import CodingError, decode_content
from sitespider.parse.mime import HTML_TYPES, media_type
from sitespider.policy.verdicts import FetchError

logger = logging.getLogger(__name__)

# What is decompressed of a body that nobody has asked for.
_SAMPLE_SIZE = 2**20


class BodyRules:
    """The crawl's own requests have `meta.BODY_LIMIT`, and a body beyond that is cut and flagged.

    Any other request is a user's, and fails as in Scrapy if its body is not whole. A user's GET for
    a row is both: the row is made of whatever came, and the callback gets only a whole body.
    """

    def __init__(self, settings: BaseSettings, max_size: int, *, is_plain: bool) -> None:
        self._settings = settings
        self._max_size = max_size
        self._is_plain = is_plain
        self._is_cached = settings.getbool("HTTPCACHE_ENABLED")

    def read_limit(self, request: Request, status: int, kind: str | None) -> int:
        """Give how many bytes to read. A media type of None is not known yet."""
        body_limit = request.meta.get(meta.BODY_LIMIT)
        kept: int = body_limit(status, kind) if body_limit else 0
        if self._is_plain and body_limit:
            return kept
        if is_user_request(request):
            return max(kept, self._user_limit(request))
        # A callback may handle an error page, and the cache takes only what is whole.
        return kept or (self._max_size if status >= 300 or self._is_cached else 0)

    def error_for(self, request: Request, size: int, flags: list[str]) -> FetchError | None:
        """Give the error that Scrapy would raise for a user's request with such a body, if any."""
        limit = self._user_limit(request)
        if meta.TOO_LARGE in flags or size > limit:
            logger.warning(
                "Cancelled %s, which is over DOWNLOAD_MAXSIZE (%d bytes)", request, limit
            )
            return TooLargeError("truncated", f"the body is over {limit:,} bytes")
        # As in Scrapy, a request that sets its own limit gets no warning by default.
        usual = 0 if "download_maxsize" in request.meta else self._settings["DOWNLOAD_WARNSIZE"]
        if 0 < int(request.meta.get("download_warnsize", usual)) < size:
            logger.warning(
                "Received %d bytes for %s, which is over DOWNLOAD_WARNSIZE", size, request
            )
        default = self._settings.getbool("DOWNLOAD_FAIL_ON_DATALOSS")
        if not request.meta.get("download_fail_on_dataloss", default):
            return None
        if meta.TOO_SLOW in flags:
            return TimedOutError("timeout", "the body did not end within the timeout")
        if meta.CUT_SHORT in flags:
            return DataLossError("protocol", "the connection ended before the body did")
        return None

    def _user_limit(self, request: Request) -> int:
        limit = request.meta.get("download_maxsize", self._settings["DOWNLOAD_MAXSIZE"])
        return int(limit) or sys.maxsize - 1


def is_user_request(request: Request) -> bool:
    """Whether a user's code made it, even if it also serves a row."""
    task: Task | None = request.meta.get(meta.TASK)
    return meta.BODY_LIMIT not in request.meta or bool(task and task.user_request)


def decoded_response(response: Response, limit: int) -> Response:
    """Decompress a body, and cut it at the limit. With none it is a sample, which may be bad."""
    body, flags, headers = response.body, response.flags, response.headers
    coding = header(response, b"Content-Encoding")
    size = limit or _SAMPLE_SIZE
    if coding:
        try:
            body = decode_content(body, coding, size + 1)
        except CodingError as error:
            if limit:
                raise TransferError("protocol", str(error)) from None
        del headers[b"Content-Encoding"]
    if limit and (len(body) > limit or len(response.body) > limit):
        body, flags = body[:limit], [meta.TOO_LARGE]
    elif coding and len(body) > size:
        flags = [meta.STOPPED]
    if coding and flags:  # It would pass for the size of the whole body.
        headers.pop(b"Content-Length", None)
    kind = response_class(response.url, header(response, b"Content-Type"), body)
    if body is response.body and isinstance(response, kind):
        return response
    decoded = kind(response.url, response.status, body=body, flags=flags)
    decoded.headers, decoded.certificate = headers, response.certificate
    decoded.ip_address, decoded.protocol = response.ip_address, response.protocol
    return decoded


def response_class(url: str, content_type: str, body: bytes) -> type[Response]:
    """Choose by the type that a browser sees, and else as Scrapy does, by the URL and the body."""
    kind = _class_of_type(media_type(content_type, body))
    return responsetypes.from_args(url=url, body=body) if kind is Response else kind


@lru_cache(256)
def _class_of_type(kind: str | None) -> type[Response]:
    return HtmlResponse if kind in HTML_TYPES else responsetypes.from_mimetype(kind or "")
