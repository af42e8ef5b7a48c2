"""`check --cloaking`: a crawl that ends by requesting some pages again, with other headers."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Self, cast

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DontCloseSpider
from scrapy.http import Response
from twisted.python.failure import Failure

from sitespider.cli.running import RunOutcome, run_crawl
from sitespider.errors import UsageError
from sitespider.integration.responses import header, redirect_target
from sitespider.parse.hrefs import LinkResolver
from sitespider.parse.html import refresh_href
from sitespider.policy.urls import InvalidUrlError, without_tracking
from sitespider.reports.suspicious.cloaking import (
    HEADERS,
    Cloaking,
    LinkInfo,
    PageComparison,
    ResponseLinks,
    links_in_response,
    sample_pages,
)
from sitespider.spiders.site import SiteSpider

_META = {
    "handle_httpstatus_all": True,
    "dont_redirect": True,
    "verbatim_url": True,
    # Each request's headers say where its visitor came from, if from anywhere.
    "referrer_policy": "no-referrer",
}


def run_crawl_with_cloaking(
    arguments: dict[str, Any], settings: dict[str, str]
) -> tuple[RunOutcome, Cloaking]:
    """Run a crawl as `run_crawl` does, and also return the result of the cloaking test."""
    if arguments.get("folder"):
        raise UsageError("--cloaking tests a server, and a folder has none: give the site's URL.")
    if int(arguments.get("workers") or 1) > 1:
        raise UsageError("--cloaking needs all replies in one process: leave out --workers.")
    cloaking = Cloaking()
    return run_crawl(arguments | {"_cloaking": cloaking}, settings, CloakingSpider), cloaking


class CloakingSpider(SiteSpider):
    """Once the crawl is done, requests a sample of its pages as a search engine's bot would.

    The requests join the crawl's queue, so they obey its throttle, robots.txt and address checks.
    """

    _cloaking: Cloaking

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **kwargs)
        crawler.signals.connect(spider._begin_comparisons, signals.spider_idle)
        return spider

    def _begin_comparisons(self) -> None:
        run = self.crawl_run
        if not (run.job and run.frontier and run.frontier.is_done) or self._cloaking.comparisons:
            return
        if run.failure or not (pages := sample_pages(run.job.crawl)):
            return
        for page in pages:
            self._cloaking.comparisons[page] = PageComparison()
            for request in self._next_request(page, []):
                self.crawler.engine.crawl(request)
        raise DontCloseSpider

    def _next_request(self, page: str, waiting: list[str]) -> Iterator[Request]:
        """Yield a page's next request. There is one at a time, so that their order is fixed."""
        if waiting := waiting or self._cloaking.comparisons[page].next_round():
            yield Request(
                page,
                self.read_trial,
                errback=self.fail_trial,
                headers=HEADERS[waiting[0]],
                dont_filter=True,
                meta=_META | {"download_maxsize": self._frontier.policy.options.max_size},
                cb_kwargs={"page": page, "waiting": waiting},
            )

    def read_trial(self, response: Response, page: str, waiting: list[str]) -> Iterator[Request]:
        return self._record_response(_links_in(response), page, waiting)

    def fail_trial(self, failure: Failure) -> Iterator[Request]:
        return self._record_response(None, **cast(Any, failure).request.cb_kwargs)

    def _record_response(
        self, links: ResponseLinks | None, page: str, waiting: list[str]
    ) -> Iterator[Request]:
        # A request for any other page was left in the queue by an earlier run.
        if page in self._cloaking.comparisons:
            self._cloaking.note(page, waiting[0], links)
            yield from self._next_request(page, waiting[1:])


def _links_in(response: Response) -> ResponseLinks | None:
    with suppress(InvalidUrlError):
        if target := redirect_target(response):
            # A redirect to the same page only sets a cookie.
            is_to_itself = without_tracking(target) == response.url
            return None if is_to_itself else {target: LinkInfo(None, "redirect")}
    if not 200 <= response.status < 300:
        return None
    links = links_in_response(response.url, response.body, header(response, b"Content-Type"))
    refresh = refresh_href(header(response, b"Refresh"), response.url, response.url)
    sent_to = [link.url for link in LinkResolver(response.url).all(refresh) if link.valid]
    return links | dict.fromkeys(sent_to, LinkInfo(None, "redirect"))
