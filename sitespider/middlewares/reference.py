"""Asking again for pages that have worked, to tell a lockout from one URL that is closed to us."""

import math
import re
from collections.abc import Hashable
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import NamedTuple

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response

from sitespider.frontier.health import with_probe_query
from sitespider.frontier.task import Task
from sitespider.integration.responses import header, target_of
from sitespider.integration.run import frontier_of
from sitespider.middlewares.navigator import Navigator
from sitespider.parse.barriers import (
    CHALLENGE,
    LOGIN_PAGE,
    detect_barrier,
    is_login_url,
    text_digest,
)
from sitespider.policy import logout, verdicts
from sitespider.policy.urls import origin_of
from sitespider.store.responses import ReferencePage

_MAX_REMEMBERED = 1000
# A page whose size differs by less than this share, or this many bytes, is the same page.
_SAME_SIZE = 0.02
_SAME_BYTES = 16
_PROBE_QUERY = re.compile(rb"([?&]|&amp;|%3F|%26)sitespider(=|%3D)probe")


class Doubt(NamedTuple):
    """Why an answer may be a barrier. With only a status, it is not what a session expects."""

    status: int
    # The barrier's name, if the answer is certain to be one.
    barrier: str | None = None
    # Where it redirects, if that looks like a login.
    login_url: str | None = None
    # Its signature, if all that is known is that many URLs gave this answer.
    repeated: Hashable = None
    # Whether many answers in a row have been in doubt.
    is_persistent: bool = False


class Lockout(NamedTuple):
    """A page that worked, what it gives now, and the signature of that answer."""

    url: str
    cause: str
    signature: Hashable
    # False for an answer that one page may also give because it has moved or gone.
    is_certain: bool


class _InconclusiveError(Exception):
    """The page gave neither itself nor a barrier, as in an outage."""


def is_html_page(response: Response) -> bool:
    return response.status == 200 and isinstance(response, HtmlResponse)


def barrier_of(response: Response) -> str | None:
    """Name the barrier, such as a login page, that a response is, or give None."""
    if verdicts.failure_reason(response.status, response.headers.__contains__) == "blocked":
        is_challenge = verdicts.is_challenge(response.headers.__contains__)
        return CHALLENGE if is_challenge else f"HTTP {response.status}"
    if is_html_page(response):
        return detect_barrier(response.url, response.body, header(response, b"Content-Type"))
    return None


def signature_of(response: Response) -> Hashable:
    """Give a value that is equal for one barrier's responses to different URLs, or None."""
    if target := target_of(response):
        return target.partition("?")[0]
    return text_digest(response.url, _body_of(response)) if is_html_page(response) else None


class ReferenceCheck:
    """Requests pages that have worked, and says whether they now give a barrier."""

    def __init__(self, crawler: Crawler) -> None:
        self._frontier = frontier_of(crawler)
        self._navigator = Navigator(crawler, obeys_robots=True)
        self._stats = crawler.stats
        # When the latest check began that each page passed.
        self._passed_at: dict[str, float] = {}
        self._login_pages: dict[str, bool] = {}

    async def find_lockout(self, task: Task, doubt: Doubt, since: float) -> Lockout | None:
        """Return a lockout if two pages fail, or all that there are. A pass after `since` holds.

        With a session, any page may be the only private one. So a page that works does not end
        the search, and one that is certain to be closed does.
        """
        has_session = self._frontier.policy.has_session
        failures: list[Lockout] = []
        has_passed = False
        for page in await self._pages_for(task, doubt):
            try:
                lockout = await self._check(task, page, doubt, since)
            except _InconclusiveError:
                continue
            if lockout is None and not has_session:
                return None
            if lockout is None:
                has_passed = True
                continue
            # A neighbour may itself have been stored with a repeated answer, and so would pass.
            if failures or (lockout.is_certain and (has_session or doubt.repeated is not None)):
                return lockout
            failures.append(lockout)
        return failures[0] if failures and not has_passed else None

    async def is_a_login(self, url: str) -> bool:
        """Whether a URL that looks like a login is one, and not a gate that lets us through."""
        path = url.partition("?")[0]
        if path not in self._login_pages:
            last = url
            with suppress(verdicts.FetchError):
                if self._may_follow(url):
                    end = (await self._navigator.open(Request(url), self._may_follow))[-1]
                    last = target_of(end) or end.url
            self._login_pages[path] = is_login_url(last) or not self._may_follow(last)
        return self._login_pages[path]

    async def _pages_for(self, task: Task, doubt: Doubt) -> list[ReferencePage]:
        host, policy = task.host, self._frontier.policy
        session_url = host.stored.session_url if doubt.repeated is None else None
        if session_url and not policy.matches_exclude(session_url):
            return [ReferencePage(session_url, None)]
        pages = await self._frontier.reference_pages(task.claim)
        if policy.has_session and host.health.latest_page:  # It may not be committed yet.
            pages.append(ReferencePage(host.health.latest_page, None))
        distinct: dict[str, ReferencePage] = {}
        for page in pages:
            # A login page that is linked to works, and proves nothing.
            is_useless = is_login_url(page.url) or origin_of(page.url) != host.origin
            if not (is_useless or policy.matches_exclude(page.url)):
                distinct.setdefault(page.url, page)
        return list(distinct.values())

    async def _check(
        self, task: Task, page: ReferencePage, doubt: Doubt, since: float
    ) -> Lockout | None:
        if self._passed_at.get(page.url, -math.inf) > since:
            return None
        began = monotonic()
        self._stats.inc_value("sitespider/lockout/checks")
        try:
            lockout, _ = await self._ask(task, page, doubt, with_probe_query(page.url))
            must_repeat = lockout is not None
        except _InconclusiveError:
            if doubt.repeated is not None:  # Such a barrier would have answered any URL.
                raise
            lockout, must_repeat = None, True
        if must_repeat:
            # The site may only dislike the query. Or a cache may hide a ban, which would go on.
            plain, is_cached = await self._ask(task, page, doubt, page.url)
            lockout = plain or (lockout if is_cached and doubt.is_persistent else None)
        if lockout is None:
            if len(self._passed_at) > _MAX_REMEMBERED:
                self._passed_at.clear()
            self._passed_at[page.url] = began
        return lockout

    async def _ask(
        self, task: Task, page: ReferencePage, doubt: Doubt, url: str
    ) -> tuple[Lockout | None, bool]:
        """Request the URL. Return any lockout that it shows, and whether a cache answered."""
        try:
            responses = await self._navigator.open(Request(url), self._may_follow)
        except verdicts.FetchError:
            raise _InconclusiveError from None
        first, last = responses[0], responses[-1]
        end = target_of(last) or last.url
        cause, is_certain = barrier_of(last) or (LOGIN_PAGE if is_login_url(end) else None), True
        if cause is None and end not in (url, page.url):
            cause, is_certain = _cause_of_redirect(first, last, end), False
        elif cause is None and last.status != 200:
            if not 400 <= last.status == doubt.status:
                raise _InconclusiveError
            cause, is_certain = f"HTTP {last.status}", False
        elif cause is None:
            cause = self._cause_in_page(task, page, doubt, last)
        lockout = Lockout(page.url, cause, signature_of(first), is_certain) if cause else None
        return lockout, verdicts.is_from_cache(partial(header, last))

    def _cause_in_page(
        self, task: Task, page: ReferencePage, doubt: Doubt, response: Response
    ) -> str | None:
        if page.url == task.host.stored.session_url and not logout.in_markup(response.body):
            return "the page for visitors who are not logged in"
        # What is stored of a rendered page is its DOM, so the sizes cannot be compared.
        if doubt.repeated is None or page.size is None or self._frontier.policy.options.render:
            return None
        change = abs(len(_body_of(response)) - page.size)
        is_changed = change > max(_SAME_SIZE * page.size, _SAME_BYTES)
        is_repeated = signature_of(response) == doubt.repeated
        return "the same page as every other URL" if is_changed and is_repeated else None

    def _may_follow(self, url: str) -> bool:
        policy = self._frontier.policy
        is_forbidden = policy.why_action(url) or policy.matches_exclude(url)
        return policy.site.owns(origin_of(url)) and not is_forbidden


def _body_of(response: Response) -> bytes:
    """Give the body, less any echo of a probe's query."""
    return _PROBE_QUERY.sub(b"", response.body) if "sitespider=" in response.url else response.body


def _cause_of_redirect(first: Response, last: Response, end: str) -> str:
    # A redirect to a failing page is an outage, and one that keeps the path drops our query.
    keeps_path = end.partition("?")[0] == first.url.partition("?")[0]
    if last.status >= 400 or keeps_path or first.status in verdicts.PERMANENT_REDIRECTS:
        raise _InconclusiveError
    return f"a redirect to {end.partition('?')[0]}"
