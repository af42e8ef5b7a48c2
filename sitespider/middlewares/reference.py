"""Asking again for pages that have worked, to tell a lockout from one URL that is closed to us."""

import math
from collections.abc import Hashable
from contextlib import suppress
from time import monotonic
from typing import NamedTuple

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response

from sitespider.frontier.host import Task
from sitespider.frontier.probes import probe_url
from sitespider.middlewares.navigator import Navigator, target_of
from sitespider.parse.barriers import CHALLENGE, LOGIN_PAGE, barrier_in, is_login_url, text_digest
from sitespider.policy import logout, verdicts
from sitespider.policy.urls import origin_of
from sitespider.spiders.reading import header
from sitespider.spiders.run import frontier_of
from sitespider.store.graph import ReferencePage

_MOST_REMEMBERED = 1000
# A page whose size differs by less than this share is taken for the same page.
_SAME_SIZE = 0.1


class Lockout(NamedTuple):
    """A page that worked, what it gives now, and the signature of that answer."""

    url: str
    cause: str
    signature: Hashable


class Doubt(NamedTuple):
    """Why an answer may be a barrier. With no field set, it only is not what a session gets."""

    # The barrier's name, if the answer is certain to be one.
    barrier: str | None = None
    # Where it redirects, if that looks like a login.
    login_url: str | None = None
    # Its signature, if all that is known is that many URLs gave this answer.
    repeated: Hashable = None


class _InconclusiveError(Exception):
    """The page gave neither itself nor a barrier, as in an outage."""


def barrier_of(response: Response) -> str | None:
    """What a response is in place of its page, if it turns us away."""
    if verdicts.fault_in(response.status, response.headers.__contains__) == "blocked":
        is_challenge = verdicts.is_challenge(response.headers.__contains__)
        return CHALLENGE if is_challenge else f"HTTP {response.status}"
    if response.status == 200 and isinstance(response, HtmlResponse):
        return barrier_in(response.url, response.body, header(response, b"Content-Type"))
    return None


def signature_of(response: Response) -> Hashable:
    """Equal for the answers that one barrier gives to different URLs. None for an ordinary page."""
    if target := target_of(response):
        return target.partition("?")[0]
    if response.status == 200 and isinstance(response, HtmlResponse):
        return text_digest(response.url, response.body)
    return None


class ReferenceCheck:
    def __init__(self, crawler: Crawler) -> None:
        self._frontier = frontier_of(crawler)
        self._navigator = Navigator(crawler, obeys_robots=True)
        self._stats = crawler.stats
        # When the latest check began that each page passed.
        self._passed_at: dict[str, float] = {}
        self._login_pages: dict[str, bool] = {}

    async def find_lockout(self, task: Task, doubt: Doubt, since: float) -> Lockout | None:
        """A page that has passed after `since` is not asked for again.

        With a session, any page may be the only private one, so one failure is enough. Without,
        one page that works is enough, and it takes two that fail, if there are two.
        """
        has_session = self._frontier.policy.has_session
        failures = []
        for page in await self._pages_for(task):
            with suppress(_InconclusiveError):
                if lockout := await self._check(task, page, doubt, since):
                    failures.append(lockout)
                elif not has_session:
                    return None
            # A neighbour may itself have been stored with a repeated answer.
            if len(failures) >= (1 if has_session or doubt.repeated is not None else 2):
                return failures[0]
        return failures[0] if failures else None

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

    async def _pages_for(self, task: Task) -> list[ReferencePage]:
        host, policy = task.host, self._frontier.policy
        if host.session_url and not policy.matches_exclude(host.session_url):
            return [ReferencePage(host.session_url, None)]
        pages = await self._frontier.reference_pages(task.claim)
        if policy.has_session and host.probes.latest_page:  # It may not be committed yet.
            pages.append(ReferencePage(host.probes.latest_page, None))
        distinct = {page.url: page for page in reversed(pages)}
        return [
            distinct[url]
            for url in dict.fromkeys(page.url for page in pages)
            if origin_of(url) == host.origin and not policy.matches_exclude(url)
            # A login page that is linked to works, and proves nothing.
            if not is_login_url(url)
        ]

    async def _check(
        self, task: Task, page: ReferencePage, doubt: Doubt, since: float
    ) -> Lockout | None:
        if self._passed_at.get(page.url, -math.inf) > since:
            return None
        began = monotonic()
        self._stats.inc_value("sitespider/lockout/checks")
        try:
            lockout, _ = await self._ask(task, page, doubt, probe_url(page.url))
            must_repeat = lockout is not None
        except _InconclusiveError:
            if doubt.repeated is not None:  # Such a barrier would have answered any URL.
                raise
            lockout, must_repeat = None, True
        if must_repeat:  # The site may only dislike the query. But a cache's copy proves nothing.
            plain, is_cached = await self._ask(task, page, doubt, page.url)
            lockout = plain or (lockout if is_cached else None)
        if lockout is None:
            if len(self._passed_at) > _MOST_REMEMBERED:
                self._passed_at.clear()
            self._passed_at[page.url] = began
        return lockout

    async def _ask(
        self, task: Task, page: ReferencePage, doubt: Doubt, url: str
    ) -> tuple[Lockout | None, bool]:
        """Also gives whether the answer came from a cache."""
        try:
            responses = await self._navigator.open(Request(url), self._may_follow)
        except verdicts.FetchError:
            raise _InconclusiveError from None
        first, last = responses[0], responses[-1]
        cause = barrier_of(last)
        if cause is None and (target_of(last) or last.url not in (url, page.url)):
            cause = _cause_of_redirect(first, last)
        elif cause is None:
            cause = self._cause_in_page(task, page, doubt, last)
        lockout = Lockout(page.url, cause, signature_of(first)) if cause else None
        return lockout, verdicts.is_from_a_cache(lambda name: header(last, name))

    def _cause_in_page(
        self, task: Task, page: ReferencePage, doubt: Doubt, response: Response
    ) -> str | None:
        if response.status != 200:
            raise _InconclusiveError
        if page.url == task.host.session_url and not logout.in_markup(response.body):
            return "the page for visitors who are not logged in"
        # What is stored of a rendered page is its DOM, so the sizes cannot be compared.
        size = None if self._frontier.policy.options.render else page.size
        is_changed = size and abs(len(response.body) - size) > _SAME_SIZE * size
        if is_changed and doubt.repeated is not None and signature_of(response) == doubt.repeated:
            return "the same short page as every other URL"
        return None

    def _may_follow(self, url: str) -> bool:
        policy = self._frontier.policy
        is_forbidden = policy.why_action(url) or policy.matches_exclude(url)
        return policy.site.owns(origin_of(url)) and not is_forbidden


def _cause_of_redirect(first: Response, last: Response) -> str:
    end = target_of(last) or last.url
    if is_login_url(end):
        return LOGIN_PAGE
    # A redirect to a failing page is an outage, and one that keeps the path drops our query.
    keeps_path = end.partition("?")[0] == first.url.partition("?")[0]
    if last.status >= 400 or keeps_path or first.status in verdicts.PERMANENT_REDIRECTS:
        raise _InconclusiveError
    return f"a redirect to {end.partition('?')[0]}"
