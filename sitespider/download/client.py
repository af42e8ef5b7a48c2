"""A pool of libcurl handles that share connections, cookies and certificates."""

import errno
import socket
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pycurl

from sitespider.download.reply import Reply
from sitespider.download.roots import Roots

WriteCallback = Callable[[bytes], int | None]


@dataclass(frozen=True)
class Profile:
    """The TLS and cookie settings for one class of hosts."""

    roots: Roots
    verify: bool = True
    # None turns cookies off. Otherwise, these lines of a cookies.txt begin the jar.
    cookies: list[str] | None = field(default_factory=list)
    # libcurl's lowest and highest versions, joined. Zero leaves both to it.
    tls_versions: int = 0
    ciphers: str | None = None


def set_connect_only(curl: pycurl.Curl) -> None:
    # pycurl aborts the process on closing a handle that has both a jar and a raw connection.
    curl.unsetopt(pycurl.SHARE)
    curl.setopt(pycurl.CONNECT_ONLY, True)


class Handle:
    """One libcurl handle, and the options that its last request left on it."""

    def __init__(self, curl: pycurl.Curl) -> None:
        self.curl = curl
        self.may_connect: Callable[[str], bool] = lambda address: True
        self.is_single_use = False
        self.options: dict[int, Any] = {}
        # Of the latest transfer: the addresses that it tried, any that the guard refused, and
        # why a socket could not be opened.
        self.addresses: list[str] = []
        self.refused_address: str | None = None
        self.socket_errno: int | None = None
        curl.setopt(pycurl.OPENSOCKETFUNCTION, self._open_socket)

    def prepare(self, options: dict[int, Any], reply: Reply, write: WriteCallback) -> None:
        """Set the options that differ from the last request's. None unsets an option."""
        setopt, last = self.curl.setopt, self.options
        for option, value in options.items():
            if value != last.get(option):
                if value is None:
                    self.curl.unsetopt(option)
                else:
                    setopt(option, value)
        self.options = options
        self.addresses, self.refused_address, self.socket_errno = [], None, None
        setopt(pycurl.HEADERFUNCTION, reply.head_lines.append)
        setopt(pycurl.WRITEFUNCTION, write)

    def set_addresses(self, name: str, port: int, addresses: list[str]) -> None:
        """Spare libcurl a lookup. With the `+`, its cache drops the entry as it would its own."""
        listed = ",".join(f"[{each}]" if ":" in each else each for each in addresses)
        self.curl.setopt(pycurl.RESOLVE, [f"+{name}:{port}:{listed}"])

    def _open_socket(self, purpose: int, target: Any) -> socket.socket | int:
        """Open a socket if the guard allows the address. It is the one that DNS has just given."""
        address = target.addr[0]
        if not self.may_connect(address):
            self.refused_address = address
            return pycurl.SOCKET_BAD
        self.addresses.append(address)
        try:
            return socket.socket(target.family, target.socktype, target.protocol)
        except OSError as error:  # libcurl tries the next address.
            if error.errno != errno.EAFNOSUPPORT:
                self.socket_errno = error.errno
            return pycurl.SOCKET_BAD


class Client:
    """Lends out handles, and performs their transfers on the event loop."""

    def __init__(self, profile: Profile, idle_connections: int) -> None:
        self.profile = profile
        self._multi = pycurl.AsyncCurlMulti(close_handles=False)
        self._multi.setopt(pycurl.M_MAXCONNECTS, idle_connections)
        self._jar = pycurl.CurlShare()
        self._jar.setopt(pycurl.SH_SHARE, pycurl.LOCK_DATA_COOKIE)
        self._idle: list[Handle] = []
        self.perform = self._multi.add_handle
        handle = self.acquire()
        for line in profile.cookies or ():
            handle.curl.setopt(pycurl.COOKIELIST, line.encode())
        self.release(handle)

    def acquire(self) -> Handle:
        return self._idle.pop() if self._idle else Handle(self._new_curl())

    def release(self, handle: Handle) -> None:
        if handle.is_single_use:
            handle.curl.close()
        else:
            self._idle.append(handle)

    async def read_certificates(self, handle: Handle) -> list[str]:
        """Connect again, unverified and with no request, for the PEM that the server sends."""
        curl, handle.is_single_use = handle.curl, True
        set_connect_only(curl)
        curl.setopt(pycurl.SSL_VERIFYPEER, False)
        curl.setopt(pycurl.SSL_SESSIONID_CACHE, False)  # A resumed session has no certificates.
        curl.setopt(pycurl.OPT_CERTINFO, True)
        await self.perform(curl)
        return [dict(fields)["Cert"] for fields in curl.getinfo(pycurl.INFO_CERTINFO)]

    async def close(self) -> None:
        await self._multi.aclose()
        while self._idle:
            self._idle.pop().curl.close()

    def _new_curl(self) -> pycurl.Curl:
        profile, curl = self.profile, pycurl.Curl()
        curl.setopt(pycurl.PROTOCOLS, pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS)
        curl.setopt(pycurl.NOSIGNAL, True)
        curl.setopt(pycurl.PATH_AS_IS, True)
        curl.setopt(pycurl.BUFFERSIZE, 128 * 1024)
        # libcurl puts no bound on what it unpacks, and fails on a coding that it does not know.
        curl.setopt(pycurl.HTTP_CONTENT_DECODING, False)
        # Scrapy's proxy middleware reads the environment, and libcurl must not read it again.
        curl.setopt(pycurl.NOPROXY, "")
        curl.setopt(pycurl.SSL_VERIFYPEER, profile.verify)
        curl.setopt(pycurl.SSL_VERIFYHOST, 2 * profile.verify)
        if profile.cookies is not None:
            curl.setopt(pycurl.SHARE, self._jar)
            curl.setopt(pycurl.COOKIEFILE, "")
        curl.setopt(pycurl.SSLVERSION, profile.tls_versions)
        if profile.ciphers:
            curl.setopt(pycurl.SSL_CIPHER_LIST, profile.ciphers)
        return curl
