"""The download handler for http and https."""

import asyncio
import re
from functools import lru_cache, partial
from ipaddress import ip_address
from pathlib import Path
from typing import Any, Self, cast
from urllib.parse import urlsplit

import pycurl
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from sitespider.download.client import Client, Handle
from sitespider.download.failures import error_of
from sitespider.download.lenient import REFUSED_HEADS, read_leniently
from sitespider.download.pauses import PauseCounter
from sitespider.download.profiles import Profiles
from sitespider.download.reply import Reply
from sitespider.download.resolver import Resolver
from sitespider.download.signals import TRANSFER_SIGNALS, SignalSender
from sitespider.download.spool import Spool, SpoolBudget
from sitespider.download.stats import TransferStats
from sitespider.download.transfer_options import TransferOptions, method_options
from sitespider.download.workarounds import Workarounds
from sitespider.frontier.task import Task
from sitespider.integration import meta
from sitespider.integration.addon import credentials_of
from sitespider.integration.errors import NotSentError, download_error
from sitespider.integration.mode import has_listeners
from sitespider.integration.run import frontier_of, run_of
from sitespider.policy.addresses import address_scope
from sitespider.policy.urls import absolute, host_and_port, origin_of
from sitespider.policy.verdicts import FetchError

_REPEATABLE_METHODS = ("GET", "HEAD")
# libcurl looks the host's name up for these, as with no proxy.
_PROXIES_NEEDING_ADDRESSES = ("socks4:", "socks5:")
# OpenSSL's words for a connection that was closed with no TLS alert.
_NO_CLOSE_NOTIFY = re.compile("close_notify|unexpected eof", re.IGNORECASE)
_MAX_IDLE_CONNECTIONS = 300
_parsed_address = lru_cache(256)(ip_address)


class _RepeatError(Exception):
    """The transfer has failed in a way that `Workarounds` now avoids."""


class CurlDownloadHandler:
    """Downloads with libcurl, following no redirect. With no response, it raises `FetchError`."""

    lazy = True

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._frontier = frontier_of(crawler)
        run, settings = run_of(crawler), crawler.settings
        self._bodies = run.bodies
        self._is_plain = run.is_plain
        self._profiles = Profiles(credentials_of(crawler), settings, has_jar=run.is_plain)
        self._options = TransferOptions(settings, adds_headers=run.is_plain)
        self._sends_signals = has_listeners(crawler, *TRANSFER_SIGNALS)
        keeps_stats = run.is_plain and settings.getbool("DOWNLOADER_STATS")
        self._stats = TransferStats(crawler.stats) if keeps_stats else None
        self._spool_budget = SpoolBudget()
        self._resolver = Resolver()
        self._pauses = PauseCounter()
        self._workarounds = Workarounds(crawler)
        # Each of up to three clients keeps this many, which must fit the limit on open files.
        self._idle_connections = min(settings.getint("CONCURRENT_REQUESTS"), _MAX_IDLE_CONNECTIONS)
        self._clients: dict[tuple[bool, bool], Client] = {}

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def close(self) -> None:
        self._pauses.close()
        for client in self._clients.values():
            await client.close()

    async def download_request(self, request: Request) -> Response:
        task: Task | None = request.meta.get(meta.TASK)
        reply = self._reply_for(request, Spool(self._spool_budget))
        sender = SignalSender(self._crawler, request, reply) if self._sends_signals else None
        try:
            reply, flags, address = await self._transfer(request, task, reply, sender)
            # A request with no task must not wait: a task that holds bytes may be waiting for it.
            if task and self._frontier.budget.is_full:
                await self._frontier.budget.wait_for_room()
            response = self._response_to(request, reply, flags)
        except _RepeatError:
            reply.body.clear()
            return await self.download_request(request)
        finally:
            reply.body.clear()
        response.ip_address = _parsed_address(address) if address else None
        if sender and sender.stop and sender.stop.fail:
            sender.stop.response = response
            raise sender.stop
        if task and "body_file" not in request.meta:
            self._frontier.hold(task, len(response.body))
        return response

    async def _transfer(
        self, request: Request, task: Task | None, reply: Reply, sender: SignalSender | None
    ) -> tuple[Reply, list[str], str]:
        """Return the reply, the flags that say how it ended, and the address that it came from."""
        url = request.url if task and request.url == task.claim.url else absolute(request.url)
        if url is None:
            raise NotSentError("invalid-url", "it is not an http(s) URL")
        origin, is_proxied = origin_of(url), bool(request.meta.get("proxy"))
        client = self._client_for(origin)
        handle = client.acquire()
        try:
            self._guard(handle, origin, is_proxied)
            options = await self._options_for(request, url, client, handle)
            handle.prepare(options, reply, sender.write if sender else reply.write)
            pauses = self._pauses.count()
            try:
                await client.perform(handle.curl)
                flags: list[str] = []
            except pycurl.error as error:
                if sender and sender.stop:
                    flags = [meta.STOPPED]
                elif reply.was_aborted:
                    flags = []
                else:
                    was_paused = self._pauses.count() > pauses
                    reply, flags = await self._recover_reply(
                        request, client, handle, reply, error, was_paused=was_paused
                    )
            if not reply.has_head:
                raise download_error("protocol", "the reply ended within its headers")
            request.meta["download_latency"] = handle.curl.getinfo(pycurl.TOTAL_TIME)
            address = handle.curl.getinfo(pycurl.PRIMARY_IP)
            if self._stats:
                size = handle.curl.getinfo(pycurl.SIZE_DOWNLOAD_T)
                self._stats.record_response(request.method, reply.status, size)
        except (FetchError, _RepeatError) as error:
            if self._stats and isinstance(error, FetchError):
                self._stats.record_error(request.method, error)
            client.release(handle)
            raise
        client.release(handle)
        if sender:
            sender.send_headers()
        if not self._frontier.guard.private_site:
            host = host_and_port(origin)[0] if is_proxied else address
            self._frontier.guard.record_response(origin, host)
        return reply, flags, address

    async def _options_for(
        self, request: Request, url: str, client: Client, handle: Handle
    ) -> dict[int, Any]:
        """Give the transfer's options, and give the handle the host's addresses."""
        origin, options = origin_of(url), self._options.of(request, url, client.profile.roots)
        unusual = self._workarounds.options_for(origin)
        if request.method != "GET" or request.body:
            unusual = (unusual or {}) | method_options(request)
        # What a request leaves on a handle, beyond the usual options, must not reach the next.
        handle.is_single_use = bool(unusual)
        proxy = options[pycurl.PROXY]
        if (name := _name_in(origin)) and (
            not proxy or proxy.startswith(_PROXIES_NEEDING_ADDRESSES)
        ):
            timeout, site = self._options.timeout_of(request), self._frontier.policy.site
            addresses = await self._resolver.resolve(name, timeout, is_site=site.owns(origin))
            handle.set_addresses(name, host_and_port(origin)[1], addresses)
        return options | unusual if unusual else options

    def _reply_for(self, request: Request, body: Spool) -> Reply:
        limit = partial(self._bodies.read_limit, request)
        return Reply(limit, body, keeps_sample=not self._is_plain)

    def _response_to(self, request: Request, reply: Reply, flags: list[str]) -> Response:
        """Build the response. For a user's request, raise if Scrapy would not accept its body."""
        if meta.BODY_LIMIT in request.meta:
            return reply.response(request.url, flags)
        if path := request.meta.get("body_file"):
            response, size = reply.file_response(request.url, flags, Path(path)), reply.body.size
        else:
            response = reply.response(request.url, flags)
            size = len(response.body)
        if error := self._bodies.error_for(request, size, response.flags):
            raise error
        return response

    def _client_for(self, origin: str) -> Client:
        site = self._frontier.policy.site
        is_trusted = site.trusts(origin)
        key = is_trusted or site.owns(origin), is_trusted
        if key not in self._clients:
            profile = self._profiles.profile(is_site=key[0], is_trusted=is_trusted)
            self._clients[key] = Client(profile, self._idle_connections)
        return self._clients[key]

    def _guard(self, handle: Handle, origin: str, is_proxied: bool) -> None:
        allows = partial(self._frontier.guard.allows, origin)
        handle.may_connect = (lambda address: True) if is_proxied else allows
        # A proxy looks names up for itself, so all that we can judge is the host as written.
        if is_proxied and not allows(host := host_and_port(origin)[0]):
            raise NotSentError("private-address", f"{host} is a private address")

    async def _recover_reply(
        self,
        request: Request,
        client: Client,
        handle: Handle,
        reply: Reply,
        error: pycurl.error,
        *,
        was_paused: bool,
    ) -> tuple[Reply, list[str]]:
        """Return what a browser would still have of a failed transfer, and its response flags."""
        code, message = cast(tuple[int, str], error.args)
        url, curl = handle.options[pycurl.URL], handle.curl
        # With no response code, the head that came was a proxy's.
        has_response = bool(curl.getinfo(pycurl.RESPONSE_CODE))
        if has_response and reply.ends_by_closing and _NO_CLOSE_NOTIFY.search(message):
            return reply, []
        failure = error_of(handle, code, message, url, handle.options[pycurl.PROXY])
        is_repeatable = request.method in _REPEATABLE_METHODS and not request.body
        if await self._workarounds.learn(origin_of(url), client, handle, code) and (
            is_repeatable or failure.reason == "tls"
        ):
            raise _RepeatError
        if was_paused and failure.reason in ("timeout", "protocol"):
            detail = "this process was suspended during the request"
            raise download_error(failure.reason, detail, reason="network") from None
        if code in REFUSED_HEADS and is_repeatable and request.method == "GET":
            reply.body.clear()
            handle.is_single_use, again = True, self._reply_for(request, reply.body)
            timeout = self._options.timeout_of(request)
            if await asyncio.to_thread(read_leniently, curl, again, timeout):
                return again, []
        elif has_response and reply.is_usable:
            return reply, [meta.TOO_SLOW if code == pycurl.E_OPERATION_TIMEDOUT else meta.CUT_SHORT]
        raise failure from None


@lru_cache(1024)
def _name_in(origin: str) -> str | None:
    """Give the host's name as written. None for an address or `localhost`, which need no lookup."""
    host = urlsplit(origin).hostname
    return host if host and address_scope(host) is None else None
