"""Noticing that the site has shut the crawl out, before any answer of that kind is stored."""

import asyncio
import math
from collections import Counter, defaultdict
from functools import cached_property
from time import monotonic
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadCancelledError, NotConfigured
from scrapy.http import Response

from sitespider import log
from sitespider.errors import CrawlError
from sitespider.frontier.host import Host
from sitespider.frontier.task import Task
from sitespider.integration import meta
from sitespider.integration.responses import target_of
from sitespider.integration.run import frontier_of, run_of
from sitespider.middlewares.login import LoginMiddleware
from sitespider.middlewares.reference import (
    Doubt,
    Lockout,
    ReferenceCheck,
    barrier_of,
    is_html_page,
)
from sitespider.middlewares.repeats import SUSPICIOUS_COUNT, RepeatedAnswers
from sitespider.parse.barriers import CHALLENGE, LOGIN_PAGE, is_login_url
from sitespider.policy import logout
from sitespider.policy.admission import Role
from sitespider.policy.tokens import redact
from sitespider.policy.verdicts import PERMANENT_REDIRECTS, is_transient_status

# Logins in a row after which no page has worked.
_FRUITLESS_LOGINS = 2


class LockoutMiddleware:
    """Holds a doubtful answer while pages that have worked are asked for again.

    If they still work, the answer stands, and a barrier makes its URL `unverified`. If they do not,
    the crawl logs in again where it can, and otherwise stops with the URL still pending.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._frontier = frontier_of(crawler)
        if self._frontier.policy.options.folder:
            raise NotConfigured
        self._references = ReferenceCheck(crawler)
        self._locks: defaultdict[Host, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._repeats = RepeatedAnswers()
        self._doubts_in_a_row: Counter[Host] = Counter()
        # When the latest request was sent that gave an ordinary page.
        self._page_sent_at: dict[Host, float] = {}
        self._fruitless_logins = 0
        self._lapses_noticed: Counter[str] = Counter()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        task: Task | None = request.meta.get(meta.TASK)
        if task is None or task.claim.kind in ("probe", "request"):
            return response
        if self._is_outdated(request):
            return request
        request.meta.pop(meta.BARRIER, None)  # An earlier attempt may have met one.
        if task.claim.role == Role.START:  # No page has worked yet.
            is_asked_for = request.url == self._frontier.policy.site.start
            if not (is_asked_for and is_login_url(request.url)):
                request.meta[meta.BARRIER] = barrier_of(response)
        elif task.host.is_site and (doubt := self._doubt(task, response)):
            self._doubts_in_a_row[task.host] += 1
            is_persistent = self._doubts_in_a_row[task.host] >= SUSPICIOUS_COUNT
            doubt = doubt._replace(is_persistent=is_persistent)
            return await self._resolve(task, request, response, doubt)
        return response

    @cached_property
    def _login(self) -> LoginMiddleware | None:
        return self._crawler.get_downloader_middleware(LoginMiddleware)

    def _is_outdated(self, request: Request) -> bool:
        """Whether it was sent with a session that has lapsed. Raises if the run has failed."""
        if self._frontier.failure:
            raise DownloadCancelledError
        return self._login is not None and self._login.is_outdated(request)

    def _doubt(self, task: Task, response: Response) -> Doubt | None:
        status, target, barrier = response.status, target_of(response), barrier_of(response)
        if barrier and not (barrier == LOGIN_PAGE and is_login_url(response.url)):
            return Doubt(status, barrier)
        if target and is_login_url(target) and not is_login_url(response.url):
            is_for_now = status not in PERMANENT_REDIRECTS or "?" in target
            return Doubt(status, login_url=target if is_for_now else None)
        if task.claim.kind != "row":
            return None
        if self._frontier.policy.has_session and _may_follow_a_lapse(task, response):
            return Doubt(status)
        signature, count = self._repeats.add(task.claim.id, response)
        if count >= SUSPICIOUS_COUNT:
            return Doubt(status, repeated=signature)
        if is_html_page(response) and count <= 1:
            self._page_sent_at[task.host] = task.started_at
            self._fruitless_logins = self._doubts_in_a_row[task.host] = 0
        return None

    async def _resolve(
        self, task: Task, request: Request, response: Response, doubt: Doubt
    ) -> Request | Response:
        answered_at = monotonic()
        async with self._locks[task.host]:
            if self._is_outdated(request):
                return request
            if lockout := await self._find_lockout(task, doubt, answered_at):
                return await self._recover(task, request, response, lockout)
            request.meta[meta.BARRIER] = doubt.barrier
            if doubt.login_url and await self._references.is_a_login(doubt.login_url):
                request.meta[meta.BARRIER] = LOGIN_PAGE
        return response

    async def _find_lockout(self, task: Task, doubt: Doubt, answered_at: float) -> Lockout | None:
        if doubt.repeated is not None and not self._repeats.take_check(doubt.repeated):
            return None
        # With a session, a public page that works says nothing of the private ones.
        has_served = self._page_sent_at.get(task.host, -math.inf) > answered_at
        if has_served and not self._frontier.policy.has_session:
            return None
        return await self._references.find_lockout(task, doubt, answered_at)

    async def _recover(
        self, task: Task, request: Request, response: Response, lockout: Lockout
    ) -> Request | Response:
        login = self._login
        self._frontier.refetch(self._repeats.pop_rows(lockout.signature))
        if not login or lockout.cause == CHALLENGE or self._fruitless_logins >= _FRUITLESS_LOGINS:
            self._frontier.fail(self._error(lockout))
            raise DownloadCancelledError  # The row stays pending, for the next run.
        log.notice("The session has ended, so the crawl logs in again.")
        self._fruitless_logins += 1
        await login.renew()
        self._lapses_noticed[task.claim.url] += 1
        if self._lapses_noticed[task.claim.url] < _FRUITLESS_LOGINS:
            return request
        if await self._references.find_lockout(task, Doubt(response.status), monotonic()):
            return request
        self._fruitless_logins = 0
        request.meta[meta.BARRIER] = "the end of the session, twice"
        return response

    def _error(self, lockout: Lockout) -> CrawlError:
        policy = self._frontier.policy
        if policy.has_session and lockout.cause != CHALLENGE:
            job = run_of(self._crawler).job
            given = "auth" if policy.options.login else "cookies, header or auth"
            how = f"with working {given}" if job and job.options.secrets else "as you began"
            advice = f"check that the login still holds, then resume {how}"
        else:
            advice = "resume later with a delay, or ask the site's owner to let sitespider in"
        return CrawlError(
            f"The site has shut the crawl out, since {redact(lockout.url)} worked before and now "
            f"gives {lockout.cause}: {advice}."
        )


def _may_follow_a_lapse(task: Task, response: Response) -> bool:
    """Whether it may answer a lapsed session, as a redirect, a 404 or a public page can."""
    if is_html_page(response):
        return bool(task.host.stored.session_url) and not logout.in_markup(response.body)
    if target_of(response):
        return response.status not in PERMANENT_REDIRECTS
    return 400 <= response.status < 500 and not is_transient_status(response.status)
