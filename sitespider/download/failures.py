"""Deciding why a libcurl transfer failed, and whether the fault is the link's or our own."""

import errno
import os
import re
import socket

import pycurl

from sitespider.download.client import Handle
from sitespider.download.transfer_options import is_relayed
from sitespider.integration.errors import NotSentError, download_error
from sitespider.items import Reason
from sitespider.policy.verdicts import FetchError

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
_LOCAL_CODES = (pycurl.E_OUT_OF_MEMORY, pycurl.E_SSL_CACERT_BADFILE, pycurl.E_INTERFACE_FAILED)
# This machine has run out of something, or its firewall has refused the connection.
_LOCAL_ERRNOS = frozenset(
    {errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM, errno.ENETDOWN, errno.EPERM}
)
_TIMING = re.compile(r" after \d+ (ms|milliseconds)( with .* received)?")


def error_of(handle: Handle, code: int, message: str, url: str, proxy: str) -> FetchError:
    """Make the error for a transfer that gave no response."""
    if address := handle.refused_address:
        return NotSentError("private-address", f"{address} is a private address")
    kind, detail = _REASONS.get(code, "protocol"), _TIMING.sub("", message)
    if kind == "invalid-url":
        return download_error(kind, detail)
    if proxy and not _has_passed_proxy(handle.curl, kind, url, proxy):
        return download_error(kind, detail, reason="proxy")
    if code in _LOCAL_CODES:
        return download_error(kind, detail, reason="network")
    if kind == "refused" and (cause := _local_cause(handle)):
        return download_error(kind, cause, reason="network")
    return download_error(kind, detail)


def _has_passed_proxy(curl: pycurl.Curl, kind: Reason, url: str, proxy: str) -> bool:
    """Whether the proxy had opened a tunnel, so that the failure was the host's."""
    if is_relayed(url, proxy):
        return False
    if proxy.startswith("socks") and kind == "tls":
        return True
    return curl.getinfo(pycurl.HTTP_CONNECTCODE) // 100 == 2 or bool(
        curl.getinfo(pycurl.PRETRANSFER_TIME_T)
    )


def _local_cause(handle: Handle) -> str | None:
    """Say what on this machine kept it from connecting, if anything did."""
    number = handle.socket_errno or handle.curl.getinfo(pycurl.OS_ERRNO)
    if number in _LOCAL_ERRNOS:
        return os.strerror(number)
    if handle.addresses and not any(map(_has_route, handle.addresses)):
        return f"this machine has no route to {handle.addresses[0]}"
    return None


def _has_route(address: str) -> bool:
    """Ask the routing table. Connecting a UDP socket sends nothing."""
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        with socket.socket(family, socket.SOCK_DGRAM) as probe:
            probe.connect((address, 9))
    except OSError:
        return False
    return True
