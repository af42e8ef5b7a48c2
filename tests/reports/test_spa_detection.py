"""Detecting a single-page app, whose pages are empty shells until their scripts have run."""

import pytest

from sitespider.reports.status.spa_detection import looks_like_spa
from tests.reports.in_process import crawl_of
from tests.support.server import page, words

BUNDLE = "<script type=module src=/app.js></script>"
NOSCRIPT = f"<noscript>{words('apology')} <a href=https://help.invalid/>Help</a></noscript>"
SHELL = f"<title>App</title>{BUNDLE}{NOSCRIPT}<div id=root>Loading</div>"
CASES = {
    "a menu": ({"/": page(*(f"/#{n}" for n in range(9))) + BUNDLE}, False),
    "inline": ({"/": "<div id=root></div><script>root.innerHTML = 'Hello'</script>"}, True),
    "a classic script": ({"/": '<div id="app"></div><script src="/app.js"></script>'}, True),
    "text and a script": ({"/": page(text=words(1)) + BUNDLE}, False),
    "only data": ({"/": "<h1>Soon</h1><script type=application/ld+json>{}</script>"}, False),
    "one among others": ({"/": page("/app", text=words(1)), "/app": SHELL}, False),
}


@pytest.mark.parametrize("case", CASES)
def test_shells_are_told_from_pages(case):
    pages, expected = CASES[case]
    with crawl_of(pages) as crawl:
        assert looks_like_spa(crawl) is expected


def test_a_shell_is_detected_without_stored_pages(shell, serve):
    shell.crawl(serve({"/": f"{BUNDLE}<div id=root></div>"}), "--bodies", "none")
    with shell.open() as crawl:
        assert looks_like_spa(crawl) is True


@pytest.mark.both_stores
def test_the_summary_of_a_shell_says_to_render(shell, serve):
    site = serve({"/": SHELL})
    assert f"sitespider crawl {site.url} --render" in shell.sitespider("crawl", site.url).out
