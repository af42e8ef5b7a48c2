"""The dashboard in Chromium. Any console error, dialog or outside request fails a test."""

import csv
import re

import pytest
from playwright.sync_api import expect, sync_playwright

from sitespider.reports.registry import REPORTS
from tests.dashboard.sites import NOT_A_URL, SCRIPT, crawl_twice
from tests.support.programs import require
from tests.support.shell import WAIT_TIMEOUT

expect.set_options(timeout=WAIT_TIMEOUT * 1000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--no-proxy-server"]
        yield playwright.chromium.launch(executable_path=require("chromium"), args=flags)


@pytest.fixture
def tab(browser, dashboard):
    problems = []

    def note_request(request):
        if not request.url.startswith(f"{dashboard.origin}/"):
            problems.append(request.url)

    with browser.new_context(base_url=dashboard.origin) as context:
        opened = context.new_page()
        opened.on("console", lambda message: problems.append(message.text))
        opened.on("pageerror", problems.append)
        opened.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        opened.on("request", note_request)
        yield opened
    assert not problems


def test_a_crawl_from_the_form_to_a_download(tab, serve, gated_pages):
    site = serve(gated_pages.routes)
    tab.goto("/")
    expect(tab.get_by_text("No crawls yet")).to_be_visible()
    tab.keyboard.type(site.host)
    tab.keyboard.press("Enter")

    state, fetched = tab.locator("#state"), tab.locator("#fetched")
    expect(state).to_have_text("running")
    expect(tab.locator("#fetching")).to_have_text("/p/1")
    tab.evaluate("window.wasNotReloaded = true")
    gated_pages.allow(3)
    expect(fetched).to_have_text("5")
    expect(tab.locator(".meter strong")).to_have_text("83%")
    expect(tab.locator("#latest li").first).to_have_text("/p/3")
    expect(tab.locator(".rate polyline")).to_have_count(1)
    assert tab.evaluate("window.wasNotReloaded")

    tab.get_by_role("button", name="Pause").click()
    expect(state).to_have_text("pausing")
    while state.inner_text() == "pausing":
        if site.active:
            gated_pages.allow()
        tab.wait_for_timeout(200)
    expect(state).to_have_text("paused")
    gated_pages.open()
    tab.get_by_role("button", name="Resume").click()
    expect(state).to_have_text("finished")
    expect(fetched).to_have_text("11")
    assert set(site.hits.values()) == {1}

    tab.locator(".findings").get_by_role("link", name="Broken links").click()
    tab.get_by_role("row", name="/gone").get_by_role("link").last.click()
    expect(tab.locator("#chosen")).to_have_text('<a href="/gone">link</a>')
    expect(tab.locator("#chosen mark")).to_be_in_viewport()

    tab.keyboard.press("/")
    tab.keyboard.type("stop7")
    tab.keyboard.press("Enter")
    expect(tab.locator(".results a")).to_have_text("Page 7")
    with tab.expect_download() as download:
        tab.get_by_role("link", name="CSV").click()
    with download.value.path().open() as file:
        assert [row["url"] for row in csv.DictReader(file)] == [site / "p/7"]


def test_mistakes_appear_beside_their_fields(tab, serve):
    tab.goto("/")
    tab.get_by_label("The site's address").fill(serve().url)
    tab.get_by_text("Options", exact=True).click()
    tab.get_by_label("Max depth").fill("deep")
    tab.get_by_label("Sitemaps").uncheck()
    tab.get_by_role("button", name="Start crawl").click()
    expect(tab.get_by_label("Max depth")).to_have_accessible_description(re.compile("not 'deep'"))
    expect(tab.get_by_label("Max depth")).to_be_focused()
    tab.get_by_label("Max depth").fill("2")
    tab.keyboard.press("Enter")
    expect(tab.locator("#start_url-about")).to_contain_text("404")
    expect(tab.get_by_label("Sitemaps")).not_to_be_checked()


def test_crawled_script_stays_text_and_every_view_fits_a_phone(tab, dashboard, shell, serve):
    crawl_twice(shell, serve)
    key = dashboard.api("crawls")["crawls"][0]["key"]
    tab.set_viewport_size({"width": 360, "height": 700})
    shown = SCRIPT.replace("\u202e", "\ufffd")
    views = {f"reports/{name}?columns=all": "" for name in REPORTS} | {
        "": NOT_A_URL,
        "structure": "",
        "diff": "",
        "reports/urls?filter=hostile": shown,
        "reports/links?filter=onmouseover": shown,
        "search?q=payload": shown,
        "search?q=onmouseover&in=links": shown,
        "search?q=<script>&in=source": "<script>alert(1)</script>",
        "url?url=/hostile&links=out": shown,
        f"url?url={NOT_A_URL}": NOT_A_URL,
        f"source?url=/hostile&link={NOT_A_URL}": "<script>alert(1)</script>",
    }
    for view, text in views.items():
        tab.goto(f"/crawls/{key}/{view}")
        expect(tab.locator("h1")).to_be_visible()
        expect(tab.locator("main")).to_contain_text(text)
        found = tab.evaluate(
            """() => ({
                injected: document.querySelectorAll(
                    "main img, main script, [onerror], [onmouseover], [href^=javascript]").length,
                width: document.documentElement.scrollWidth,
            })"""
        )
        assert found == {"injected": 0, "width": 360}, view
