"""One tab: loading a page in it, and knowing when the page has settled.

There is no waiting for a quiet spell. The page runs on virtual time, which stands still while a
request is open and otherwise leaps to the next timer.
"""

import asyncio
import base64
from collections.abc import Coroutine
from contextlib import suppress
from importlib.resources import files
from typing import Any, Self

from sitespider.render.devtools import Message, TabLostError, Target
from sitespider.render.messages import Answer, Ask, Outcome
from sitespider.render.subrequests import Errands

_PREPARE = files(__package__).joinpath("prepare.js").read_text()
_SNAPSHOT = files(__package__).joinpath("snapshot.js").read_text()
_PROGRESS = """[
    document.getElementsByTagName("*").length,
    ...["begun", "ended"].map((name) => performance.getEntriesByName(`sitespider-${name}`).length),
]"""
_WINDOW = {"width": 1280, "height": 900, "deviceScaleFactor": 1, "mobile": False}
# The browser itself then refuses forms, dialogs, pop-ups, downloads and other programs' URLs.
_SANDBOX = ("content-security-policy", "sandbox allow-scripts allow-same-origin")
_BY_SCRIPT = frozenset({"scriptInitiated", "anchorClick", "reload"})

# In milliseconds of virtual time.
_FIRST_SPELL = 5000
_LATER_SPELL = 500
_MOST_SPELLS = 8
# In real seconds.
_OFF_THREAD_WAIT = 0.25
_LAST_LOOK = 2
_TICK = 0.2
# A page may take this many timeouts in all, if the rest is spent queueing for a host.
_MOST_TIMEOUTS = 10


class Tab:
    def __init__(self, target: Target) -> None:
        self.pages = 0
        self.close = target.close
        self._send, self._lost = target.send, target.lost
        self._frame = target.id  # A tab's main frame has its id.
        self._errands: Errands | None = None
        self._outcome = Outcome()
        self._loaded_url: str | None = None
        self._world: int | None = None
        self._relaying: set[asyncio.Task[None]] = set()
        self._spell_over = asyncio.Event()
        target.listeners |= {
            "Fetch.requestPaused": self._on_request,
            "Page.frameRequestedNavigation": self._on_leaving,
            "Emulation.virtualTimeBudgetExpired": lambda _: self._spell_over.set(),
        }

    @classmethod
    async def open(cls, target: Target) -> Self:
        for domain in ("Inspector", "Page", "Fetch"):
            await target.send(f"{domain}.enable")
        await target.send("Page.addScriptToEvaluateOnNewDocument", source=_PREPARE)
        await target.send("Emulation.setDeviceMetricsOverride", **_WINDOW)
        await target.send("Emulation.setVirtualTimePolicy", policy="pause")
        return cls(target)

    async def load(self, errands: Errands) -> Outcome:
        self.pages += 1
        self._errands, self._loaded_url, self._world = errands, None, None
        outcome = self._outcome = Outcome()
        try:
            if not await self._within(errands.timeout, self._settle_and_read(errands)):
                outcome.problem = "the page did not settle within the timeout"
                await self._within(_LAST_LOOK, self._read_unsettled(errands))
        finally:
            self._errands = None
            for task in self._relaying:
                task.cancel()
        return outcome

    async def _within(self, timeout: float, work: Coroutine[None, None, None]) -> bool:
        """Whether the work ended in time. Time spent queueing for a host is not the page's."""
        working, lost = asyncio.create_task(work), asyncio.create_task(self._lost.wait())
        left, tick = timeout, min(_TICK, timeout)
        try:
            while left > 0:
                await asyncio.wait((working, lost), timeout=tick, return_when="FIRST_COMPLETED")
                if lost.done() or working.done():
                    break
                is_queueing = self._relaying and self._errands and self._errands.are_queueing
                left -= tick / _MOST_TIMEOUTS if is_queueing else tick
            if working.done():
                working.result()
            elif lost.done():
                raise TabLostError
            return working.done()
        finally:
            working.cancel()
            lost.cancel()

    async def _settle_and_read(self, errands: Errands) -> None:
        if error := (await self._send("Page.navigate", url=errands.url)).get("errorText"):
            self._outcome.problem = f"the browser would not load the page ({error})"
            return
        await self._let_time_pass(_FIRST_SPELL)
        progress = await self._evaluate(_PROGRESS)
        for _ in range(_MOST_SPELLS):
            if self._outcome.left_for:
                break
            _, begun_off_thread, ended = before = progress
            if begun_off_thread:
                await asyncio.sleep(_OFF_THREAD_WAIT)
            if ended < begun_off_thread and self._relaying:
                await asyncio.wait(self._relaying)  # A worker's requests do not stop the clock.
            await self._let_time_pass(_LATER_SPELL)
            progress = await self._evaluate(_PROGRESS)
            if progress == before and ended >= begun_off_thread:
                break
        await self._read(errands)

    async def _read_unsettled(self, errands: Errands) -> None:
        """A request that never ends has held the page's timers back. Let them run."""
        await self._let_time_pass(_FIRST_SPELL, "advance")
        await self._read(errands)

    async def _let_time_pass(
        self, render_sql: int, policy: str = "pauseIfNetworkFetchesPending"
    ) -> None:
        self._spell_over.clear()
        await self._send(
            "Emulation.setVirtualTimePolicy",
            policy=policy,
            budget=render_sql,
            # Or a page that is never idle would stop the clock.
            maxVirtualTimeTaskStarvationCount=5000,
        )
        await self._spell_over.wait()

    async def _read(self, errands: Errands) -> None:
        found = await self._evaluate(f"({_SNAPSHOT})({errands.max_size})")
        if not found["url"].startswith("http"):
            return  # It has left for a blank page, say, which takes no request.
        self._outcome.html, self._outcome.stayed = found["html"], found["stayed"]
        errands.note_cookies(found["cookies"])
        if found["url"].partition("#")[0] != self._loaded_url:
            self._outcome.moved_to = found["url"]

    async def _evaluate(self, expression: str) -> Any:
        if self._world is None:
            made = await self._send("Page.createIsolatedWorld", frameId=self._frame)
            self._world = made["executionContextId"]
        reply = await self._send(
            "Runtime.evaluate",
            expression=expression,
            contextId=self._world,
            returnByValue=True,
        )
        if "exceptionDetails" in reply:
            raise TabLostError
        return reply["result"]["value"]

    def _on_leaving(self, event: Message) -> None:
        is_ours = event["frameId"] == self._frame and event["disposition"] == "currentTab"
        if is_ours and event["reason"] in _BY_SCRIPT and self._loaded_url:
            url, mark, _ = event["url"].partition("#")
            if not (mark and url == self._loaded_url and event["reason"] != "reload"):
                self._outcome.left_for = event["url"]

    def _on_request(self, event: Message) -> None:
        task = asyncio.create_task(self._relay(event))
        self._relaying.add(task)
        task.add_done_callback(self._relaying.discard)

    async def _relay(self, event: Message) -> None:
        request, errands, answer = event["request"], self._errands, None
        headers = {name.lower(): value for name, value in request["headers"].items()}
        kind, body = event["resourceType"], request.get("postData", "")
        ask = Ask(request["url"], kind, request["method"], headers, body)
        is_main = kind == "Document" and event["frameId"] == self._frame
        if errands and is_main and self._loaded_url is None:
            self._loaded_url, page = ask.url, errands.page
            answer = Answer(200, [*page.headers, _SANDBOX], page.body)
        elif errands:
            answer = await errands.run(ask)
        with suppress(TabLostError):  # The page may have stopped waiting for it.
            if answer:
                with suppress(TabLostError):  # Chromium refuses some statuses and headers.
                    await self._fulfil(event["requestId"], answer)
                    return
            # Any other reason would put an error page in the place of one that tries to leave.
            reason = "Aborted" if kind == "Document" else "Failed"
            await self._send("Fetch.failRequest", requestId=event["requestId"], errorReason=reason)

    async def _fulfil(self, request_id: str, answer: Answer) -> None:
        head = "\0".join(f"{name}: {value}" for name, value in answer.headers).encode("latin-1")
        await self._send(
            "Fetch.fulfillRequest",
            requestId=request_id,
            responseCode=answer.status,
            responsePhrase="-",  # Without one, a status that Chromium does not know is refused.
            binaryResponseHeaders=base64.b64encode(head).decode(),
            body=base64.b64encode(answer.body).decode(),
        )
