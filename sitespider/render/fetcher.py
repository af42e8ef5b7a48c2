"""Fetches the browser's subrequests through the crawl's downloader."""

from functools import partial

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from sitespider import log
from sitespider.integration import meta
from sitespider.integration.errors import NotSentError
from sitespider.integration.run import frontier_of, run_of
from sitespider.integration.settings import download_slot_meta
from sitespider.policy.urls import domain_of, origin_of
from sitespider.policy.verdicts import FetchError
from sitespider.render import rules
from sitespider.render.cache import ResponseCache
from sitespider.render.cookies import ScriptCookies
from sitespider.render.host_slots import HostSlots
from sitespider.render.messages import BrowserRequest, BrowserResponse

# Logged once for each reason for which a request to the site is refused.
_ADVICE = {
    "robots": "robots.txt forbids it; if the site is yours, turn the robots option off",
    "method": "it might change something on the site",
    "action": "it looks like an action; if it is harmless, name it in the option follow",
}


class Fetcher:
    """Sends the subrequests of all pages, and holds the cache and cookies that pages share.

    The stats `sitespider/render/*` count the requests sent and refused.
    """

    def __init__(self, crawler: Crawler) -> None:
        job = run_of(crawler).job
        assert job
        self.frontier = frontier_of(crawler)
        self.host_slots = HostSlots(crawler)
        self.cookies = ScriptCookies()
        self.cache = ResponseCache()
        self._stats = crawler.stats
        self._has_secrets = bool(job.options.secrets)
        self._user_header_names = {line.partition(":")[0].lower() for line in job.options.header}
        self._meta: dict[str, object] = {
            **dict.fromkeys(("verbatim_url", "dont_redirect", "dont_retry"), True),
            meta.BODY_LIMIT: self._body_limit,
        }
        self._meta |= download_slot_meta(crawler.settings)
        self._logged_reasons: set[str] = set()

    def why_refused(self, request: BrowserRequest, page_url: str) -> str | None:
        """Return the reason not to send a request, or None if it may be sent."""
        if self.frontier.policy.is_off_limits(request.url):
            return "offline"
        return rules.why_refused(request, page_url, self.frontier.policy, self._has_secrets)

    def record_refusal(self, request: BrowserRequest, reason: str) -> None:
        """Count a refusal, and log advice the first time that a reason affects the site."""
        self._stats.inc_value(f"sitespider/render/refused/{reason}")
        if (
            reason in _ADVICE
            and reason not in self._logged_reasons
            and self.is_first_party(request)
        ):
            self._logged_reasons.add(reason)
            log.notice(
                f"Pages may lack links, since a script's {request} is not sent: {_ADVICE[reason]}."
            )

    def is_first_party(self, request: BrowserRequest) -> bool:
        """Whether a request goes to the site or its domain, where an app's API often is."""
        site = self.frontier.policy.site
        return site.owns(origin_of(request.url)) or domain_of(request.url) == domain_of(site.home)

    async def fetch(self, request: BrowserRequest) -> BrowserResponse:
        """Return the response, from the cache if possible. Raises FetchError.

        A redirect is not followed here: the browser requests the next hop.
        """
        is_trusted = self.frontier.policy.site.trusts(origin_of(request.url))
        headers = rules.forwarded_headers(request, self._user_header_names if is_trusted else ())
        download = partial(self._download, request, headers)
        if request.method != "GET":
            return await download()
        key = request.url, frozenset(each for each in headers.items() if each[0] != "referer")
        if request.kind in rules.CODE_KINDS:
            return await self.cache.get_code(key, download)
        return await self.cache.get_data(key, download)

    async def _download(self, request: BrowserRequest, headers: dict[str, str]) -> BrowserResponse:
        timeout = None if self.is_first_party(request) else self.frontier.policy.options.timeout / 3
        scrapy_request = Request(
            request.url,
            callback=NO_CALLBACK,
            method=request.method,
            headers=headers,
            body=request.body.encode(errors="replace"),
            meta=self._meta,
        )
        try:
            response = await self.host_slots.download(scrapy_request, timeout)
        except NotSentError:
            raise
        except IgnoreRequest:
            raise NotSentError("excluded", "a middleware dropped the request") from None
        self._stats.inc_value("sitespider/render/requests")
        return self.convert_response(_require_complete(response))

    def convert_response(self, response: Response) -> BrowserResponse:
        """Convert a Scrapy response for the browser, and record the cookies that it sets."""
        converted = BrowserResponse.from_scrapy(response)
        self.cookies.record_response(converted)
        return converted

    def _body_limit(self, status: int, media_type: str | None) -> int:
        return self.frontier.policy.options.max_size if rules.is_worth_reading(media_type) else 0


def _require_complete(response: Response) -> Response:
    """Return the response, or raise FetchError if its body is incomplete."""
    if meta.TOO_LARGE in response.flags:
        raise NotSentError("truncated", "it is over max_size")
    if meta.TOO_SLOW in response.flags:
        raise FetchError("timeout", "it did not end within the timeout")
    if meta.CUT_SHORT in response.flags:
        raise FetchError("protocol", "it was cut short")
    return response
