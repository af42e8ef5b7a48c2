"""One Chromium, and the tabs in which pages take turns."""

import asyncio
import logging
import os
from collections.abc import Awaitable
from contextlib import suppress
from functools import partial

from playwright.async_api import Error, Playwright, async_playwright

from sitespider.errors import CrawlError
from sitespider.render import CHROMIUM
from sitespider.render.devtools import DevTools, TabLostError
from sitespider.render.messages import Outcome
from sitespider.render.subrequests import Errands
from sitespider.render.tab import Tab

logger = logging.getLogger("sitespider")

_UNWANTED_FEATURES = (
    # This list replaces Playwright's, so it repeats those that matter here.
    "HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable", "MediaRouter", "OptimizationHints",
    "PaintHolding", "Translate", "LensOverlay", "AimEnabled",
    # Each of these builds a frame, a process or a toolbar that nobody will see.
    "RenderDocument", "ProactivelySwapBrowsingInstance", "SpareRendererForSitePerProcess",
    "InitialWebUI", "WebUIOmniboxPopup", "WebUIOmniboxAimPopup",
    # A page that hangs must not take other tabs with it.
    "ProcessPerSiteUpToMainFrameThreshold",
    "IsolateSandboxedIframes", "Prerender2",
)  # fmt: skip
_FLAGS = (
    # No name resolves, nor any address, so what we do not answer goes nowhere.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    # No frame may have a process of its own, where prepare.js would not run. None that comes from
    # the network is loaded, so there is no other site to keep apart from the page.
    "--disable-site-isolation-trials",
    # A refused image would run its `onerror`, and some pages then rewrite it.
    "--blink-settings=imagesEnabled=false",
    "--disable-remote-fonts",
    "--disable-gpu",
    "--disable-3d-apis",
    "--js-flags=--max-old-space-size=512",
    f"--disable-features={','.join(_UNWANTED_FEATURES)}",
)
# A tab's process grows, and its clock runs ahead, with each page.
_PAGES_A_TAB = 100
_PATIENCE = 10


class Browser:
    """It starts when first needed, and again if it dies. It ends when this process does.

    That holds after `kill -9` too: Playwright's driver and Chromium each exit when the pipe from
    their parent closes.
    """

    def __init__(self, program: str, tabs: int, user_agent: str | None) -> None:
        self._program = program
        self._flags = [*_FLAGS, f"--user-agent={user_agent}"] if user_agent else _FLAGS
        self._room = asyncio.Semaphore(tabs)
        self._starting = asyncio.Lock()
        self._idle: list[Tab] = []
        self._driver: Playwright | None = None
        self._devtools: DevTools | None = None
        # Chromium refuses to run as root with its sandbox on.
        self._may_sandbox = os.name != "posix" or os.geteuid() != 0

    async def render(self, errands: Errands) -> Outcome:
        """Raises CrawlError if there can be no browser."""
        async with self._room:
            # What ended the tab may have been an earlier page, or no page at all.
            with suppress(TabLostError):
                return await self._render_in(self._idle.pop() if self._idle else None, errands)
            try:
                return await self._render_in(None, errands)
            except TabLostError:
                return Outcome(problem="the page crashed the browser's tab")

    async def close(self) -> None:
        """The driver closes its browser as it stops."""
        driver, self._driver, self._devtools = self._driver, None, None
        self._idle.clear()
        if driver:
            await _try_to(driver.stop())

    async def _render_in(self, tab: Tab | None, errands: Errands) -> Outcome:
        tab = tab or await self._new_tab()
        is_sound = False
        try:
            outcome = await tab.load(errands)
            is_sound = outcome.problem is None
            return outcome
        finally:
            if is_sound and tab.pages < _PAGES_A_TAB:
                self._idle.append(tab)
            else:
                await _try_to(tab.close())

    async def _new_tab(self) -> Tab:
        async with self._starting:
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
                    f"Cannot start {self._program} ({cause}): check that it runs, or name "
                    f"another Chromium in {CHROMIUM}."
                ) from None

    async def _start(self) -> DevTools:
        self._driver = await async_playwright().start()
        launch = partial(
            self._driver.chromium.launch,
            executable_path=self._program,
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
        return await DevTools.of(browser)


async def _open_tab(devtools: DevTools) -> Tab:
    async with asyncio.timeout(3 * _PATIENCE):
        return await Tab.open(await devtools.new_target())


async def _try_to(ending: Awaitable[None]) -> None:
    """End something that may be dead already, or hung."""
    with suppress(Exception):
        await asyncio.wait_for(ending, _PATIENCE)
