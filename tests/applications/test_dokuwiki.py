"""A real wiki, crawled as its administrator and as a visitor."""

import pytest

from tests.applications.dokuwiki import PAGES, PASSWORD, URL, DokuWiki

LOGIN = "--login", "/doku.php?do=login", "--no-robots", "--auth"
EVERY_PAGE = {f"/doku.php?id={name}" for name in PAGES}


@pytest.fixture(scope="module")
def wiki(module_shell, tmp_path_factory):
    started = DokuWiki(tmp_path_factory.mktemp("wiki"))
    module_shell.prefix = started.enter
    yield started
    started.stop()


def test_an_administrators_crawl_reads_every_page_and_changes_nothing(wiki, module_shell):
    before = wiki.state()
    # Its lists of old revisions are nofollow, and lead to the links that restore them.
    follow = "--follow", r"\?id=[^&]+&(do=revisions|rev=\d+)$"
    rows = module_shell.crawl(URL, *LOGIN, f"ann:{PASSWORD}", *follow)
    assert rows.paths() >= EVERY_PAGE
    assert {row["reason"] for url, row in rows.items() if "do=revert" in url} == {"action"}
    assert wiki.state() == before
    assert "sectok=" not in module_shell.sitespider("export", "html").out.replace("sectok=RED", "")


def test_a_wrong_password_is_refused(wiki, module_shell):
    assert "refuses" in module_shell.sitespider("crawl", URL, *LOGIN, "ann:no", status=3).err


def test_a_visitors_crawl_ends_with_the_members_page_unverified(wiki, module_shell):
    rows = module_shell.crawl(URL)
    assert EVERY_PAGE - rows.paths() == {"/doku.php?id=members:minutes"}
    assert rows["/doku.php?id=members:minutes"]["result"] == "unverified"
    assert not rows.paths("pending")
