"""The download handler for http and https."""

import asyncio
import re
from functools import partial
from typing import Any, Self, cast

import pycurl
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.python import to_bytes

from sitespider.download.client import Client, Handle
from sitespider.download.identity import Identity
from sitespider.download.lenient import REFUSED_HEADS, read_leniently
from sitespider.download.reply import Reply
from sitespider.download.spool import Spool, SpoolBudget
from sitespider.frontier.task import Task
from sitespider.integration import meta
from sitespider.integration.run import frontier_of, run_of
from sitespider.items import Reason
from sitespider.parse.cookies import MAX_COOKIE_HEADER
from sitespider.policy.urls import absolute, host_and_port, origin_of
from sitespider.policy.verdicts import FetchError, NotSentError

_REASONS: dict[int, Reason] = {
    pycurl.E_URL_MALFORMAT: "invalid-url",
    pycurl.E_COULDNT_RESOLVE_HOST: "dns",
    pycurl.E_COULDNT_RESOLVE_PROXY: "dns",
    pycurl.E_COULDNT_CONNECT: "refused",
    pycurl.E_OPERATION_TIMEDOUT: "timeout",
    pycurl.E_SSL_CONNECT_ERROR: "tls",
    pycurl.E_PEER_FAILED_VERIFICATION: "tls",
    pycurl.E_SSL_CIPHER: "tls",
    pycurl.E_SSL_CACERT_BADFILE: "tls",
}
_TIMING = re.compile(r" after \d+ (ms|milliseconds)( with .* received)?")
_LINE_BREAK = re.compile(rb"[\r\n\0]")


class CurlDownloadHandler:
    """Downloads with libcurl, following no redirect. With no response, it raises `FetchError`."""

    lazy = True

    def __init__(self, crawler: Crawler) -> None:
        self._frontier = frontier_of(crawler)
        job = run_of(crawler).job
        assert job
        self._identity = Identity(job.options, job.cookies, crawler.settings)
        self._stats = crawler.stats
        self._spool_budget = SpoolBudget()
        self._clients: dict[tuple[bool, bool], tuple[Client, dict[bytes, bytes]]] = {}

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def close(self) -> None:
        for client, _ in self._clients.values():
            await client.close()

    async def download_request(self, request: Request) -> Response:
        task: Task | None = request.meta.get(meta.TASK)
        body = Spool(self._spool_budget)
        try:
            reply, flags = await self._transfer(request, task, body)
            # A request with no task must not wait: a task that holds bytes may be waiting for it.
            if task and self._frontier.budget.is_full:
                await self._frontier.budget.wait_for_room()
            response = reply.response(request.url, flags)
        finally:
            body.clear()
        if task:
            self._frontier.hold(task, len(response.body))
        return response

    async def _transfer(
        self, request: Request, task: Task | None, body: Spool
    ) -> tuple[Reply, list[str]]:
        """Return the reply, and the flags that say how it ended."""
        url = request.url if task and request.url == task.claim.url else absolute(request.url)
        if url is None:
            raise NotSentError("invalid-url", "it is not an http(s) URL")
        origin = origin_of(url)
        client, headers = self._client_for(origin)
        handle = client.acquire()
        try:
            self._guard(handle, origin, is_proxied=bool(request.meta.get("proxy")))
            _add_cookies(handle, request, url)
            options = self._options(request, url, headers)
            # What a request leaves on a handle, beyond the usual options, must not reach the next.
            handle.is_single_use = request.method != "GET" or bool(request.body)
            reply = self._reply_for(request, body)
            handle.prepare(
                options | _method_options(request) if handle.is_single_use else options, reply
            )
            try:
                await client.perform(handle.curl)
                flags: list[str] = []
            except pycurl.error as error:
                reply, flags = await self._recover_reply(request, handle, reply, error)
            if not reply.has_head:
                raise FetchError("protocol", "the reply ended within its headers")
            self._record_transfer(handle, request, origin)
        except FetchError:
            self._stats.inc_value("downloader/exception_count")
            client.release(handle)
            raise
        client.release(handle)
        return reply, flags

    def _reply_for(self, request: Request, body: Spool) -> Reply:
        size = request.meta.get("download_maxsize") or self._frontier.policy.options.max_size
        return Reply(request.meta.get(meta.BODY_LIMIT) or (lambda status, kind: size), body)

    def _timeout_for(self, request: Request) -> float:
        return float(request.meta.get("download_timeout") or self._frontier.policy.options.timeout)

    def _client_for(self, origin: str) -> tuple[Client, dict[bytes, bytes]]:
        site = self._frontier.policy.site
        is_trusted = site.trusts(origin)
        key = is_trusted or site.owns(origin), is_trusted
        if key not in self._clients:
            client = Client(self._identity.profile(is_site=key[0], is_trusted=is_trusted))
            self._clients[key] = client, self._identity.headers(is_trusted=is_trusted)
        return self._clients[key]

    def _guard(self, handle: Handle, origin: str, is_proxied: bool) -> None:
        allows = partial(self._frontier.guard.allows, origin)
        handle.may_connect = (lambda address: True) if is_proxied else allows
        # A proxy looks names up for itself, so all that we can judge is the host as written.
        if is_proxied and not allows(host := host_and_port(origin)[0]):
            raise NotSentError("private-address", f"{host} is a private address")

    def _options(
        self, request: Request, url: str, default_headers: dict[bytes, bytes]
    ) -> dict[int, Any]:
        lines = default_headers.copy()
        for name, values in request.headers.items():
            lines[name.lower()] = _LINE_BREAK.sub(b" ", name + b": " + b", ".join(values))
        proxy_login = lines.pop(b"proxy-authorization", None)
        # Given as an option, it joins the jar's cookies in one header, but is dropped if that
        # grows too long. As a header of its own it is always sent whole.
        cookie = b""
        if len(lines.get(b"cookie", b"")) < MAX_COOKIE_HEADER // 2:
            cookie = lines.pop(b"cookie", b"").partition(b":")[2].strip()
        proxy = request.meta.get("proxy") or ""
        return {
            pycurl.URL: url,
            pycurl.HTTPHEADER: list(lines.values()),
            pycurl.COOKIE: cookie or None,
            pycurl.TIMEOUT_MS: int(1000 * self._timeout_for(request)),
            pycurl.PROXY: proxy,
            # libcurl would change `%2f` to `%2F`.
            pycurl.REQUEST_TARGET: _target(url, proxy),
            pycurl.PROXYHEADER: [proxy_login] if proxy_login else None,
        }

    async def _recover_reply(
        self, request: Request, handle: Handle, reply: Reply, error: pycurl.error
    ) -> tuple[Reply, list[str]]:
        """Return what a browser would still have of a failed transfer, and its response flags."""
        code, message = cast(tuple[int, str], error.args)
        if reply.was_aborted:
            return reply, []
        if code in REFUSED_HEADS and not handle.is_single_use:
            reply.body.clear()
            handle.is_single_use, again = True, self._reply_for(request, reply.body)
            timeout = self._timeout_for(request)
            if await asyncio.to_thread(read_leniently, handle.curl, again, timeout):
                return again, []
        # With no response code, the head that came was a proxy's.
        elif handle.curl.getinfo(pycurl.RESPONSE_CODE) and reply.is_usable:
            return reply, [meta.TOO_SLOW if code == pycurl.E_OPERATION_TIMEDOUT else meta.CUT_SHORT]
        if address := handle.refused_address:
            raise NotSentError("private-address", f"{address} is a private address") from None
        raise FetchError(_REASONS.get(code, "protocol"), _TIMING.sub("", message)) from None

    def _record_transfer(self, handle: Handle, request: Request, origin: str) -> None:
        info = handle.curl.getinfo
        request.meta["download_latency"] = info(pycurl.TOTAL_TIME)
        self._stats.inc_value("downloader/response_count")
        received = info(pycurl.SIZE_DOWNLOAD_T) + info(pycurl.HEADER_SIZE)
        self._stats.inc_value("downloader/response_bytes", received)
        if not self._frontier.guard.private_site:
            is_proxied = request.meta.get("proxy")
            address = host_and_port(origin)[0] if is_proxied else info(pycurl.PRIMARY_IP)
            self._frontier.guard.record_response(origin, address)


def _target(url: str, proxy: str) -> str:
    is_relayed = proxy.startswith("http") and url.startswith("http:")
    return url if is_relayed else url.removeprefix(origin_of(url))


def _method_options(request: Request) -> dict[int, Any]:
    if request.method == "HEAD":
        return {pycurl.NOBODY: True}
    body = {pycurl.POSTFIELDS: request.body} if request.body or request.method == "POST" else {}
    return body | {pycurl.CUSTOMREQUEST: request.method}


def _add_cookies(handle: Handle, request: Request, url: str) -> None:
    """Put a request's own cookies in the jar, as Scrapy does."""
    cookies: Any = request.cookies
    if isinstance(cookies, dict):
        cookies = [{"name": name, "value": value} for name, value in cookies.items()]
    for cookie in cookies:
        domain = cookie.get("domain")
        fields = (
            domain or host_and_port(url)[0], "TRUE" if domain else "FALSE",
            cookie.get("path") or "/", "TRUE" if cookie.get("secure") else "FALSE", 0,
            cookie["name"], cookie["value"],
        )  # fmt: skip
        line = b"\t".join(f if isinstance(f, bytes) else to_bytes(str(f)) for f in fields)
        handle.curl.setopt(pycurl.COOKIELIST, line)
