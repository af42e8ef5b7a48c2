"""The default headers, cookies and certificates for each host. Only the site gets any secret."""

import base64
import os
from pathlib import Path
from tempfile import NamedTemporaryFile

import certifi
from scrapy.settings import BaseSettings
from scrapy.utils.python import to_bytes

from sitespider.download.client import Profile
from sitespider.options import Options
from sitespider.parse.content_coding import ACCEPT_ENCODING


class Identity:
    """Builds a host's `Profile` and default headers from the options and the settings."""

    def __init__(self, options: Options, cookies: list[str], settings: BaseSettings) -> None:
        self._options = options
        self._cookies = cookies
        self._settings = settings
        self._public_roots = self._site_roots = os.environ.get("SSL_CERT_FILE") or certifi.where()
        if options.ca_file:
            # libcurl takes one file, and the site may well use a public certificate too.
            self._bundle = NamedTemporaryFile(suffix=".pem")  # noqa: SIM115 (lives as long as we do)
            for path in (options.ca_file, self._public_roots):
                self._bundle.write(Path(path).read_bytes() + b"\n")
            self._bundle.flush()
            self._site_roots = self._bundle.name

    def profile(self, *, is_site: bool, is_trusted: bool) -> Profile:
        cookies = self._cookies if is_trusted else []
        bind = self._settings["DOWNLOAD_BIND_ADDRESS"]
        return Profile(
            self._site_roots if is_site else self._public_roots,
            verify=not (is_site and self._options.insecure),
            cookies=cookies if self._settings.getbool("COOKIES_ENABLED") else None,
            bind_address=bind[0] if isinstance(bind, tuple | list) else bind,
        )

    def headers(self, *, is_trusted: bool) -> dict[bytes, bytes]:
        """Give the whole line of each default header, by its name in lower case."""
        values = {
            "User-Agent": self._settings["USER_AGENT"],
            "Accept-Encoding": ACCEPT_ENCODING
            if self._settings.getbool("COMPRESSION_ENABLED")
            else None,
            **self._settings.getdict("DEFAULT_REQUEST_HEADERS"),
        }
        lines = [
            to_bytes(name) + b": " + to_bytes(v) for name, v in values.items() if v is not None
        ]
        if agent := self._options.user_agent:
            lines.append(b"User-Agent: " + agent.encode())
        if is_trusted:
            if (auth := self._options.auth) and not self._options.login:
                lines.append(b"Authorization: Basic " + base64.b64encode(auth.encode()))
            lines += [line.encode() for line in self._options.header]
        return {line.partition(b":")[0].lower(): line for line in lines}
