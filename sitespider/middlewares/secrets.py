"""Adding the options `auth` and `header` to requests for the site, for any download handler."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Headers, Response

from sitespider.integration import meta
from sitespider.integration.addon import credentials_of


class SecretsMiddleware:
    """Puts them on a request only while it is sent, so that no redirect or copy carries them on.

    They replace a default header, but not one of the request's own. Cookies are joined.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._credentials = credentials_of(crawler)
        self._secrets = Headers(self._credentials.headers)
        if not self._secrets:
            raise NotConfigured
        self._defaults = Headers({"User-Agent": crawler.settings["USER_AGENT"]})
        self._defaults.update(crawler.settings.getdict("DEFAULT_REQUEST_HEADERS"))

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_request(self, request: Request) -> None:
        if not self._credentials.may_go_to(request.url):
            return
        replaced = request.meta[meta.REPLACED_HEADERS] = {}
        for name, [secret] in self._secrets.items():
            present = request.headers.get(name)
            if present is None or present == self._defaults.get(name):
                replaced[name], request.headers[name] = present, secret
            elif name.lower() == b"cookie":
                replaced[name], request.headers[name] = present, present + b"; " + secret

    def process_response(self, request: Request, response: Response) -> Response:
        _remove_secrets(request)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        _remove_secrets(request)


def _remove_secrets(request: Request) -> None:
    for name, value in request.meta.pop(meta.REPLACED_HEADERS, {}).items():
        request.headers.pop(name, None)
        if value is not None:
            request.headers[name] = value
