"""A crawl stored in format 1 opens whole, and going on with it does no harm."""

import pytest

from tests.support import format_1

LOGIN = "--header", "Cookie: s=1"

pytestmark = pytest.mark.both_stores


@pytest.mark.parametrize("name", ["stopped", "finished"])
def test_it_reads_the_same(shell, name):
    for view, rows in format_1.restore(name, shell, "http://a.example").items():
        assert sorted(shell.query(f"SELECT * FROM {view}"), key=repr) == rows


def test_actions_that_were_pending_are_not_requested_on_resuming(shell, serve):
    site = serve(format_1.routes())
    format_1.restore("stopped", shell, site.origin)
    shell.sitespider("resume", "--max-pages", "none", *LOGIN)
    rows = shell.rows()
    assert rows.paths() == {"/", "/a"}
    assert {rows[path]["reason"] for path in (*format_1.ACTIONS, "/bye", "/search")} == {"action"}
    assert format_1.ACTIONS.isdisjoint(site.hits)


def test_its_unchanged_pages_are_searched_for_actions(shell, serve):
    site = serve(format_1.routes())
    format_1.restore("finished", shell, site.origin)
    for _ in range(2):  # The second copies from the first, which has the new format.
        site.log.clear()
        rows = shell.crawl(site, "--since", "last", *LOGIN)
        assert "if-none-match" in site.asked("/")[0].headers
        assert (rows["/"]["title"], rows.paths()) == ("Home", {"/", "/a"})
        assert format_1.ACTIONS.isdisjoint(site.hits)
