"""The certificates, cookies and TLS settings with which libcurl reaches each class of host."""

import pycurl
from scrapy.settings import BaseSettings

from sitespider.download.client import Profile
from sitespider.download.roots import Roots
from sitespider.integration.credentials import Credentials


class Profiles:
    """Builds a host's `Profile`. With `has_jar` false, cookies are left to Scrapy's middleware."""

    def __init__(self, credentials: Credentials, settings: BaseSettings, *, has_jar: bool) -> None:
        self._credentials = credentials
        self._settings = settings
        self._has_jar = has_jar and settings.getbool("COOKIES_ENABLED")
        self._public_roots = Roots()
        ca_file = credentials.options.ca_file
        self._site_roots = Roots(ca_file) if ca_file else self._public_roots

    def profile(self, *, is_site: bool, is_trusted: bool) -> Profile:
        cookies = self._credentials.cookies if is_trusted else []
        ciphers = self._settings["DOWNLOADER_CLIENT_TLS_CIPHERS"]
        return Profile(
            self._site_roots if is_site else self._public_roots,
            verify=not (is_site and self._credentials.options.insecure),
            cookies=cookies if self._has_jar else None,
            tls_versions=self._tls_version("MIN", "") | self._tls_version("MAX", "MAX_"),
            ciphers=None if ciphers == "DEFAULT" else ciphers,
        )

    def _tls_version(self, end: str, prefix: str) -> int:
        """Give libcurl's constant for a setting such as `TLSv1.2`."""
        name = self._settings[f"DOWNLOAD_TLS_{end}_VERSION"]
        return getattr(pycurl, f"SSLVERSION_{prefix}{name.replace('.', '_')}") if name else 0
