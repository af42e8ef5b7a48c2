"""Speaks the Chrome DevTools protocol to tabs, over Playwright's connection to the browser.

Playwright's own `Page` objects would cost three times as much: each has a window that is drawn and
is instrumented for testing, and routing its requests turns off the browser's cache.
"""

import asyncio
import json
from collections.abc import Callable
from itertools import count
from typing import Any, Self

from playwright.async_api import Browser, CDPSession

Message = dict[str, Any]


class TabLostError(Exception):
    """The tab or the browser crashed, or the tab refused a command."""


class Target:
    """A DevTools session with one tab.

    `listeners` maps an event's name to a function that is called with the event's parameters.
    """

    def __init__(self, devtools: DevTools, target_id: str, session_id: str) -> None:
        self.id = target_id
        self.lost = asyncio.Event()
        self.listeners: dict[str, Callable[[Message], object]] = {
            "Inspector.targetCrashed": lambda _: self.lost.set()
        }
        self._devtools, self._session_id = devtools, session_id
        self._command_ids = count(1)
        self._replies: dict[int, asyncio.Future[Message]] = {}

    async def send(self, method: str, **parameters: object) -> Message:
        """Send a command and return its result. Never returns if the tab hangs or is lost."""
        command_id = next(self._command_ids)
        message = json.dumps({"id": command_id, "method": method, "params": parameters})
        future = self._replies[command_id] = asyncio.Future()
        try:
            # Flat sessions are the newer way, but Playwright opens them only for its own pages.
            await self._devtools.send(
                "Target.sendMessageToTarget", sessionId=self._session_id, message=message
            )
            reply = await future
        finally:
            del self._replies[command_id]
        if "error" in reply:
            raise TabLostError(reply["error"]["message"])
        result: Message = reply["result"]
        return result

    def receive(self, message: Message) -> None:
        """Dispatch a message from the tab, which is a command's reply or an event."""
        if (future := self._replies.get(message.get("id", 0))) and not future.done():
            future.set_result(message)
        elif listener := self.listeners.get(message.get("method", "")):
            listener(message["params"])

    async def close(self) -> None:
        await self._devtools.send("Target.closeTarget", targetId=self.id)


class DevTools:
    """A DevTools session with the browser. Its tabs share one in-memory profile."""

    def __init__(self, browser: Browser, session: CDPSession) -> None:
        self._session = session
        self._profile: Message = {}
        self._targets: dict[str, Target] = {}
        session.on("Target.receivedMessageFromTarget", self._on_message)
        session.on("Target.detachedFromTarget", lambda event: self._mark_lost(event["sessionId"]))
        browser.on("disconnected", lambda _: self._mark_lost(*self._targets))

    @classmethod
    async def attach(cls, browser: Browser) -> Self:
        devtools = cls(browser, await browser.new_browser_cdp_session())
        devtools._profile = profile = await devtools.send("Target.createBrowserContext")
        await devtools.send("Browser.setDownloadBehavior", behavior="deny", **profile)
        # Chromium creates hidden tabs only while an ordinary tab is open.
        await devtools.send("Target.createTarget", url="about:blank", **profile)
        return devtools

    async def send(self, method: str, **parameters: object) -> Message:
        try:
            return await self._session.send(method, parameters)
        except Exception as error:  # Playwright may raise a plain Exception if its driver died.
            if "Protocol error" not in str(error):  # No event reports a dead driver.
                self._mark_lost(*self._targets)
            raise TabLostError(str(error)) from error

    async def new_target(self) -> Target:
        created = await self.send(
            "Target.createTarget", url="about:blank", hidden=True, background=True, **self._profile
        )
        session_id = (await self.send("Target.attachToTarget", **created))["sessionId"]
        target = self._targets[session_id] = Target(self, created["targetId"], session_id)
        return target

    def _on_message(self, event: Message) -> None:
        if target := self._targets.get(event["sessionId"]):
            target.receive(json.loads(event["message"]))

    def _mark_lost(self, *session_ids: str) -> None:
        for session_id in session_ids:
            if target := self._targets.pop(session_id, None):
                target.lost.set()
