"""Logging in through the site's own form."""

import asyncio
import re
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadCancelledError, NotConfigured
from scrapy.http import Response

from sitespider.errors import CrawlError, SlowPatternError, StartError
from sitespider.integration import meta
from sitespider.integration.responses import document_of, header, target_of
from sitespider.integration.run import frontier_of, run_of
from sitespider.middlewares.navigator import Navigator
from sitespider.parse.barriers import CHALLENGE, detect_barrier, is_login_url
from sitespider.parse.cookies import why_too_large
from sitespider.parse.document import Document
from sitespider.parse.html import read_page
from sitespider.parse.login_form import LoginForm, find_login_form
from sitespider.policy import logout
from sitespider.policy.tokens import redact
from sitespider.policy.urls import origin_of, read_login_url
from sitespider.policy.verdicts import FetchError

_USE_COOKIES = "log in with a browser, and pass its cookies instead"
_REFUSAL = re.compile(
    r"(wrong|invalid|incorrect|bad) (user|password|login|credentials)|log-?in failed"
    r"|password (is |was )?(wrong|invalid|incorrect)",
    re.IGNORECASE,
)


class LoginError(Exception):
    """The message gives the cause and the next step."""


class LoginMiddleware:
    """Holds every request until the form at the option `login` has been posted.

    A refused password is never posted again. `LockoutMiddleware` calls `renew` for a lapsed one.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._frontier = frontier_of(crawler)
        job = run_of(crawler).job
        if not (job and job.options.login and job.options.auth):
            raise NotConfigured
        self._url = read_login_url(job.options.login, self._frontier.policy.site.start)
        self._user, _, self._password = job.options.auth.partition(":")
        self._navigator = Navigator(crawler, obeys_robots=False)
        self._stats = crawler.stats
        self._attempt: asyncio.Task[bool] | None = None
        self._sessions = 0

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_request(self, request: Request) -> None:
        if meta.NAVIGATION not in request.meta:
            await self._wait()
            request.meta[meta.SESSION] = self._sessions

    def is_outdated(self, request: Request) -> bool:
        """Whether it was sent with a session that has been replaced since."""
        return bool(request.meta.get(meta.SESSION) != self._sessions)

    async def renew(self) -> None:
        self._attempt = None
        await self._wait()

    async def _wait(self) -> None:
        self._attempt = self._attempt or asyncio.create_task(self._log_in_or_stop())
        if not await asyncio.shield(self._attempt):
            raise DownloadCancelledError  # The row stays pending, for the next run.

    async def _log_in_or_stop(self) -> bool:
        try:
            await self._log_in()
        except FetchError as error:
            cause = f"{error.reason} ({error}); check the address, and that the site is up"
        except LoginError as error:
            cause = str(error)
        except SlowPatternError as error:
            self._frontier.fail(error)
            return False
        else:
            self._sessions += 1
            self._stats.inc_value("sitespider/logins")
            return True
        kind = CrawlError if self._frontier.policy.site.is_home_known else StartError
        again = " again" if self._sessions else ""
        self._frontier.fail(kind(f"Cannot log in{again} at {redact(self._url)}: {cause}."))
        return False

    async def _log_in(self) -> None:
        opening = await self._navigator.open(Request(self._url), self._may_have_password)
        page = opening[-1]
        form = self._form_on(page)
        assert form.action
        headers = {
            "Content-Type": "application/x-www-form-urlencoded",
            "Origin": origin_of(page.url),
            "Referer": page.url,
        }
        body = form.body(self._user, self._password)
        post = Request(form.action, method="POST", headers=headers, body=body)
        answers = await self._navigator.open(post, self._may_have_password)
        if (target := _refresh_target(answers[-1])) and self._may_follow(target):
            answers += await self._navigator.open(Request(target), self._may_follow)
        _check(form, answers)
        if why := why_too_large(_cookies_set_by([*opening, *answers])):
            raise LoginError(f"{why}; pass them whole with header, as 'Cookie: …'")

    def _may_have_password(self, url: str) -> bool:
        origin = origin_of(url)
        return origin == origin_of(self._url) or self._frontier.policy.site.trusts(origin)

    def _may_follow(self, url: str) -> bool:
        return self._may_have_password(url) and not self._frontier.policy.why_action(url)

    def _form_on(self, page: Response) -> LoginForm:
        if target := target_of(page):
            raise LoginError(
                f"it redirects to {target.partition('?')[0]}; if that host is to get the password, "
                "name it in allowed_domains"
            )
        form = find_login_form(document_of(page))
        if form is None and page.status >= 400:
            raise LoginError(f"it answers HTTP {page.status}; check the address")
        if form is None:
            raise LoginError(f"it has no password form; check the address, or {_USE_COOKIES}")
        if not (form.action and form.is_posted):
            raise LoginError(f"its form is not posted without scripts; {_USE_COOKIES}")
        if not self._may_have_password(form.action):
            raise LoginError(
                f"its form posts to {origin_of(form.action)}; if that host is to get the password, "
                "name it in allowed_domains"
            )
        return form


def _check(form: LoginForm, answers: list[Response]) -> None:
    """Raise unless the answers to the form look like those to a right password."""
    first, last = answers[0], answers[-1]
    if first.status >= 400 and first.status not in (401, 403, 422):
        raise LoginError(f"its form answers HTTP {first.status}; try later, or {_USE_COOKIES}")
    if detect_barrier(last.url, last.body, header(last, b"Content-Type")) == CHALLENGE:
        raise LoginError(f"it answers with a bot challenge; {_USE_COOKIES}")
    document = document_of(last)
    again = find_login_form(document)
    asks_again = again is not None and again.password_name == form.password_name
    if first.status >= 400 or asks_again or not _seems_logged_in(document, answers):
        raise LoginError("the site refuses the user name or password; check auth")


def _seems_logged_in(document: Document, answers: list[Response]) -> bool:
    if logout.in_markup(answers[-1].body):
        return True
    links = (link for link in read_page(document).links() if link.kind == "a" and link.valid)
    if any(is_login_url(link.url) for link in links):
        return False
    has_effect = target_of(answers[0]) or _cookies_set_by(answers)
    return bool(has_effect) and not _REFUSAL.search(" ".join(document.passages()))


def _refresh_target(response: Response) -> str | None:
    """Give the URL that a page such as "Thank you for logging in" goes on to."""
    links = read_page(document_of(response)).links()
    return next((link.url for link in links if link.kind == "refresh" and link.valid), None)


def _cookies_set_by(responses: list[Response]) -> list[tuple[str, str]]:
    lines = (line for each in responses for line in each.headers.getlist(b"Set-Cookie"))
    pairs = (line.decode("latin-1").partition(";")[0].partition("=") for line in lines)
    return list({name.strip(): value for name, _, value in pairs}.items())
