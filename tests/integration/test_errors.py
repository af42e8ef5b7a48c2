"""The reason that a row gets from another download handler's exception."""

import pytest
from scrapy import exceptions

from sitespider.integration.errors import as_fetch_error, mark_as_download_error

HOST = "dns.certs.example"
AIOHTTP = f"Cannot connect to host {HOST}:80 ssl:<ssl.SSLContext object at 0x7f>"


@pytest.mark.parametrize(
    ("error", "reason"),
    [
        (exceptions.CannotResolveHostError(f"DNS lookup failed: {HOST}"), "dns"),
        (
            exceptions.DownloadTimeoutError(f"Getting http://{HOST}/ took longer than 1 s"),
            "timeout",
        ),
        (exceptions.DownloadConnectionRefusedError(f"{AIOHTTP} [Connect call failed]"), "refused"),
        (exceptions.DownloadFailedError(f"{AIOHTTP} [SSLCertVerificationError]"), "tls"),
        (OSError(f"curl: (7) Failed to connect to {HOST} port 80"), "refused"),
        (Exception(f"Page.goto: net::ERR_NAME_NOT_RESOLVED at http://{HOST}/"), "dns"),
        (Exception(f"Page.goto: net::ERR_EMPTY_RESPONSE at http://{HOST}/ssl"), "protocol"),
    ],
)
def test_the_reason_comes_from_its_words_and_not_from_the_url(error, reason):
    assert as_fetch_error(error) is None
    mark_as_download_error(error, HOST)
    assert as_fetch_error(error).reason == reason
