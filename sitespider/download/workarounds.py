"""What is done differently for a host once a transfer has failed where a browser's would not."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import pycurl
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http.request import NO_CALLBACK

from sitespider.download.client import Client, Handle
from sitespider.integration import meta
from sitespider.integration.errors import download
from sitespider.integration.run import frontier_of
from sitespider.policy.urls import absolute
from sitespider.policy.verdicts import FetchError
lazy from sitespider.download.intermediates import completed_chain

logger = logging.getLogger(__name__)

# The second is CURLE_HTTP2_STREAM, which pycurl does not name.
_HTTP2_ERRORS = (pycurl.E_HTTP2, 92)
# OpenSSL's results for a chain that ends before it reaches a root.
_NO_ISSUER = (2, 20, 21)
_MAX_CERTIFICATE_SIZE = 64 * 1024


class Workarounds:
    """Keeps further libcurl options for each origin that needs any."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._frontier = frontier_of(crawler)
        self._options: dict[str, dict[int, Any]] = {}
        self._untrusted: set[str] = set()
        self.options_for: Callable[[str], dict[int, Any] | None] = self._options.get

    async def learn(self, origin: str, client: Client, handle: Handle, code: int) -> bool:
        """Study a failed transfer, and return whether it would now be made in another way."""
        if not origin.startswith("https:"):
            return False
        curl, options = handle.curl, handle.options
        # libcurl keeps an HTTP/2 connection after a timeout, even if the network has dropped it.
        may_be_dropped = code == pycurl.E_OPERATION_TIMEDOUT and (
            curl.getinfo(pycurl.PRETRANSFER_TIME_T) > 0
        )
        if (code in _HTTP2_ERRORS or may_be_dropped) and pycurl.HTTP_VERSION not in options:
            logger.debug("Using HTTP/1.1 for %s from now on", origin)
            self._add(origin, {pycurl.HTTP_VERSION: pycurl.CURL_HTTP_VERSION_1_1})
            return code in _HTTP2_ERRORS or not curl.getinfo(pycurl.NUM_CONNECTS)
        lacks_issuer = code == pycurl.E_PEER_FAILED_VERIFICATION and (
            curl.getinfo(pycurl.SSL_VERIFYRESULT) in _NO_ISSUER
        )
        if lacks_issuer and pycurl.CAINFO_BLOB not in options and origin not in self._untrusted:
            if chain := await self._completed_chain(origin, client, handle):
                logger.debug("Completed the certificate chain of %s", origin)
                # Only the chain's root is an anchor, so each connection is still verified in full.
                flags = pycurl.SSLOPT_NO_PARTIALCHAIN
                self._add(origin, {pycurl.CAINFO_BLOB: chain, pycurl.SSL_OPTIONS: flags})
                return True
            self._untrusted.add(origin)
        return False

    def _add(self, origin: str, options: dict[int, Any]) -> None:
        self._options[origin] = self._options.get(origin, {}) | options

    async def _completed_chain(self, origin: str, client: Client, handle: Handle) -> bytes | None:
        with suppress(pycurl.error, ValueError):
            sent = await client.read_certificates(handle)
            if not handle.options[pycurl.PROXY]:  # An intranet's authority has a private address.
                address = handle.curl.getinfo(pycurl.PRIMARY_IP)
                self._frontier.guard.record_response(origin, address)
            return await completed_chain(sent, client.profile.roots.file(), self._download)
        return None

    async def _download(self, url: str) -> bytes:
        flags = dict.fromkeys(("dont_obey_robotstxt", "dont_redirect", "dont_cache"), True)
        limit = {meta.BODY_LIMIT: lambda status, kind: _MAX_CERTIFICATE_SIZE}
        request = Request(url, NO_CALLBACK, meta=flags | limit | {"dont_retry": True})
        # Anyone can write any URL into a certificate.
        if (whole := absolute(url)) and not self._frontier.policy.why_action(whole):
            with suppress(FetchError):
                return (await download(self._crawler, request)).body
        return b""
