"""The address guard and the limits on bodies, for a download handler other than ours."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadCancelledError, IgnoreRequest, NotConfigured, StopDownload
from scrapy.http import Headers, Response
from scrapy.utils.misc import load_object

from sitespider import log
from sitespider.integration import components, meta
from sitespider.integration.bodies import decoded_response
from sitespider.integration.errors import NotSentError, mark_as_download_error
from sitespider.integration.run import frontier_of, run_of
from sitespider.middlewares.addresses import addresses_of
from sitespider.parse.mime import declared_type
from sitespider.policy.urls import absolute, host_and_port, origin_of

# For the crawl's own requests, which accept an incomplete body. The size bounds a handler that
# cannot be stopped by a signal.
_LENIENT = {"download_maxsize": 2**30, "download_warnsize": 0, "download_fail_on_dataloss": False}
_PAGE_INIT_CALLBACK = "playwright_page_init_callback"


@dataclass
class _Transfer:
    origin: str
    address: str | None
    # The request's own values for the meta keys that are changed during the transfer.
    replaced_meta: dict[str, Any] = field(default_factory=dict)
    media_type: str | None = None
    received: int = 0


class HandlerGuardMiddleware:
    """Does around another handler what ours does within a transfer.

    Names are looked up before the request. A body is stopped at its limit if the handler sends
    Scrapy's signals, and otherwise cut once it has come.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._frontier = frontier_of(crawler)
        self._bodies = run_of(crawler).bodies
        self._handlers = components.other_handlers(crawler.settings)
        if not self._handlers:
            raise NotConfigured
        crawler.signals.connect(self._note_headers, signals.headers_received)
        crawler.signals.connect(self._count_bytes, signals.bytes_received)
        log.logger.warning(
            "%s makes its own connections, so the private-address guard sees only what a name "
            "resolves to beforehand, and a body may be read whole before max_size cuts it. If it "
            "follows redirects or loads frames itself, as a browser does, no guard sees those, "
            "and they may carry auth and header to another host.",
            " or ".join(dict.fromkeys(self._handlers.values())),
        )

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_request(self, request: Request) -> None:
        handler = request.meta.get("download_handler") or request.url.partition(":")[0]
        if handler not in self._handlers or (url := absolute(request.url)) is None:
            return
        origin = origin_of(url)
        is_proxied = request.meta.get("proxy")
        addresses = [host_and_port(origin)[0]] if is_proxied else await addresses_of(origin)
        for address in addresses:
            if not self._frontier.guard.allows(origin, address):
                raise NotSentError("private-address", f"{address} is a private address")
        transfer = request.meta[meta.TRANSFER] = _Transfer(origin, next(iter(addresses), None))
        changes: dict[str, Any] = dict(_LENIENT) if meta.BODY_LIMIT in request.meta else {}
        if request.meta.get("playwright"):
            changes[_PAGE_INIT_CALLBACK] = partial(
                _give_browser_cookies, request.meta.get(_PAGE_INIT_CALLBACK)
            )
        transfer.replaced_meta = {key: request.meta.get(key) for key in changes}
        request.meta.update(changes)

    async def process_response(self, request: Request, response: Response) -> Response:
        if (transfer := _end_transfer(request)) is None:
            return response
        if transfer.address:
            self._frontier.guard.record_response(transfer.origin, transfer.address)
        if meta.BODY_LIMIT not in request.meta:
            return response
        limit = self._bodies.read_limit(request, response.status, _type_in(response.headers))
        response = decoded_response(response, limit)
        if task := request.meta.get(meta.TASK):
            self._frontier.hold(task, len(response.body))
            reached, policy = absolute(response.url), self._frontier.policy
            if reached and policy.row_url(reached) != policy.row_url(absolute(request.url) or ""):
                request.meta[meta.BROWSER_REDIRECT] = reached, "the download handler followed it"
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        is_cancelled = isinstance(exception, DownloadCancelledError)
        is_ending = is_cancelled and not self._crawler.engine.running
        transfer = _end_transfer(request)
        if transfer and not (is_ending or isinstance(exception, IgnoreRequest)):
            mark_as_download_error(exception, host_and_port(transfer.origin)[0])

    def _note_headers(self, request: Request, headers: Headers) -> None:
        if transfer := request.meta.get(meta.TRANSFER):
            transfer.media_type = _type_in(headers)

    def _count_bytes(self, request: Request, data: bytes) -> None:
        transfer: _Transfer | None = request.meta.get(meta.TRANSFER)
        if transfer is None or meta.BODY_LIMIT not in request.meta:
            return
        transfer.received += len(data)
        # The signals do not give the status.
        limits = (
            self._bodies.read_limit(request, each, transfer.media_type) for each in (200, 404)
        )
        if transfer.received > max(limits):
            raise StopDownload(fail=False)


async def _give_browser_cookies(user_callback: Any, page: Any, request: Request) -> None:
    """Put the request's cookies in scrapy-playwright's browser, which ignores the header.

    One that the browser has already is left, since the site may have changed it.
    """
    known = {cookie["name"] for cookie in await page.context.cookies(request.url)}
    header = (request.headers.get(b"Cookie") or b"").decode("latin-1")
    pairs = (pair.strip().partition("=") for pair in header.split(";") if "=" in pair)
    url = f"{origin_of(request.url)}/"
    await page.context.add_cookies(
        [
            {"name": name, "value": value, "url": url}
            for name, _, value in pairs
            if name not in known
        ]
    )
    if user_callback:
        await load_object(user_callback)(page, request)


def _type_in(headers: Headers) -> str | None:
    return declared_type(b", ".join(headers.getlist(b"Content-Type")).decode("latin-1"))


def _end_transfer(request: Request) -> _Transfer | None:
    transfer: _Transfer | None = request.meta.pop(meta.TRANSFER, None)
    for key, value in transfer.replaced_meta.items() if transfer else ():
        del request.meta[key]
        if value is not None:
            request.meta[key] = value
    return transfer
