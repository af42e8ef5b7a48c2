"""Making the Scrapy request for a task of the frontier."""

from collections.abc import Callable
from typing import Any

from scrapy import Request
from scrapy.settings import BaseSettings
from scrapy.spidermiddlewares.referer import RefererMiddleware

from sitespider.frontier.task import Task
from sitespider.integration import meta
from sitespider.integration.mode import Mode
from sitespider.integration.settings import download_slot_meta
from sitespider.integration.user_requests import copy_request
from sitespider.policy.urls import origin_of


class TaskRequests:
    """Every request that it makes has this callback and errback, and its task in `meta`."""

    def __init__(
        self,
        settings: BaseSettings,
        mode: Mode,
        callback: Callable[..., Any],
        errback: Callable[..., Any],
    ) -> None:
        self._mode = mode
        self._callback = callback
        self._errback = errback
        self._referrer = _referrer_policy(settings)
        slot = download_slot_meta(settings)
        self._shared_meta = {"verbatim_url": True, **slot}
        if slot and mode is Mode.PLAIN:
            # Naming the handler saves parsing the URL for its scheme.
            self._shared_meta |= {meta.DIRECT: True, "download_handler": "http"}

    def for_link(self, task: Task) -> Request:
        """Make the request for a task that no user's request is attached to."""
        claim, request_meta = task.claim, self._meta_for(task)
        headers = {b"Referer": referer} if (referer := self._referer_for(task)) else {}
        previous = None if self._mode is Mode.CALLBACKS else claim.previous
        if previous:
            name, _, value = previous.validator.encode("latin-1").partition(b": ")
            headers[name] = value
        if previous or task.is_probe:  # Only the site itself can answer these.
            request_meta["dont_cache"] = True
        return Request(
            claim.url, self._callback, errback=self._errback, headers=headers, meta=request_meta
        )

    def for_user(self, task: Task) -> Request:
        user: Request = task.user_request
        request_meta = self._meta_for(task) | user.meta
        return copy_request(user, callback=self._callback, errback=self._errback, meta=request_meta)

    def _meta_for(self, task: Task) -> dict[str, Any]:
        # A page that only a sitemap leads to has no depth, and Scrapy needs a number.
        depth = 1 if task.claim.depth is None else task.claim.depth
        return {meta.TASK: task, "depth": depth, **self._shared_meta}

    def _referer_for(self, task: Task) -> bytes | None:
        """Give the linking page, which hotlink guards expect. Other sites are told nothing."""
        source = task.claim.found_on
        if not source or origin_of(source) != task.host.origin:
            return None
        referer = self._referrer(source, task.claim.url)
        return referer.encode() if referer else None


def _referrer_policy(settings: BaseSettings) -> Callable[[str, str], str | None]:
    """Give the function from a linking page's URL and a link's to the `Referer`."""
    if not settings.getbool("REFERER_ENABLED"):
        return lambda source, url: None
    if not settings.getpriority("REFERRER_POLICY"):
        return lambda source, url: source  # As the default does within one host, but sooner.
    return RefererMiddleware(settings).default_policy().referrer
