"""Scrapy's cookies, with the option `cookies`, and kept from the hosts that may not have them."""

from typing import Any, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares import cookies as stock
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from sitespider.integration import meta
from sitespider.integration.addon import credentials_of
from sitespider.integration.bodies import is_user_request
from sitespider.integration.credentials import Credentials
from sitespider.policy.urls import absolute, origin_of

# Or the first cookie would have it download the list of public suffixes, blocking the crawl.
stock._split_domain.suffix_list_urls = ()


class CookiesMiddleware(stock.CookiesMiddleware):
    """Keeps second jars for other sites, and sends a request's own `Cookie` header too."""

    _credentials: Credentials | None = None
    _for_others: stock.CookiesMiddleware

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        middleware = super().from_crawler(crawler)
        middleware._for_others = stock.CookiesMiddleware.from_crawler(crawler)
        try:
            middleware._credentials = credentials = credentials_of(crawler)
        except NotConfigured:
            return middleware
        middleware.debug, is_debug = False, middleware.debug  # They are secrets.
        for response in map(_as_response, credentials.cookies):
            stock.CookiesMiddleware.process_response(middleware, Request(response.url), response)
        middleware.debug = is_debug
        return middleware

    def process_request(self, request: Request, spider: Any = None) -> None:
        if request.meta.get("dont_merge_cookies"):
            return
        given = self._given_cookies(request)
        stock.CookiesMiddleware.process_request(self._owner_of_jars(request), request)
        if from_jar := request.headers.get(b"Cookie"):
            request.meta[meta.JAR_COOKIES] = from_jar
        if given:
            request.headers[b"Cookie"] = b"; ".join(filter(None, (given, from_jar)))

    def process_response(self, request: Request, response: Response, spider: Any = None) -> Any:
        if b"Set-Cookie" not in response.headers:  # The jar is slow to find that out.
            return response
        owner = self._owner_of_jars(request)
        return stock.CookiesMiddleware.process_response(owner, request, response)

    def _given_cookies(self, request: Request) -> bytes:
        """Give the `Cookie` header, less what a retry, a redirect or a copy has from a jar."""
        header = b"; ".join(request.headers.getlist(b"Cookie"))
        if not (header := header.removesuffix(request.meta.pop(meta.JAR_COOKIES, b""))):
            return b""
        in_jars = {cookie.name.encode() for jar in self.jars.values() for cookie in jar}
        pairs = filter(None, map(bytes.strip, header.split(b";")))
        return b"; ".join(pair for pair in pairs if pair.partition(b"=")[0] not in in_jars)

    def _owner_of_jars(self, request: Request) -> stock.CookiesMiddleware:
        """Choose the jars. A domain's cookie must not reach a link to another of its hosts."""
        credentials, url = self._credentials, absolute(request.url)
        if credentials is None or url is None or credentials.may_go_to(url):
            return self
        if credentials.cookies or credentials.options.login:
            return self._for_others
        is_shared = is_user_request(request) or credentials.site().owns(origin_of(url))
        return self if is_shared else self._for_others


def _as_response(line: str) -> Response:
    """Make a response that sets the cookie on a line of a cookies.txt."""
    domain, subdomains, path, secure, _, name, value = line.split("\t", 6)
    host = domain.lstrip(".")
    parts = [f"{name}={value}", f"Path={path}"]
    parts += [f"Domain={host}"] if subdomains == "TRUE" else []
    parts += ["Secure"] if secure == "TRUE" else []
    authority = f"[{host}]" if ":" in host and "[" not in host else host
    return Response(f"https://{authority}/", headers={"Set-Cookie": "; ".join(parts)})
