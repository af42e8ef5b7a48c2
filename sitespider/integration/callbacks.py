"""Running a subclass's callback or errback, as Scrapy would."""

import logging
from collections.abc import AsyncIterator
from inspect import isawaitable
from typing import Any, cast

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.spidermiddlewares.httperror import HttpError
from scrapy.utils.misc import arg_to_iter
from twisted.python.failure import Failure

from sitespider.frontier.task import Task
from sitespider.integration.run import run_of
from sitespider.integration.user_requests import copy_request

logger = logging.getLogger(__name__)


def call_back(crawler: Crawler, task: Task, response: Response, rejection: Failure | None) -> Any:
    """Give the response to the callback or the errback of the task's request, or follow a redirect.

    `rejection` is the `HttpError` with which Scrapy's middleware has turned the response down.
    """
    run, request = run_of(crawler), task.user_request
    assert response.request
    response.request = with_user_callbacks(response.request, task)
    try:
        # A row's response has come as it was, so that the row could be made of it.
        if task.claim.kind == "row":
            if hop := run.redirects.follow(request, response):
                crawler.engine.crawl(hop)  # As in Scrapy, no spider middleware sees it.
                return None
            if error := run.bodies.error_for(request, len(response.body), response.flags):
                raise error
    except Exception:
        rejection = Failure()  # type: ignore[no-untyped-call]
    if rejection:
        return call_errback(response.request, rejection)
    callback = run.trial.pop_callback(response.request) or request.callback
    return callback(response, **request.cb_kwargs) if callback else None


def with_user_callbacks(sent: Request, task: Task) -> Request:
    """Give a task's request as it was last sent, with the user's callback and errback."""
    user = task.user_request
    return copy_request(sent, callback=user.callback, errback=user.errback)


def call_errback(request: Request, failure: Failure) -> Any:
    cast(Any, failure).request = request
    if request.errback:
        return request.errback(failure)
    if isinstance(failure.value, HttpError):
        return failure  # For `HttpErrorMiddleware` to log and count.
    if not isinstance(failure.value, IgnoreRequest):
        logger.error("Error downloading %s: %s", request, failure.value)
    return None


async def iterate_output(returned: Any) -> AsyncIterator[Any]:
    """Yield the items and requests in whatever a callback has returned."""
    if isinstance(returned, AsyncIterator):
        async for output in returned:
            yield output
        return
    if isawaitable(returned) and not isinstance(returned, Request):
        returned = await returned
    if isinstance(returned, Failure):
        returned.raiseException()
    for output in arg_to_iter(returned):
        yield output
