"""Answering the task of a request that has been tried with the response that it got then."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from sitespider.integration import meta
from sitespider.integration.mode import overrides
from sitespider.integration.run import run_of


class TrialReplayMiddleware:
    """Keeps each response of `StartLoginMiddleware`'s trial, redirects included."""

    def __init__(self, crawler: Crawler) -> None:
        self._trial = run_of(crawler).trial
        if not overrides(crawler.spidercls, "start"):
            raise NotConfigured

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_request(self, request: Request) -> Response | None:
        outcome = self._trial.pop_outcome(request) if meta.TASK in request.meta else None
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def process_response(self, request: Request, response: Response) -> Response:
        if meta.TASK not in request.meta:
            self._trial.keep_outcome(request, response)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        # A POST that has failed may still have been carried out.
        if meta.TASK not in request.meta and request.method != "GET":
            self._trial.keep_outcome(request, exception)
