"""A subclass's requests, items and state as JSON. Reading them back runs no code from the file."""

import base64
import json
import logging
import sys
from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from typing import Any
from uuid import uuid4

from itemadapter import ItemAdapter
from scrapy import Request, Spider

from sitespider.integration import meta
from sitespider.ipc.results import UserRequest
from sitespider.policy.urls import absolute

logger = logging.getLogger(__name__)

_TAG = "$type"
# For each type that JSON lacks: how to make it plain, and how to get it back.
_TYPES: dict[type, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    bytes: (lambda value: base64.b64encode(value).decode(), base64.b64decode),
    tuple: (list, tuple),
    set: (list, set),
    frozenset: (list, frozenset),
    dict: (lambda value: [list(pair) for pair in value.items()], dict),
    datetime: (datetime.isoformat, datetime.fromisoformat),
    date: (date.isoformat, date.fromisoformat),
    Decimal: (str, Decimal),
}
_READERS = {kind.__name__: read for kind, (_, read) in _TYPES.items()}
# Scrapy's notes on how the page's own request went, which come along if its `meta` is passed on.
_DOWNLOAD_META = frozenset(
    {"depth", "download_latency", "download_slot", "retry_times", "verbatim_url"}
)


def dumps(value: object, *, or_as_text: bool = False) -> str:
    """Serialize a value. One that could not be restored raises TypeError, or is stored as text."""
    return json.dumps(_plain(value, or_as_text))


def loads(text: str) -> Any:
    return json.loads(text, object_hook=_restored)


def _plain(value: Any, or_as_text: bool) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list):
        return [_plain(each, or_as_text) for each in value]
    if isinstance(value, dict) and all(isinstance(key, str) and key != _TAG for key in value):
        return {key: _plain(each, or_as_text) for key, each in value.items()}
    for kind, (write, _) in _TYPES.items():
        if isinstance(value, kind):
            return {_TAG: kind.__name__, "value": _plain(write(value), or_as_text)}
    if ItemAdapter.is_item(value):
        fields = _plain(dict(ItemAdapter(value)), or_as_text)
        return {_TAG: f"{type(value).__module__}:{type(value).__name__}", "value": fields}
    if or_as_text:
        return str(value)
    raise TypeError(f"a {type(value).__name__} cannot be stored")


def _restored(plain: dict[str, Any]) -> Any:
    if _TAG not in plain:
        return plain
    name, value = plain[_TAG], plain["value"]
    if name in _READERS:
        return _READERS[name](value)
    # Only an item class that is already imported. Without it, the fields alone will do.
    module, _, class_name = name.partition(":")
    kind: Any = getattr(sys.modules.get(module), class_name, None)
    try:
        return kind(**value) if ItemAdapter.is_item_class(kind) else value
    except (TypeError, KeyError, ValueError):
        return value


class RequestCodec:
    """Turns a subclass's requests into `UserRequest`s, and their JSON back into requests."""

    def __init__(self, spider: Spider) -> None:
        self._spider = spider
        # As with Scrapy's own scheduler, what cannot be stored is kept for as long as we run.
        self._in_memory: dict[str, Request] = {}
        self._warned = False

    def encode(self, request: Request, role: int, *, is_repeat: bool) -> UserRequest | None:
        """Give None if the request is not for an http(s) URL."""
        if (url := absolute(request.url)) is None:
            return None
        kept = {
            key: value
            for key, value in request.meta.items()
            if key not in _DOWNLOAD_META and not str(key).startswith((meta.PREFIX, "_download"))
        }
        if is_repeat and "retry_times" in request.meta:  # Or a retry would never end.
            kept["retry_times"] = request.meta["retry_times"]
        headers = request.headers
        if kept.pop("_scheme_proxy", False):  # The environment's proxy, whose login is a secret.
            kept.pop("proxy", None)
            kept.pop("_auth_proxy", None)
            headers = headers.copy()
            headers.pop(b"Proxy-Authorization", None)
        request = request.replace(url=url, headers=headers, meta=kept | {"verbatim_url": True})
        is_get = request.method == "GET" and not request.body
        extras = (request.errback, kept, request.cb_kwargs, request.headers, request.cookies)
        serialized = (
            None if is_get and not request.callback and not any(extras) else self._dump(request)
        )
        fingerprint = self._spider.crawler.request_fingerprinter.fingerprint(request).hex()
        return UserRequest(url, serialized, fingerprint, is_get, is_repeat, role)

    def decode(self, serialized: str, url: str) -> Request:
        fields = loads(serialized)
        if "in_memory" in fields:
            return self._in_memory.pop(fields["in_memory"], None) or self._without_callback(url)
        try:
            for name in ("callback", "errback"):
                fields[name] = fields[name] and getattr(self._spider, fields[name])
        except AttributeError:
            return self._without_callback(url)
        return Request(**fields | {"url": url})

    def _dump(self, request: Request) -> str:
        try:
            fields = request.to_dict(spider=self._spider)
            return dumps({name: fields[name] for name in Request.attributes})
        except (TypeError, ValueError) as error:
            self._warn(f"{request} will lose its callback and meta if the crawl stops: {error}")
            self._in_memory[key := uuid4().hex] = request
            return dumps({"in_memory": key})

    def _without_callback(self, url: str) -> Request:
        self._warn(f"{url} is fetched without its callback, which this spider does not have")
        return Request(url, meta={"verbatim_url": True})

    def _warn(self, message: str) -> None:
        if not self._warned:
            self._warned = True
            logger.warning("%s. No more such requests will be logged.", message)
