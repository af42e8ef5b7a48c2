"""Answering the first request of `start()` with what it got when it was tried."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from sitespider.integration import meta
from sitespider.integration.run import run_of
from sitespider.policy.urls import absolute


class TrialReplayMiddleware:
    """Keeps each response of the trial, redirects included, for the task of its URL."""

    def __init__(self, crawler: Crawler) -> None:
        self._responses = run_of(crawler).trial.responses
        if not crawler.spidercls.overrides("start"):  # type: ignore[attr-defined]
            raise NotConfigured

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_request(self, request: Request) -> Response | None:
        if meta.TASK not in request.meta or request.url not in self._responses:
            return None
        response, request.meta["download_latency"] = self._responses.pop(request.url)
        return response

    def process_response(self, request: Request, response: Response) -> Response:
        if meta.TRIAL in request.meta and (url := absolute(request.url)):
            self._responses[url] = response.replace(), request.meta.get("download_latency", 0)
        return response
