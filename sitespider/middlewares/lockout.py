"""Noticing that the site has shut the crawl out, before any answer of that kind is stored."""

import asyncio
import logging
import math
from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from time import monotonic
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadCancelledError, NotConfigured
from scrapy.http import HtmlResponse, Response

from sitespider import meta
from sitespider.errors import CrawlError
from sitespider.frontier.host import Host, Task
from sitespider.middlewares.login import LoginMiddleware
from sitespider.middlewares.navigator import target_of
from sitespider.middlewares.reference import (
    Doubt,
    Lockout,
    ReferenceCheck,
    barrier_of,
    signature_of,
)
from sitespider.parse.barriers import CHALLENGE, LOGIN_PAGE, is_login_url
from sitespider.policy import logout
from sitespider.policy.admission import Role
from sitespider.policy.tokens import redact
from sitespider.policy.verdicts import PERMANENT_REDIRECTS
from sitespider.spiders.run import frontier_of

logger = logging.getLogger("sitespider")

# This many URLs with one answer, of a kind that we do not know, may have met a barrier.
_SAME_ANSWERS = 8
_MOST_SIGNATURES = 1000
# Logins in a row after which no page has worked.
_FRUITLESS_LOGINS = 2


@dataclass
class _Repeats:
    """The rows that gave one answer. A check is due each time that their number has doubled."""

    rows: list[int] = field(default_factory=list)
    check_at: int = _SAME_ANSWERS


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
        self._repeats: defaultdict[Hashable, _Repeats] = defaultdict(_Repeats)  # By signature.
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
        if task.claim.role == Role.START:  # No page has worked yet.
            is_asked_for = request.url == self._frontier.policy.site.start
            if not (is_asked_for and is_login_url(request.url)):
                request.meta[meta.BARRIER] = barrier_of(response)
        elif task.host.own and (doubt := self._doubt(task, response)):
            return await self._resolve(task, request, response, doubt)
        return response

    def _doubt(self, task: Task, response: Response) -> Doubt | None:
        policy, target = self._frontier.policy, target_of(response)
        barrier = barrier_of(response)
        if barrier and not (barrier == LOGIN_PAGE and is_login_url(response.url)):
            return Doubt(barrier)
        if target and is_login_url(target) and not is_login_url(response.url):
            is_for_now = response.status not in PERMANENT_REDIRECTS or "?" in target
            return Doubt(login_url=target if is_for_now else None)
        is_page = response.status == 200 and isinstance(response, HtmlResponse)
        if policy.has_session and target and response.status not in PERMANENT_REDIRECTS:
            return Doubt()
        if is_page and task.host.session_url and not logout.in_markup(response.body):
            return Doubt()
        signature = signature_of(response) if task.claim.kind == "row" else None
        repeats = 0 if signature is None else self._count(signature, task)
        if repeats >= _SAME_ANSWERS:
            return Doubt(repeated=signature)
        if is_page and repeats <= 1:
            self._page_sent_at[task.host] = task.started_at
            self._fruitless_logins = 0
        return None

    def _count(self, signature: Hashable, task: Task) -> int:
        if len(self._repeats) > _MOST_SIGNATURES:
            del self._repeats[next(iter(self._repeats))]
        (rows := self._repeats[signature].rows).append(task.claim.id)
        return len(rows)

    async def _resolve(
        self, task: Task, request: Request, response: Response, doubt: Doubt
    ) -> Request | Response:
        answered_at = monotonic()
        login = self._crawler.get_downloader_middleware(LoginMiddleware)
        async with self._locks[task.host]:
            if self._frontier.failure:
                raise DownloadCancelledError
            if login and login.is_outdated(request):
                return request
            if lockout := await self._find_lockout(task, doubt, answered_at):
                return await self._recover(task, request, response, lockout, login)
            request.meta[meta.BARRIER] = doubt.barrier
            if doubt.login_url and await self._references.is_a_login(doubt.login_url):
                request.meta[meta.BARRIER] = LOGIN_PAGE
        return response

    async def _find_lockout(self, task: Task, doubt: Doubt, answered_at: float) -> Lockout | None:
        if doubt.repeated is not None:
            repeats = self._repeats[doubt.repeated]
            if len(repeats.rows) < repeats.check_at:
                return None
            repeats.check_at = 2 * len(repeats.rows)
        # With a session, a public page that works says nothing of the private ones.
        has_served = self._page_sent_at.get(task.host, -math.inf) > answered_at
        if has_served and not self._frontier.policy.has_session:
            return None
        return await self._references.find_lockout(task, doubt, answered_at)

    async def _recover(
        self,
        task: Task,
        request: Request,
        response: Response,
        lockout: Lockout,
        login: LoginMiddleware | None,
    ) -> Request | Response:
        task.host.misled += self._repeats.pop(lockout.signature, _Repeats()).rows
        if not login or lockout.cause == CHALLENGE or self._fruitless_logins >= _FRUITLESS_LOGINS:
            self._frontier.fail(self._error(lockout))
            raise DownloadCancelledError  # The row stays pending, for the next run.
        logger.info("The session has ended, so the crawl logs in again.", extra={"notice": True})
        self._fruitless_logins += 1
        await login.renew()
        self._lapses_noticed[task.claim.url] += 1
        if self._lapses_noticed[task.claim.url] < _FRUITLESS_LOGINS:
            return request
        if await self._references.find_lockout(task, Doubt(), monotonic()):
            return request
        self._fruitless_logins = 0
        request.meta[meta.BARRIER] = "the end of the session, twice"
        return response

    def _error(self, lockout: Lockout) -> CrawlError:
        policy = self._frontier.policy
        if policy.has_session and lockout.cause != CHALLENGE:
            given = "auth" if policy.options.login else "cookies, header or auth"
            advice = f"check that the login still holds, then resume with working {given}"
        else:
            advice = "resume later with a delay, or ask the site's owner to let sitespider in"
        return CrawlError(
            f"The site has shut the crawl out, since {redact(lockout.url)} worked before and now "
            f"gives {lockout.cause}: {advice}."
        )
