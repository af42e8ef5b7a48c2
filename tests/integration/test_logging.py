"""The debug log, and the writer process's share of it."""

import re

import pytest

from tests.support.server import ScriptedResponse, page, text

# Makes the writer process print and warn, as a faulty library might.
NOISY_WRITER = """
import sys, warnings
if sys.argv[0] == "-c":
    from sitespider.ipc import results

    def read_page(document, **options):
        print("a stray print", flush=True)
        if document.url.endswith("/odd"):
            warnings.warn("a warning")
        return original(document, **options)

    original, results.read_page = results.read_page, read_page
"""
NARROWER = 'LOG_LEVELS={"sitespider.writer.rounds": "INFO"}'


def test_verbose_follows_each_url_and_each_decision(shell, serve):
    site = serve({"/": page("/flaky", "/no?token=0123456789abcdef0123", "/a.pdf")})
    site.routes["/flaky"] = lambda asked: (
        ScriptedResponse(status=503) if asked.attempt < 3 else page()
    )
    site.routes["/robots.txt"] = text("")
    log = shell.sitespider("crawl", site.url, "-v", "-s", NARROWER, "--no-sitemaps").err.replace(
        site.origin, ""
    )
    for line in (
        "Requesting /robots.txt",
        "Claimed /flaky at depth 1, found on /",
        "Requesting /flaky",
        "Retrying /flaky after attempt 1: HTTP 503",
        "Finished /flaky: HTTP 200, ok",
        r"Skipped /a.pdf \(asset\)",
        "Slowing down  to 4 connections",
        "Health check of  passed",
        "Committed 1 result and",
    ):
        assert re.search(rf"\[sitespider\.[\w.]+\] DEBUG: {line}", log), line
    assert "0123456789abcdef0123" not in log
    assert not re.search(r"\[(scrapy|asyncio|sitespider.writer.rounds)", log)


@pytest.mark.parametrize(("level", "is_logged"), [("DEBUG", True), ("INFO", False)])
def test_the_writers_log_goes_to_the_crawls_log_file(shell, serve, level, is_logged):
    site = serve({"/": page("/a.pdf")})
    done = shell.spider("-L", level, "--logfile", "crawl.log", start_url=site.url)
    assert ("DEBUG: Skipped" in (shell.folder / "crawl.log").read_text()) == is_logged
    assert done.err == ""


def test_what_the_writer_prints_does_not_reach_the_pipe(shell, serve):
    site = serve({"/": page("/odd"), "/odd": page()})
    shell.write("sitecustomize.py", NOISY_WRITER)
    done = shell.spider("--logfile", "crawl.log", start_url=site.url)
    assert shell.rows().paths() == {"/", "/odd"}
    assert done.err.count("a stray print") == 2
    assert "a warning" in (shell.folder / "crawl.log").read_text()
