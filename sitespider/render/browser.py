"""Starts Chromium and keeps a pool of reusable tabs."""

import asyncio
import logging
import os
from collections.abc import Awaitable
from contextlib import suppress
from functools import partial

from playwright.async_api import Error, Playwright, async_playwright

from sitespider.errors import CrawlError
from sitespider.render import CHROMIUM_SETTING
from sitespider.render.devtools import DevTools, TabLostError
from sitespider.render.messages import RenderResult
from sitespider.render.subrequests import Subrequests
from sitespider.render.tab import Tab

logger = logging.getLogger(__name__)

_DISABLED_FEATURES = (
    # This list replaces Playwright's, so it repeats Playwright's entries that matter here.
    "HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable", "MediaRouter", "OptimizationHints",
    "PaintHolding", "Translate", "LensOverlay", "AimEnabled",
    # Each of these builds a frame, a process or a toolbar that nobody will see.
    "RenderDocument", "ProactivelySwapBrowsingInstance", "SpareRendererForSitePerProcess",
    "InitialWebUI", "WebUIOmniboxPopup", "WebUIOmniboxAimPopup",
    # Sharing a process would let one hung page block other tabs.
    "ProcessPerSiteUpToMainFrameThreshold",
    "IsolateSandboxedIframes", "Prerender2",
)  # fmt: skip
_FLAGS = (
    # No host or IP address resolves, so a request that is not intercepted fails.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    # prepare.js would not run in a frame with its own process. Isolation is not needed, because no
    # frame is loaded from the network.
    "--disable-site-isolation-trials",
    # A refused image would run its `onerror`, and some pages then rewrite it.
    "--blink-settings=imagesEnabled=false",
    "--disable-remote-fonts",
    "--disable-gpu",
    "--disable-3d-apis",
    "--js-flags=--max-old-space-size=512",
    f"--disable-features={','.join(_DISABLED_FEATURES)}",
)
# A tab is replaced after this many pages, because its memory and its virtual clock keep growing.
_MAX_PAGES_PER_TAB = 100
# In seconds.
_OPEN_TIMEOUT = 30
_CLOSE_TIMEOUT = 10


class Browser:
    """A Chromium process and its tabs, started on first use and restarted if it dies.

    Chromium exits with this process, even after `kill -9`: Playwright's driver and Chromium each
    exit when the pipe from their parent closes.
    """

    def __init__(self, executable: str, tabs: int, user_agent: str | None) -> None:
        self._executable = executable
        self._flags = [*_FLAGS, f"--user-agent={user_agent}"] if user_agent else _FLAGS
        self._tab_slots = asyncio.Semaphore(tabs)
        self._start_lock = asyncio.Lock()
        self._idle_tabs: list[Tab] = []
        self._driver: Playwright | None = None
        self._devtools: DevTools | None = None
        # Chromium refuses to run as root with its sandbox on.
        self._may_sandbox = os.name != "posix" or os.geteuid() != 0

    async def render(self, subrequests: Subrequests) -> RenderResult:
        """Render a page when a tab is free. Raises CrawlError if Chromium cannot start."""
        async with self._tab_slots:
            # Retry once in a new tab, since this page may not be what caused the crash.
            with suppress(TabLostError):
                return await self._render_in(
                    self._idle_tabs.pop() if self._idle_tabs else None, subrequests
                )
            try:
                return await self._render_in(None, subrequests)
            except TabLostError:
                return RenderResult(problem="the page crashed the browser's tab")

    async def close(self) -> None:
        """Stop Playwright's driver, which closes Chromium."""
        driver, self._driver, self._devtools = self._driver, None, None
        self._idle_tabs.clear()
        if driver:
            await _close_quietly(driver.stop())

    async def _render_in(self, tab: Tab | None, subrequests: Subrequests) -> RenderResult:
        """Render in `tab`, or in a new tab if that is None. A healthy tab rejoins the pool."""
        tab = tab or await self._new_tab()
        is_reusable = False
        try:
            result = await tab.load(subrequests)
            is_reusable = result.problem is None
            return result
        finally:
            if is_reusable and tab.pages_loaded < _MAX_PAGES_PER_TAB:
                self._idle_tabs.append(tab)
            else:
                await _close_quietly(tab.close())

    async def _new_tab(self) -> Tab:
        """Open a tab, first starting or restarting Chromium if needed."""
        async with self._start_lock:
            if self._devtools:
                with suppress(TabLostError, TimeoutError):
                    return await _open_tab(self._devtools)
            await self.close()
            try:
                self._devtools = await self._start()
                return await _open_tab(self._devtools)
            except Exception as error:
                cause = str(error).partition("\n")[0].rpartition(": ")[2] or "it does not answer"
                raise CrawlError(
                    f"Cannot start {self._executable} ({cause}): check that it runs, or name "
                    f"another Chromium in {CHROMIUM_SETTING}."
                ) from None

    async def _start(self) -> DevTools:
        self._driver = await async_playwright().start()
        launch = partial(
            self._driver.chromium.launch,
            executable_path=self._executable,
            args=self._flags,
            env={k: v for k, v in os.environ.items() if not k.startswith("SITESPIDER_")},
            handle_sigint=False,  # After Ctrl-C, the pages in flight are still finished.
        )
        try:
            browser = await launch(chromium_sandbox=self._may_sandbox)
        except Error as error:
            if not (self._may_sandbox and "sandbox" in error.message.lower()):
                raise
            browser, self._may_sandbox = await launch(chromium_sandbox=False), False
            logger.warning("Chromium's sandbox does not work here, so it runs without one.")
        return await DevTools.attach(browser)


async def _open_tab(devtools: DevTools) -> Tab:
    async with asyncio.timeout(_OPEN_TIMEOUT):
        return await Tab.open(await devtools.new_target())


async def _close_quietly(closing: Awaitable[None]) -> None:
    """Wait for a close or a stop, ignoring errors: the process may be dead or hung."""
    with suppress(Exception):
        await asyncio.wait_for(closing, _CLOSE_TIMEOUT)
