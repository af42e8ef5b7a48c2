"""The root certificates that libcurl trusts."""

import os
import re
import ssl
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

import certifi

_CERTIFICATE = re.compile(rb"-----BEGIN (?:TRUSTED )?CERTIFICATE-----[^-]*-----END [A-Z ]+-----")
# The names under which OpenSSL finds a folder's certificates.
_HASHED_NAME = "????????.[0-9]*"
# Python's own OpenSSL may look elsewhere, as that of a conda installation does.
_SYSTEM_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",  # Debian, Ubuntu, Alpine and Arch
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  # Fedora and Red Hat
    "/etc/ssl/ca-bundle.pem",  # SUSE
)


class Roots:
    """The roots in `ca_file`, `SSL_CERT_FILE` and `SSL_CERT_DIR`.

    The system's stand in for a variable that is not set, with certifi's for the first.
    """

    def __init__(self, ca_file: str | None = None) -> None:
        self._ca_file = ca_file
        self._bundle: IO[bytes] | None = None

    def file(self) -> str:
        """Give one file of them all. Given a folder, libcurl reads it again for each connection."""
        if self._bundle is None:
            found: dict[bytes, None] = {}
            for path in self._paths():
                with suppress(OSError):
                    found |= dict.fromkeys(_CERTIFICATE.findall(path.read_bytes()))
            self._bundle = NamedTemporaryFile(suffix=".pem")  # noqa: SIM115 (lives as long as we do)
            self._bundle.write(b"\n".join(found) + b"\n")
            self._bundle.flush()
        return self._bundle.name

    def _paths(self) -> Iterator[Path]:
        system = ssl.get_default_verify_paths()
        named = os.environ.get("SSL_CERT_FILE")
        files = [named] if named else [system.openssl_cafile, *_SYSTEM_BUNDLES, certifi.where()]
        yield from map(Path, filter(None, [self._ca_file, *files]))
        for folder in (os.environ.get("SSL_CERT_DIR") or system.openssl_capath).split(os.pathsep):
            yield from Path(folder).glob(_HASHED_NAME)
