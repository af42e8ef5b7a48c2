"""The comparison of two crawls."""

import pytest

from sitespider.reports.diff.compare import diff
from tests.support.in_process import InProcess
from tests.support.server import moved, page, text


def changes(entries, site):
    return [(e["change"], e["url"].removeprefix(site.origin)) for e in entries]


@pytest.mark.both_stores
def test_each_kind_of_change(shell, serve):
    kept = ["/breaks", "/mended", "/moves", "/edited", "/restyled", "/dead", "/sunk"]
    kept += ["/rerouted", "/lost", "/to-lost", "/to-mended"]
    site = serve({path: page(text="Open at nine daily") for path in kept})
    site.routes |= {
        "/": page(*kept, "/hub"),
        "/hub": page("/leaves", "/typo", "/dead", "https://old.example/"),
        "/leaves": page("/leaves/too"),
        "/leaves/too": page(),
        "/mended": None,
        "/dead": None,
        "/lost": None,
        "/rerouted": moved("/dead"),
        "/to-lost": moved("/lost"),
        "/to-mended": moved("/mended"),
    }
    shell.crawl(site)
    assert "no earlier finished crawl" in InProcess(shell).sitespider("diff", status=2).err
    site.routes |= {
        "/hub": page(
            "/joins",
            "/new-typo",
            "https://old.example/x",
            "https://new.example/",
            "/dead",
            "/lost",
            text=" ",
        ),
        "/joins": page("/to-lost", "/lost"),
        "/rerouted": moved("/"),
        "/breaks": None,
        "/mended": page(),
        "/moves": moved("/", 301),
        "/sunk": moved("/dead"),
        "/edited": page(text="Open at ten daily"),
        "/restyled": page(text="Open  at <b>nine</b> daily<script>nonce = 7</script>"),
    }
    shell.crawl(site)
    found = InProcess(shell).listing("diff")
    assert changes(found, site) == [
        ("newly-broken", "/breaks"),
        ("newly-broken", "/new-typo"),
        ("newly-broken", "/sunk"),
        ("new-domain", "https://new.example/"),
        ("gone", "/leaves"),
        ("gone", "/leaves/too"),
        ("redirected", "/moves"),
        ("redirected", "/sunk"),
        ("redirected", "/rerouted"),
        ("fixed", "/mended"),
        ("fixed", "/rerouted"),
        ("fixed", "/typo"),
        ("added", "/joins"),
        ("changed", "/edited"),
        ("changed", "/hub"),
    ]
    assert (found[0]["before"], found[0]["after"]) == ("200", "404")
    assert found[-2]["detail"] == '"nine" is now "ten"'
    assert shell.listing("diff", "--only", "newly-broken", status=1) == found[:3]


def test_what_a_crawl_did_not_reach_has_not_changed(shell, serve):
    site = serve({"/": page("/a", "/b"), "/a": page("/a/1"), "/b": page("/b/1"), "/b/1": page()})
    site.routes["/a/1"] = page("/dead", "https://other.example/")
    shell.sitespider("crawl", site.url, "--db", "whole.db")
    shell.sitespider("crawl", site.url, "--db", "limited.db", "--max-pages", 2)
    site.routes["/a"] = text("Members only", 403)
    shell.sitespider("crawl", site.url, "--db", "fenced.db", "--exclude", "/b")
    for name in ("limited.db", "fenced.db"):
        with shell.open("whole.db") as whole, shell.open(name) as part:
            assert not list(diff(part, whole).entries)
            assert not list(diff(whole, part, ["added", "gone", "fixed"]).entries)
    done = InProcess(shell).sitespider(
        "diff", "limited.db", "--db", "whole.db", "--only", "newly-broken"
    )
    assert not done.out and "old crawl did not reach the whole site" in done.err


def test_two_copies_of_a_site_are_paired_by_path(shell, serve):
    live = serve({"/": page("/a", "/b"), "/a": page(), "/b": moved("/a")})
    staging = serve(live.routes | {"/a": None})
    shell.sitespider("crawl", live.url, "--db", "live.db")
    shell.sitespider("crawl", staging.url)
    assert changes(InProcess(shell).listing("diff", "live.db"), staging) == [("newly-broken", "/a")]
    assert (
        "Both crawls"
        in InProcess(shell).sitespider("diff", "live.db", "--db", "live.db", status=2).err
    )
