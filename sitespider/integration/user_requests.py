"""Making a subclass's requests ready to store, and reading them back."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any
from uuid import uuid4

from scrapy import Request, Spider
from scrapy.downloadermiddlewares.uriuserinfo import UriUserInfoMiddleware
from scrapy.http import Headers
from scrapy.utils.request import RequestFingerprinter

from sitespider.frontier.task import Task
from sitespider.integration import meta
from sitespider.integration.serialize import class_name_of, dumps, imported_class, loads
from sitespider.integration.settings import SHARED_SLOT
from sitespider.ipc.results import UserRequest
from sitespider.policy.urls import absolute

logger = logging.getLogger(__name__)

# Scrapy's notes on how the page's own request went, which come along if its `meta` is passed on.
_DOWNLOAD_META = frozenset({"depth", "download_latency", "retry_times", "verbatim_url"})
# Middlewares add these again, and they are secrets.
_SECRET_HEADERS = (b"Authorization", b"Cookie", b"Proxy-Authorization")


class RequestCodec:
    """Turns a subclass's requests into `UserRequest`s, and their JSON back into requests."""

    def __init__(self, spider: Spider, page_hook: object) -> None:
        self._spider = spider
        self._page_hook = page_hook
        # As with Scrapy's own scheduler, what cannot be stored is kept for as long as we run.
        self._in_memory: dict[str, Request] = {}
        self._warned = False
        # Scrapy searches all of the spider's members for it.
        self._name_of = cache(self._find_name)

    def encode(
        self, request: Request, source: Task | None, role: int, *, is_repeat: bool
    ) -> UserRequest | None:
        """Give None if it is not for an http(s) URL. `source` is the task being scraped."""
        if (url := absolute(request.url)) is None:
            return None
        resets_depth = source is not None and request.meta.get("depth") == 0
        request = UriUserInfoMiddleware().process_request(request) or request
        kept = _meta_to_store(request, is_repeat=is_repeat)
        stored = copy_request(request, url=url, meta=kept | {"verbatim_url": True})
        stored.headers = _headers_to_store(request, source)
        fingerprint = self._fingerprint(stored)
        can_serve_row = self._can_serve_row(stored, fingerprint)
        # The crawl would fetch the URL in just this way, if it found a link to it.
        is_like_a_link = can_serve_row and not _has_extras(stored, kept, source)
        is_bare = is_like_a_link and not request.callback
        return UserRequest(
            url,
            None if is_bare else self._dump(stored),
            fingerprint,
            can_serve_row,
            is_repeat,
            role,
            request.priority,
            resets_depth,
            ignores_robots=bool(kept.get("dont_obey_robotstxt")),
            is_for_page_hook=is_like_a_link and request.callback == self._page_hook,
        )

    def decode(self, serialized: str, url: str) -> Request:
        fields = loads(serialized)
        if "in_memory" in fields:
            return self._in_memory.pop(fields["in_memory"], None) or self._without_callback(url)
        try:
            for name in ("callback", "errback"):
                fields[name] = fields[name] and getattr(self._spider, fields[name])
        except AttributeError:
            return self._without_callback(url)
        kind = imported_class(fields.pop("class", ""))
        if not (isinstance(kind, type) and issubclass(kind, Request)):
            kind, fields = Request, {name: fields[name] for name in Request.attributes}
        request: Request = kind(**fields | {"url": url})
        return request

    def _fingerprint(self, request: Request) -> str:
        return self._spider.crawler.request_fingerprinter.fingerprint(request).hex()

    def _can_serve_row(self, request: Request, fingerprint: str) -> bool:
        """Whether it is a GET whose response is in memory, and which only its URL identifies."""
        if request.method != "GET" or request.body or "body_file" in request.meta:
            return False
        if type(self._spider.crawler.request_fingerprinter) is RequestFingerprinter:
            return True
        return fingerprint == self._fingerprint(Request(request.url, meta={"verbatim_url": True}))

    def _dump(self, request: Request) -> str:
        try:
            unlisted = getattr(request, "__dict__", {}).keys() - {*request.attributes}
            if unlisted and not type(request).__module__.startswith("scrapy."):
                raise TypeError(f"{min(unlisted)} is not among its class's attributes")
            fields = {name: getattr(request, name) for name in request.attributes}
            fields["headers"], fields["class"] = (
                dict(request.headers.items()),
                class_name_of(request),
            )
            for name in ("callback", "errback"):
                fields[name] = fields[name] and self._name_of(fields[name])
            return dumps(fields)
        except (TypeError, ValueError) as error:
            self._warn(f"{request} will lose its callback and meta if the crawl stops: {error}")
            self._in_memory[key := uuid4().hex] = request
            return dumps({"in_memory": key})

    def _find_name(self, method: Callable[..., Any]) -> str:
        """Raises ValueError if it is not a method of the spider."""
        return str(Request("about:blank", method).to_dict(spider=self._spider)["callback"])

    def _without_callback(self, url: str) -> Request:
        self._warn(f"{url} is fetched without its callback, which this spider does not have")
        return Request(url, meta={"verbatim_url": True})

    def _warn(self, message: str) -> None:
        if not self._warned:
            self._warned = True
            logger.warning("%s. No more such requests will be logged.", message)


def copy_request(request: Request, **changes: Any) -> Request:
    """Do as `Request.replace` does, but also keep the attributes that a subclass has not listed."""
    copied: Request = request.replace(**changes)
    getattr(copied, "__dict__", {}).update(getattr(request, "__dict__", {}))
    return copied


def _meta_to_store(request: Request, *, is_repeat: bool) -> dict[str, Any]:
    kept = {
        key: value
        for key, value in request.meta.items()
        if key not in _DOWNLOAD_META and not str(key).startswith((meta.PREFIX, "_download"))
    }
    if kept.get("download_slot") in (SHARED_SLOT, request.meta.get("_download_slot_stamp")):
        kept.pop("download_slot", None)
    if is_repeat and "retry_times" in request.meta:  # Or a retry would never end.
        kept["retry_times"] = request.meta["retry_times"]
    if kept.pop("_scheme_proxy", False):  # The environment's proxy, whose login is a secret.
        kept.pop("proxy", None)
        kept.pop("_auth_proxy", None)
    return kept


def _headers_to_store(request: Request, source: Task | None) -> Headers:
    """Leave out the secrets that middlewares gave the source's request, if they were copied."""
    headers = request.headers.copy()
    if source and source.sent_headers:
        given = source.user_request.headers if source.user_request else {}
        for name in _SECRET_HEADERS:
            if name in headers and headers[name] == source.sent_headers.get(name):
                if name in given:
                    headers[name] = given[name]
                elif name != b"Proxy-Authorization" or "_scheme_proxy" in request.meta:
                    del headers[name]
    return headers


def _has_extras(request: Request, kept: dict[str, Any], source: Task | None) -> bool:
    """Whether it has anything, but for a callback, that a link's request would not."""
    headers = dict(request.headers.items())
    if source and request.headers.get(b"Referer") == source.claim.url.encode():
        del headers[b"Referer"]
    has_meta = kept.keys() - {"is_start_request"}
    return bool(request.errback or has_meta or request.cb_kwargs or headers or request.cookies)
