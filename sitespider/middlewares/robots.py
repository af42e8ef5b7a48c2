"""Fetching each host's robots.txt before anything else, and obeying it."""

import asyncio
import logging
from time import monotonic
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from sitespider import limits
from sitespider.frontier.host import Host
from sitespider.frontier.task import Task
from sitespider.integration import meta
from sitespider.integration.errors import NotSentError, download
from sitespider.integration.responses import header, target_of
from sitespider.integration.run import frontier_of
from sitespider.items import Reason
from sitespider.policy.robots import RobotsRules, robots_text
from sitespider.policy.urls import absolute, origin_of
from sitespider.policy.verdicts import FetchError, RobotsError, retry_after

logger = logging.getLogger(__name__)

# RFC 9309 asks for at least five, and lets a file beyond them count as missing.
_REDIRECTS = 10
# These failures are of the connection, whichever URL was asked for.
_CONNECTION_FAILURES = ("dns", "refused", "tls", "proxy")


class RobotsTxtMiddleware:
    """Obeys RFC 9309: a missing file allows everything, and an unreachable one nothing.

    It follows the option `robots`, for which `ROBOTSTXT_OBEY` stands, and `dont_obey_robotstxt`.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._frontier = frontier_of(crawler)
        self._fetching: dict[str, asyncio.Task[None]] = {}

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_request(self, request: Request) -> Request | None:
        task: Task | None = request.meta.get(meta.TASK)
        if request.meta.get("dont_obey_robotstxt") or (task and task.is_probe):
            return None
        if task and request.url == task.claim.url:
            url, host = request.url, task.host
        elif whole := absolute(request.url):
            url, host = whole, self._frontier.host(origin_of(whole))
        else:
            return None
        if not host.robots.is_obeyed:
            return None
        needs_fetching = host.robots.needs_fetching(monotonic())
        if needs_fetching:
            await self._fetch_once(host)
        if host.robots.rules and not host.robots.rules.allows(url):
            self._crawler.stats.inc_value("robotstxt/forbidden")
            raise NotSentError("robots")
        if not needs_fetching:
            return None
        # The request for robots.txt counts towards the delay, so this one must wait again.
        throttle = host.throttle
        throttle.start_delay(monotonic())
        if 0 < throttle.delay <= limits.EXTERNAL_WAIT:
            if task:
                return request
            throttle.start_delay(monotonic() + throttle.delay)
            await asyncio.sleep(throttle.delay)
        return None

    async def _fetch_once(self, host: Host) -> None:
        """Fetch the host's rules, or wait for the request that is doing so."""
        if host.origin not in self._fetching:
            fetching = self._fetching[host.origin] = asyncio.create_task(self._update_rules(host))
            fetching.add_done_callback(lambda _: self._fetching.pop(host.origin))
        await self._fetching[host.origin]

    async def _update_rules(self, host: Host) -> None:
        try:
            rules = RobotsRules(await self._fetch(host.origin), self._frontier.agent)
        except RobotsError:
            if host.robots.rules is None:
                raise
            rules = host.robots.rules  # The RFC lets an old copy stand meanwhile.
        host.robots.set_fetched(rules, monotonic())
        host.apply_policy(self._frontier.policy)

    async def _fetch(self, origin: str) -> str:
        url: str | None = f"{origin}/robots.txt"
        for _ in range(_REDIRECTS + 1):
            if url is None:
                break
            response = await self._download(url, is_first=url == f"{origin}/robots.txt")
            if 200 <= response.status < 300:
                return robots_text(response.body)
            if 500 <= response.status < 600 or response.status == 429:
                wait = retry_after(header(response, b"Retry-After"))
                detail = f"robots.txt answers HTTP {response.status}, which forbids crawling"
                reason: Reason = "rate-limited" if response.status == 429 else "robots"
                raise RobotsError(reason, detail, response.status, wait)
            url = target_of(response)
        return ""

    async def _download(self, url: str, is_first: bool) -> Response:
        flags = (
            "verbatim_url",
            "dont_obey_robotstxt",
            "dont_redirect",
            "dont_retry",
            "is_robotstxt_request",
        )
        limit = {meta.BODY_LIMIT: lambda status, _: limits.ROBOTS_SIZE if status < 300 else 0}
        request = Request(url, NO_CALLBACK, meta=dict.fromkeys(flags, True) | limit)
        logger.debug("Requesting %s", url)
        stats = self._crawler.stats
        stats.inc_value("robotstxt/request_count")
        try:
            response = await download(self._crawler, request)
        except FetchError as error:
            # A dead host has broken links. One that sent us on to a dead host is alive.
            reason = error.reason if is_first else "robots"
            when = "" if reason in _CONNECTION_FAILURES else ", on fetching robots.txt"
            raise RobotsError(reason, f"{error}{when}") from None
        logger.debug("Finished %s: HTTP %d", url, response.status)
        stats.inc_value("robotstxt/response_count")
        stats.inc_value(f"robotstxt/response_status_count/{response.status}")
        if meta.CUT_SHORT in response.flags or meta.TOO_SLOW in response.flags:
            raise RobotsError("robots", "robots.txt is cut short, which forbids crawling")
        return response
