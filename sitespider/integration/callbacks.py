"""Running a subclass's callback or errback, as Scrapy and its stock middlewares would."""

from collections.abc import AsyncIterator
from inspect import isawaitable
from typing import Any, cast

from scrapy import Request, Spider
from scrapy.http import Response
from scrapy.spidermiddlewares.httperror import HttpError
from scrapy.utils.misc import arg_to_iter
from twisted.python.failure import Failure

from sitespider import limits
from sitespider.policy.urls import origin_of


def call_back(spider: Spider, request: Request, response: Response, redirect: str | None) -> Any:
    """Give the response to the request's callback or errback, or return the redirect's request."""
    assert response.request
    response.request = response.request.replace(callback=request.callback, errback=request.errback)
    if _is_handled(spider, request, response.status):
        return request.callback(response, **request.cb_kwargs) if request.callback else None
    if redirect and not request.meta.get("dont_redirect"):
        return _redirected(request, redirect)
    failure = Failure(HttpError(response, "Ignoring non-200 response"))  # type: ignore[no-untyped-call]
    return call_errback(response.request, failure)


def call_errback(request: Request, failure: Failure) -> Any:
    cast(Any, failure).request = request
    return request.errback(failure) if request.errback else None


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


def _is_handled(spider: Spider, request: Request, status: int) -> bool:
    """Whether Scrapy's `HttpErrorMiddleware` would let the status through."""
    if 200 <= status < 300 or request.meta.get("handle_httpstatus_all"):
        return True
    allowed = (
        *request.meta.get("handle_httpstatus_list", getattr(spider, "handle_httpstatus_list", ())),
        *map(int, spider.settings.getlist("HTTPERROR_ALLOWED_CODES")),
    )
    return status in allowed or spider.settings.getbool("HTTPERROR_ALLOW_ALL")


def _redirected(request: Request, target: str) -> Request | None:
    before = request.meta.get("redirect_urls", [])
    if len(before) >= limits.REDIRECTS:
        return None
    hop = request.replace(url=target, meta=request.meta | {"redirect_urls": [*before, request.url]})
    if origin_of(target) != origin_of(request.url):
        hop.cookies = None
        for name in (b"Authorization", b"Cookie"):
            hop.headers.pop(name, None)
    return hop
