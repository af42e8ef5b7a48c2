"""The filter before each download: no duplicate, no asset, and no more of a body than needed."""

from functools import partial
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http.request import NO_CALLBACK

from sitespider import limits
from sitespider.frontier.task import Task
from sitespider.integration import meta
from sitespider.integration.errors import NotSentError
from sitespider.integration.run import frontier_of
from sitespider.items import FETCHED
from sitespider.parse.mime import HTML_TYPES
from sitespider.policy.admission import Role
from sitespider.policy.urls import absolute
from sitespider.policy.verdicts import may_be_barrier


class DedupeAndAssetFilterMiddleware:
    """Filters requests that the writer has not seen, and sets each body's limit.

    Links are deduplicated as they are recorded, in `writer.link_graph`, and cost no request.
    This applies the same policy to a request that comes another way: from `download_async`, a
    subclass, or a middleware that rewrote its URL. Retries pass, as do requests with `dont_filter`,
    `allow_offsite` or `NO_CALLBACK`. Each drop is counted in the stat `sitespider/filtered/REASON`.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._frontier = frontier_of(crawler)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_request(self, request: Request) -> None:
        task: Task | None = request.meta.get(meta.TASK)
        if task and not task.awaits_response:  # A callback has passed its response's meta on.
            for key in [key for key in request.meta if str(key).startswith(meta.PREFIX)]:
                del request.meta[key]
            task = None
        if task or meta.BODY_LIMIT in request.meta:
            request.meta.setdefault("download_timeout", self._frontier.policy.options.timeout)
        if task is None:
            await self._check(request, None, is_repeat="retry_times" in request.meta)
            return
        if refusal := task.host.refusal:
            raise NotSentError(refusal.reason, str(refusal))
        if task.claim.kind == "sitemap" and self._is_off_limits(request):
            raise NotSentError("external")
        if task.claim.kind == "request" or (
            task.claim.kind == "row" and request.url != task.claim.url
        ):
            await self._check(request, task.claim.depth, is_repeat=True)
        if task.claim.kind != "request":
            request.meta[meta.BODY_LIMIT] = partial(self._body_limit, task)

    def _is_off_limits(self, request: Request) -> bool:
        """Whether a sitemap is another site's in an offline crawl, or is not in the folder."""
        url, policy = absolute(request.url), self._frontier.policy
        if url is None or policy.is_off_limits(url):
            return True
        return bool(policy.options.folder) and not policy.site.contains(url)

    async def _check(self, request: Request, depth: int | None, is_repeat: bool) -> None:
        url = absolute(request.url)
        if url is None or request.dont_filter or request.callback is NO_CALLBACK:
            return
        role = Role.SEED if request.meta.get("allow_offsite") else Role.PAGE
        reason = self._frontier.policy.why_skipped(url, role, depth or 0)
        # Only a user's own code posts, and it means to act.
        if reason and (reason != "action" or request.method == "GET"):
            self._crawler.stats.inc_value(f"sitespider/filtered/{reason}")
            raise NotSentError(reason)
        row = None if is_repeat or request.method != "GET" else await self._frontier.look_up(url)
        if row and row.result in FETCHED:
            self._crawler.stats.inc_value("sitespider/filtered/duplicate")
            raise NotSentError("excluded", "it has been fetched already")

    def _body_limit(self, task: Task, status: int, media_type: str | None) -> int:
        """Give how many bytes of the body the crawl keeps. A type of None is not known yet."""
        kind, options = task.claim.kind, self._frontier.policy.options
        is_outside = kind == "row" and not task.claim.internal
        if kind == "probe" or (status >= 400 and not (is_outside and may_be_barrier(status))):
            return 0
        if kind != "row":
            return limits.ROBOTS_SIZE if kind == "robots" else limits.SITEMAP_SIZE
        is_page = media_type is None or media_type in HTML_TYPES
        if is_outside:  # Its title and anchors are all that we keep.
            return min(options.max_size, limits.EXTERNAL_PAGE_SIZE) if is_page else 0
        return (
            options.max_size
            if is_page or media_type == "text/css" or options.bodies == "all"
            else 0
        )
