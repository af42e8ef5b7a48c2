import pytest

from sitespider.reports.status.spa_detection import looks_like_spa
from tests.support.server import page, words

BUNDLE = "<script type=module src=/app.js></script>"
APOLOGY = f"<noscript>{words('apology')} <a href=https://help.invalid/>Help</a></noscript>"
SHELL = f"<title>App</title>{BUNDLE}{APOLOGY}<div id=root>Loading</div>"


@pytest.mark.parametrize(
    ("routes", "flags", "expected"),
    [
        ({"/": page(*(f"/#{n}" for n in range(9))) + BUNDLE}, [], False),
        ({"/": f"{BUNDLE}<div id=root></div>"}, ["--bodies", "none"], True),
        ({"/": "<div id=root></div><script>root.innerHTML = 'Hello'</script>"}, [], True),
        ({"/": page(text=words(1)) + BUNDLE}, [], False),
        ({"/": "<h1>Soon</h1><script type=application/ld+json>{}</script>"}, [], False),
        ({"/": page("/app", text=words(1)), "/app": SHELL}, [], False),
    ],
    ids=["a menu", "no bodies", "inline", "text and a script", "only data", "one among others"],
)
def test_shells_are_told_from_pages(shell, serve, routes, flags, expected):
    shell.crawl(serve(routes), *flags)
    with shell.open() as crawl:
        assert looks_like_spa(crawl) is expected


@pytest.mark.both_stores
def test_the_summary_of_a_shell_says_to_render(shell, serve):
    assert "--render" in shell.sitespider("crawl", serve({"/": SHELL}).url).out
