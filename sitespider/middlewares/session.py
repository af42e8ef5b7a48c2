"""Noticing that a user's code logs the crawl in, before any page is asked for with that login."""

import re
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response

from sitespider import log
from sitespider.integration import meta
from sitespider.integration.run import frontier_of
from sitespider.policy import logout
from sitespider.policy.scope import Site
from sitespider.policy.urls import absolute, origin_of

# A field's name in a form, a multipart body or JSON.
_PASSWORD_FIELD = re.compile(
    rb'(?i)(passw(or)?d|passwort|passphrase|pwd|(?<![a-z])pass|(?<![a-z])pw)(%5D|\])?\d?(=|")'
)
_SESSION_COOKIE = re.compile(r"(?i)sess|sid\b|auth|token|log(ged_?)?in|jwt|remember|user")


class SessionMiddleware:
    """Gives the crawl a session, and so its guards, at the first request that may log it in.

    That is one with a password, or one for the site with an `Authorization` header or a cookie
    named for a session. Before the first page, any cookie counts. So does a POST that is given a
    cookie, or an answer that offers to log out.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._frontier = frontier_of(crawler)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_request(self, request: Request) -> None:
        policy = self._frontier.policy
        if policy.has_session or meta.SCRIPT_COOKIES in request.meta:
            return
        cookies = _cookie_names(request)
        may_log_in = (
            request.headers.get(b"Authorization")
            or any(map(_SESSION_COOKIE.search, cookies))
            or (not policy.site.is_home_known and cookies)
        )
        sends_password = has_password(request)
        if sends_password and meta.TASK in request.meta:
            log.logger.warning(
                "A password is posted after the crawl has begun, so it is in the database, and the "
                "pages so far were fetched without it: log in from start() instead."
            )
        if sends_password or (may_log_in and is_for_site(request, policy.site)):
            await self._frontier.begin_session()

    async def process_response(self, request: Request, response: Response) -> Response:
        is_early = not self._frontier.is_giving_tasks and meta.BODY_LIMIT not in request.meta
        if is_early and is_for_site(request, self._frontier.policy.site):
            gets_cookie = has_unsafe_method(request) and b"Set-Cookie" in response.headers
            if gets_cookie or (
                isinstance(response, HtmlResponse) and logout.in_markup(response.body)
            ):
                request.meta[meta.LOGS_IN] = True
                await self._frontier.begin_session()
        return response


def has_unsafe_method(request: Request) -> bool:
    return request.method not in ("GET", "HEAD", "OPTIONS")


def has_password(request: Request) -> bool:
    return has_unsafe_method(request) and _PASSWORD_FIELD.search(request.body) is not None


def is_for_site(request: Request, site: Site) -> bool:
    return (url := absolute(request.url)) is not None and site.owns(origin_of(url))


def _cookie_names(request: Request) -> list[str]:
    """Name the cookies that a user's code has given the request."""
    header = request.headers.get(b"Cookie") or b""
    given = header.removesuffix(request.meta.get(meta.JAR_COOKIES, b"")).decode("latin-1")
    names = [pair.partition("=")[0] for pair in given.split(";") if pair.strip()]
    cookies = request.cookies
    return names + [str(each.get("name") if isinstance(each, dict) else each) for each in cookies]
