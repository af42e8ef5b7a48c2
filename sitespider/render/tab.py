"""Loads a page in one tab, and detects when the page has settled.

The page runs on virtual time, which stops while a request is open and otherwise jumps to the next
timer. So no real time is spent waiting for the network to go idle.
"""

import asyncio
import base64
from collections.abc import Coroutine
from contextlib import suppress
from importlib.resources import files
from typing import Any, Self

from sitespider.render.devtools import Message, TabLostError, Target
from sitespider.render.messages import BrowserRequest, BrowserResponse, RenderResult
from sitespider.render.subrequests import Subrequests

_PREPARE = files(__package__).joinpath("prepare.js").read_text()
_SNAPSHOT = files(__package__).joinpath("snapshot.js").read_text()
# Counts the page's elements, and the off-thread jobs begun and ended (see prepare.js).
_PROGRESS = """[
    document.getElementsByTagName("*").length,
    ...["begun", "ended"].map((name) => performance.getEntriesByName(`sitespider-${name}`).length),
]"""
_VIEWPORT = {"width": 1280, "height": 900, "deviceScaleFactor": 1, "mobile": False}
# With this header, the browser blocks forms, dialogs, pop-ups, downloads and external protocols.
_SANDBOX = ("content-security-policy", "sandbox allow-scripts allow-same-origin")
_SCRIPT_NAVIGATION_REASONS = frozenset({"scriptInitiated", "anchorClick", "reload"})

# Budgets are in milliseconds of virtual time. More are granted while the page keeps changing.
_FIRST_BUDGET = 5000
_EXTRA_BUDGET = 500
_MAX_EXTRA_BUDGETS = 8
# In real seconds.
_OFF_THREAD_WAIT = 0.25
_SNAPSHOT_TIMEOUT = 2
_POLL_INTERVAL = 0.2
# Time spent waiting for a host slot counts this many times less towards the page's timeout.
_QUEUEING_DISCOUNT = 10


class Tab:
    """A browser tab that renders one page at a time and intercepts the page's requests."""

    def __init__(self, target: Target) -> None:
        self.pages_loaded = 0
        self.close = target.close
        self._send, self._lost = target.send, target.lost
        self._frame_id = target.id  # A tab's main frame has its id.
        self._subrequests: Subrequests | None = None
        self._result = RenderResult()
        self._loaded_url: str | None = None
        self._context_id: int | None = None
        self._open_requests: set[asyncio.Task[None]] = set()
        self._budget_expired = asyncio.Event()
        target.listeners |= {
            "Fetch.requestPaused": self._on_request,
            "Page.frameRequestedNavigation": self._on_navigation,
            "Emulation.virtualTimeBudgetExpired": lambda _: self._budget_expired.set(),
        }

    @classmethod
    async def open(cls, target: Target) -> Self:
        for domain in ("Inspector", "Page", "Fetch"):
            await target.send(f"{domain}.enable")
        await target.send("Page.addScriptToEvaluateOnNewDocument", source=_PREPARE)
        await target.send("Emulation.setDeviceMetricsOverride", **_VIEWPORT)
        await target.send("Emulation.setVirtualTimePolicy", policy="pause")
        return cls(target)

    async def load(self, subrequests: Subrequests) -> RenderResult:
        """Render a page, keeping what can be read if it times out. Raises TabLostError."""
        self.pages_loaded += 1
        self._subrequests, self._loaded_url, self._context_id = subrequests, None, None
        result = self._result = RenderResult()
        try:
            if not await self._run_with_timeout(
                subrequests.timeout, self._load_and_snapshot(subrequests)
            ):
                result.problem = "the page did not settle within the timeout"
                await self._run_with_timeout(
                    _SNAPSHOT_TIMEOUT, self._snapshot_after_timeout(subrequests)
                )
        finally:
            self._subrequests = None
            for task in self._open_requests:
                task.cancel()
        return result

    async def _run_with_timeout(self, timeout: float, work: Coroutine[None, None, None]) -> bool:
        """Run `work`, and return whether it finished within the timeout."""
        working, lost = asyncio.create_task(work), asyncio.create_task(self._lost.wait())
        remaining, tick = timeout, min(_POLL_INTERVAL, timeout)
        try:
            while remaining > 0:
                await asyncio.wait((working, lost), timeout=tick, return_when="FIRST_COMPLETED")
                if lost.done() or working.done():
                    break
                is_queueing = (
                    self._open_requests and self._subrequests and self._subrequests.are_queueing
                )
                remaining -= tick / _QUEUEING_DISCOUNT if is_queueing else tick
            if working.done():
                working.result()
            elif lost.done():
                raise TabLostError
            return working.done()
        finally:
            working.cancel()
            lost.cancel()

    async def _load_and_snapshot(self, subrequests: Subrequests) -> None:
        if error := (await self._send("Page.navigate", url=subrequests.url)).get("errorText"):
            self._result.problem = f"the browser would not load the page ({error})"
            return
        await self._run_virtual_time(_FIRST_BUDGET)
        progress = await self._evaluate(_PROGRESS)
        for _ in range(_MAX_EXTRA_BUDGETS):
            if self._result.navigated_to:
                break
            before = progress
            _, jobs_begun, jobs_ended = progress
            if jobs_begun:
                await asyncio.sleep(_OFF_THREAD_WAIT)
            if jobs_ended < jobs_begun and self._open_requests:
                await asyncio.wait(
                    self._open_requests
                )  # A worker's requests do not stop the clock.
            await self._run_virtual_time(_EXTRA_BUDGET)
            progress = await self._evaluate(_PROGRESS)
            if progress == before and jobs_ended >= jobs_begun:
                break
        await self._take_snapshot(subrequests)

    async def _snapshot_after_timeout(self, subrequests: Subrequests) -> None:
        """Run the timers that an unfinished request has blocked, then take a snapshot."""
        await self._run_virtual_time(_FIRST_BUDGET, "advance")
        await self._take_snapshot(subrequests)

    async def _run_virtual_time(
        self, budget: int, policy: str = "pauseIfNetworkFetchesPending"
    ) -> None:
        """Let the page run for `budget` milliseconds of virtual time."""
        self._budget_expired.clear()
        await self._send(
            "Emulation.setVirtualTimePolicy",
            policy=policy,
            budget=budget,
            # Otherwise a page that is never idle would stop the clock.
            maxVirtualTimeTaskStarvationCount=5000,
        )
        await self._budget_expired.wait()

    async def _take_snapshot(self, subrequests: Subrequests) -> None:
        snapshot = await self._evaluate(f"({_SNAPSHOT})({subrequests.max_size})")
        if not snapshot["url"].startswith("http"):
            return  # The page went to a URL such as about:blank, which needs no request.
        self._result.html, self._result.navigation_delay = snapshot["html"], snapshot["delay"]
        subrequests.record_cookies(snapshot["cookies"])
        if snapshot["url"].partition("#")[0] != self._loaded_url:
            self._result.history_url = snapshot["url"]

    async def _evaluate(self, expression: str) -> Any:
        """Evaluate JavaScript in an isolated world, which the page's scripts cannot alter."""
        if self._context_id is None:
            created = await self._send("Page.createIsolatedWorld", frameId=self._frame_id)
            self._context_id = created["executionContextId"]
        reply = await self._send(
            "Runtime.evaluate",
            expression=expression,
            contextId=self._context_id,
            returnByValue=True,
        )
        if "exceptionDetails" in reply:
            raise TabLostError
        return reply["result"]["value"]

    def _on_navigation(self, event: Message) -> None:
        """Record a script's attempt to navigate the main frame, unless only to a fragment."""
        is_main_frame = event["frameId"] == self._frame_id and event["disposition"] == "currentTab"
        if is_main_frame and event["reason"] in _SCRIPT_NAVIGATION_REASONS and self._loaded_url:
            url, has_fragment, _ = event["url"].partition("#")
            is_same_document = has_fragment and url == self._loaded_url
            if not is_same_document or event["reason"] == "reload":
                self._result.navigated_to = event["url"]

    def _on_request(self, event: Message) -> None:
        task = asyncio.create_task(self._handle_request(event))
        self._open_requests.add(task)
        task.add_done_callback(self._open_requests.discard)

    async def _handle_request(self, event: Message) -> None:
        """Answer an intercepted request with the page itself, a fetched response or a failure."""
        paused, kind = event["request"], event["resourceType"]
        request = BrowserRequest(
            url=paused["url"],
            kind=kind,
            method=paused["method"],
            headers={name.lower(): value for name, value in paused["headers"].items()},
            body=paused.get("postData", ""),
        )
        subrequests, response = self._subrequests, None
        is_main = kind == "Document" and event["frameId"] == self._frame_id
        if subrequests and is_main and self._loaded_url is None:
            self._loaded_url, page = request.url, subrequests.page
            response = BrowserResponse(200, [*page.headers, _SANDBOX], page.body)
        elif subrequests:
            response = await subrequests.handle(request)
        with suppress(TabLostError):  # The page may have cancelled the request.
            if response:
                with suppress(TabLostError):  # Chromium refuses some statuses and headers.
                    await self._fulfil(event["requestId"], response)
                    return
            # Unless a navigation is "Aborted", an error page replaces the current one.
            reason = "Aborted" if kind == "Document" else "Failed"
            await self._send("Fetch.failRequest", requestId=event["requestId"], errorReason=reason)

    async def _fulfil(self, request_id: str, response: BrowserResponse) -> None:
        head = "\0".join(f"{name}: {value}" for name, value in response.headers).encode("latin-1")
        await self._send(
            "Fetch.fulfillRequest",
            requestId=request_id,
            responseCode=response.status,
            responsePhrase="-",  # Chromium refuses an unknown status that has no phrase.
            binaryResponseHeaders=base64.b64encode(head).decode(),
            body=base64.b64encode(response.body).decode(),
        )
