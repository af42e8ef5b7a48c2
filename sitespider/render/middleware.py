"""The downloader middleware that puts a page's DOM in the place of its HTML."""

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
from sitespider.render import CHROMIUM, TABS, dom
from sitespider.render.browser import Browser
from sitespider.render.fetcher import Relay
from sitespider.render.messages import Outcome
from sitespider.render.subrequests import Errands

_MOST_RELOADS = 2
# In virtual seconds. A page that stays longer is meant to be seen.
_PROMPT = 0.75
# They describe the shell, and would let `since` take a changed page for an unchanged one.
_OF_THE_SHELL = (b"Content-Length", b"ETag", b"Last-Modified")


class RenderMiddleware:
    """Renders each HTML page of the site that answers 200. Its status and headers stay real."""

    def __init__(self, crawler: Crawler) -> None:
        settings = crawler.settings
        self._run = run_of(crawler)
        self._frontier = frontier_of(crawler)
        self._stats = crawler.stats
        self._retries = settings.getint("RETRY_TIMES") if settings.getbool("RETRY_ENABLED") else 0
        self._relay = Relay(crawler)
        tabs = settings.getint(TABS)
        agent = self._frontier.policy.options.user_agent or settings["USER_AGENT"]
        self._browser = Browser(settings[CHROMIUM], tabs, agent)
        # One page in hand for each tab keeps it busy. More would only be lost in a kill.
        self._most_pages = 2 * tabs
        self._pages = 0
        self._held_back: set[Host] = set()
        self._given_up: set[str] = set()
        self._frontier.is_paused = self._holds_back
        crawler.signals.connect(self._close, signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_request(self, request: Request) -> None:
        self._relay.cookies.hand_over(request)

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
        page, in_utf_8 = self._relay.answer_of(response), f"{kind}; charset=utf-8"
        if served.encoding == "utf-8":  # Left to guess, the browser might guess otherwise.
            page = page.with_header("content-type", in_utf_8)
        errands = Errands(self._relay, response.url, page)
        outcome = await self._render(task, errands)
        target = self._target_of(outcome, response.url)
        if again := self._again(task, request, errands, target):
            return again
        if target and self._row_url(target) == task.claim.url:
            target = None
        if target and _is_redirect(outcome, response.url, target):
            request.meta[meta.SCRIPT_REDIRECT] = target
            if is_login_url(target) and not is_login_url(response.url):
                request.meta[meta.BARRIER] = LOGIN_PAGE
            return response
        problem = outcome.problem or errands.problem
        if errands.doubt and not problem and dom.is_bare(response.url, outcome.html or ""):
            problem = errands.doubt
        if problem:
            self._stats.inc_value("sitespider/render/unfinished")
            request.meta[meta.UNFINISHED] = problem
        if outcome.html is None:
            return response
        markup = _markup_of(outcome, response.url, target)
        return self._rendered(response, dom.marked(markup, served), in_utf_8)

    async def _render(self, task: Task, errands: Errands) -> Outcome:
        self._frontier.release(task)
        self._pages += 1
        self._relay.turns.reconsider(task.host)
        try:
            outcome = await self._browser.render(errands)
        except CrawlError as error:
            self._run.fail(error)
            self._run.stop("failed")
        finally:
            self._pages -= 1
            while self._held_back:
                self._relay.turns.reconsider(self._held_back.pop())
        if self._run.failure or self._frontier.failure or errands.were_cancelled:
            raise DownloadCancelledError  # The row stays pending, for the next run.
        self._stats.inc_value("sitespider/render/pages")
        return outcome

    def _holds_back(self, host: Host) -> bool:
        has_pages = host.is_site or self._frontier.policy.options.scope == "any"
        if has_pages and self._pages >= self._most_pages:
            self._held_back.add(host)
            return True
        return False

    def _target_of(self, outcome: Outcome, url: str) -> str | None:
        """Where a script sent the page, if that is on the web."""
        if outcome.left_for and (target := urls.absolute(outcome.left_for)):
            return target + "".join(outcome.left_for.partition("#")[1:])
        if outcome.moved_to and not dom.is_same_page(url, outcome.moved_to):
            return urls.absolute(outcome.moved_to)
        return None

    def _row_url(self, target: str) -> str:
        return self._frontier.policy.row_url(target.partition("#")[0])

    def _again(
        self, task: Task, request: Request, errands: Errands, target: str | None
    ) -> Request | None:
        """The same page, if the site failed it in passing, or it reloads having set a cookie."""
        if errands.trouble and errands.trouble[1] not in self._given_up:
            trouble, failed = errands.trouble
            if task.host.record_failure(task, trouble, monotonic(), retries=self._retries):
                return request.replace(cookies={})
            # Every page may ask for it, and they cannot all be tried over and over.
            self._given_up.add(failed)
        detours = request.meta.get(meta.ROWLESS_REDIRECTS, 0)
        is_reload = target and self._row_url(target) == task.claim.url
        if is_reload and detours < _MOST_RELOADS and self._relay.cookies.has_any(task.claim.url):
            return request.replace(
                cookies={}, meta=request.meta | {meta.ROWLESS_REDIRECTS: detours + 1}
            )
        return None

    def _rendered(self, response: Response, body: bytes, content_type: str) -> Response:
        most, headers = self._frontier.policy.options.max_size, response.headers.copy()
        headers[b"Content-Type"] = content_type
        for name in _OF_THE_SHELL:
            headers.pop(name, None)
        flags = [*response.flags, *[meta.TOO_LARGE] * (len(body) > most)]
        return HtmlResponse(response.url, response.status, headers, body[:most], flags)

    async def _close(self) -> None:
        self._relay.cache.close()
        await self._browser.close()


def _is_redirect(outcome: Outcome, url: str, target: str) -> bool:
    # "Your download will begin shortly" is a page, and the browser stays on it.
    is_seen = outcome.stayed > _PROMPT or bool(outcome.left_for and urls.looks_like_asset(target))
    return not is_seen or dom.is_bare(url, outcome.html or "")


def _markup_of(outcome: Outcome, url: str, target: str | None) -> str:
    markup, moved_to = outcome.html or "", urls.absolute(outcome.moved_to or url) or url
    if target:
        markup = dom.with_refresh(markup, outcome.stayed, target)
    is_elsewhere = urls.folder_of(moved_to) != urls.folder_of(url)
    return dom.with_base(markup, moved_to) if is_elsewhere else markup
