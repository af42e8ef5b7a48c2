"""The downloader middleware that replaces a page's HTML with its rendered DOM."""

from time import monotonic
from typing import Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadCancelledError
from scrapy.http import HtmlResponse, Response

from sitespider.errors import CrawlError
from sitespider.frontier.host import Host
from sitespider.frontier.task import Task
from sitespider.integration import meta
from sitespider.integration.responses import header
from sitespider.integration.run import frontier_of, run_of
from sitespider.parse.barriers import LOGIN_PAGE, is_login_url
from sitespider.parse.document import Document
from sitespider.parse.mime import HTML_TYPES, media_type
from sitespider.policy import urls
from sitespider.render import CHROMIUM_SETTING, TABS_SETTING, dom
from sitespider.render.browser import Browser
from sitespider.render.fetcher import Fetcher
from sitespider.render.messages import RenderResult
from sitespider.render.subrequests import Subrequests

_MAX_RELOADS = 2
# Seconds of virtual time. A page that navigates later than this is a page, not a redirect.
_MAX_REDIRECT_DELAY = 0.75
# These describe the unrendered HTML, so `since` would take a changed page for an unchanged one.
_STALE_HEADERS = (b"Content-Length", b"ETag", b"Last-Modified")


class RenderMiddleware:
    """Renders each of the site's HTML pages that has status 200, keeping status and headers."""

    def __init__(self, crawler: Crawler) -> None:
        settings = crawler.settings
        self._run = run_of(crawler)
        self._frontier = frontier_of(crawler)
        self._stats = crawler.stats
        self._retries = settings.getint("RETRY_TIMES") if settings.getbool("RETRY_ENABLED") else 0
        self._fetcher = Fetcher(crawler)
        tabs = settings.getint(TABS_SETTING)
        agent = settings["USER_AGENT"]
        self._browser = Browser(settings[CHROMIUM_SETTING], tabs, agent)
        # One waiting page for each tab keeps the tabs busy. More would only be lost in a kill.
        self._max_backlog = 2 * tabs
        self._backlog = 0
        self._paused_hosts: set[Host] = set()
        # Subrequests that have used up a page's retries.
        self._abandoned: set[str] = set()
        self._frontier.is_paused = self._should_pause
        crawler.signals.connect(self._close, signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_request(self, request: Request) -> None:
        self._fetcher.cookies.attach_to(request)

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        task: Task | None = request.meta.get(meta.TASK)
        if not (task and task.claim.kind == "row" and task.claim.internal):
            return response
        content_type = header(response, b"Content-Type")
        kind = media_type(content_type, response.body)
        if response.status != 200 or kind not in HTML_TYPES:
            return response
        served = Document(response.url, response.body, content_type)
        if not dom.may_run_scripts(served):
            return response
        page, utf8_type = self._fetcher.convert_response(response), f"{kind}; charset=utf-8"
        if served.encoding == "utf-8":  # Left to guess, the browser might guess otherwise.
            page = page.with_header("content-type", utf8_type)
        subrequests = Subrequests(self._fetcher, response.url, page)
        result = await self._render(task, subrequests)
        target = self._navigation_target(result, response.url)
        if retry := self._retry_request(task, request, subrequests, target):
            return retry
        if target and self._row_url(target) == task.claim.url:
            target = None
        if target and _is_redirect(result, response.url, target):
            request.meta[meta.BROWSER_REDIRECT] = target, "by a script"
            if is_login_url(target) and not is_login_url(response.url):
                request.meta[meta.BARRIER] = LOGIN_PAGE
            return response
        problem = result.problem or subrequests.problem
        if not problem and subrequests.possible_problem:
            is_empty = dom.is_empty(response.url, result.html or "")
            problem = subrequests.possible_problem if is_empty else None
        if problem:
            self._stats.inc_value("sitespider/render/unfinished")
            request.meta[meta.UNFINISHED] = problem
        if result.html is None:
            return response
        markup = _final_markup(result, response.url, target)
        return self._rendered_response(response, dom.mark_inserted_links(markup, served), utf8_type)

    async def _render(self, task: Task, subrequests: Subrequests) -> RenderResult:
        """Free the task's connection, and render its page."""
        self._frontier.release(task)
        self._backlog += 1
        self._fetcher.host_slots.mark_ready(task.host)
        try:
            result = await self._browser.render(subrequests)
        except CrawlError as error:
            self._run.fail(error)
            self._run.stop("failed")
        finally:
            self._backlog -= 1
            while self._paused_hosts:
                self._fetcher.host_slots.mark_ready(self._paused_hosts.pop())
        if self._run.failure or self._frontier.failure or subrequests.were_cancelled:
            raise DownloadCancelledError  # The row stays pending, for the next run.
        self._stats.inc_value("sitespider/render/pages")
        return result

    def _should_pause(self, host: Host) -> bool:
        """Whether the browser has a full backlog of pages, so the host's tasks must wait."""
        has_pages = host.is_site or self._frontier.policy.options.scope == "any"
        if has_pages and self._backlog >= self._max_backlog:
            self._paused_hosts.add(host)
            return True
        return False

    def _navigation_target(self, result: RenderResult, url: str) -> str | None:
        """Return the http(s) URL to which a script sent the page, if any."""
        if result.navigated_to and (target := urls.absolute(result.navigated_to)):
            return target + "".join(result.navigated_to.partition("#")[1:])
        if result.history_url and not dom.is_same_page(url, result.history_url):
            return urls.absolute(result.history_url)
        return None

    def _row_url(self, target: str) -> str:
        return self._frontier.policy.row_url(target.partition("#")[0])

    def _retry_request(
        self, task: Task, request: Request, subrequests: Subrequests, target: str | None
    ) -> Request | None:
        """Return a request to fetch the page again, or None.

        A page is fetched again if a subrequest to the site failed transiently, or if a script set a
        cookie and reloaded the page.
        """
        if subrequests.retryable and subrequests.retryable.request not in self._abandoned:
            failure, failed = subrequests.retryable
            if task.host.record_failure(task, failure, monotonic(), retries=self._retries):
                return request.replace(cookies={})
            # Every page may make this subrequest, and retrying them all would take too long.
            self._abandoned.add(failed)
        reloads = request.meta.get(meta.ROWLESS_REDIRECTS, 0)
        is_reload = target and self._row_url(target) == task.claim.url
        if is_reload and reloads < _MAX_RELOADS and self._fetcher.cookies.has_any(task.claim.url):
            return request.replace(
                cookies={}, meta=request.meta | {meta.ROWLESS_REDIRECTS: reloads + 1}
            )
        return None

    def _rendered_response(self, response: Response, body: bytes, content_type: str) -> Response:
        max_size = self._frontier.policy.options.max_size
        headers = response.headers.copy()
        headers[b"Content-Type"] = content_type
        for name in _STALE_HEADERS:
            headers.pop(name, None)
        flags = list(response.flags)
        if len(body) > max_size:
            flags.append(meta.TOO_LARGE)
        return HtmlResponse(
            response.url, status=response.status, headers=headers, body=body[:max_size], flags=flags
        )

    async def _close(self) -> None:
        self._fetcher.cache.close()
        await self._browser.close()


def _is_redirect(result: RenderResult, url: str, target: str) -> bool:
    """Whether a script's navigation to `target` is recorded as a redirect."""
    is_late = result.navigation_delay > _MAX_REDIRECT_DELAY
    # "Your download will begin shortly" is a page, and the browser stays on it.
    is_download = bool(result.navigated_to and urls.looks_like_asset(target))
    is_shown = is_late or is_download
    return not is_shown or dom.is_empty(url, result.html or "")


def _final_markup(result: RenderResult, url: str, target: str | None) -> str:
    """Return the rendered HTML, with any navigation or change of folder written into it."""
    markup = result.html or ""
    current_url = urls.absolute(result.history_url or url) or url
    if target:
        markup = dom.with_refresh(markup, result.navigation_delay, target)
    has_new_folder = urls.folder_of(current_url) != urls.folder_of(url)
    return dom.with_base(markup, current_url) if has_new_folder else markup
