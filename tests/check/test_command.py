"""`check`, as a gate in CI, and `--urls`, for a migration."""

import re

import pytest

from tests.support.in_process import InProcess
from tests.support.server import moved, page, text

BASE = "https://docs.example/v2/"


def places(entries):
    return [(e["file"], e["line"], e["problem"], e["url"], e["fails"]) for e in entries]


@pytest.mark.both_stores
def test_a_folder_is_reported_by_file_and_line(shell):
    shell.write("out/index.html", page("guide", "a b%23.html#é", f"{BASE}gone.html", "/v1/x.html"))
    shell.write("out/a b#.html", "<p id=é><link rel=stylesheet href=s.css?v=1>")
    shell.write("out/s.css", "\nbody { background: url(none.png) }")
    shell.write("out/guide/index.html", page("../#nowhere", "..%2f..%2fprivate.html"))
    shell.write("out/unlinked.html", "\r\n\r\n<img src=lost.png>\r\n<img src=lost.png>")
    shell.write("private.html", "Outside the folder")
    found = shell.listing("check", "out", "--offline", "--base-url", BASE, status=1)
    assert places(found) == [
        ("out/guide/index.html", 3, "missing fragment", f"{BASE}#nowhere", True),
        ("out/guide/index.html", 4, "broken", f"{BASE}guide/..%2f..%2fprivate.html", True),
        ("out/index.html", 5, "broken", f"{BASE}gone.html", True),
        ("out/s.css", 2, "broken", f"{BASE}none.png", True),
        ("out/unlinked.html", 3, "broken", f"{BASE}lost.png", True),
        ("out/unlinked.html", 4, "broken", f"{BASE}lost.png", True),
    ]


def test_lines_are_found_for_tags_in_attributes_and_for_each_use_in_css(shell):
    lines = [
        '<a href=one title="The <b> tag"><i></i></a>',
        '<a href="two?q=<b>">x</a><style>a { background: url(big.png.webp) }',
        "b { background: url(big.png) }",
        "i { background: url('big.png') }</style>",
    ]
    shell.write("out/index.html", "\n".join(lines))
    shell.write("out/big.png.webp", "")
    assert [entry["line"] for entry in shell.listing("check", "out", status=1)] == [1, 2, 3, 4]


def test_a_folder_has_its_canonical_urls_in_the_sitemap_and_no_redirects(shell):
    shell.write("out/index.html", f'<link rel=canonical href="{BASE}"><a href=g/>g</a>')
    shell.write("out/g/index.html", f'<link rel=canonical href="{BASE}g/">')
    shell.sitespider("check", "out", "--offline", "--base-url", BASE)
    assert re.findall("<loc>(.*)</loc>", shell.sitespider("export", "sitemap").out) == [
        f"{BASE}g/",
        BASE,
    ]
    assert InProcess(shell).listing("report", "redirects") == []


def test_what_is_ignored_is_reported_and_does_not_fail(shell):
    shell.write("out/index.html", page("one.html", "two.html", "#three"))
    shell.write("ignore.txt", "\ufeff# Not built yet\r\n\r\ntwo\\.html$\r\n")
    flags = "--ignore", "/one", "--ignore-file", "ignore.txt", "--fail-on", "broken"
    found = shell.listing("check", "out", *flags)
    assert [(e["problem"], e["fails"]) for e in found] == [
        ("broken (ignored)", False),
        ("broken (ignored)", False),
        ("missing fragment", False),
    ]


def test_other_sites_are_checked_unless_offline(shell, serve):
    other = serve({"/ok": "<p id=here>", "/shy": text("No", 403)}, host="127.0.0.2")
    site = serve({"/": page("/out", other / "ok#here", other / "ok#not", other / "shy")})
    site.routes["/out"] = moved(other / "gone")
    done = shell.sitespider("check", site.url, "--offline")
    assert not other.log and not done.out and "nothing is wrong" in done.err
    assert [each[1:] for each in places(shell.listing("check", site.url, status=1))] == [
        (3, "broken", site / "out", True),
        (5, "missing fragment", other / "ok#not", True),
        (6, "unverified", other / "shy", False),
    ]


def test_a_footer_link_is_one_line_for_people_and_redirects_can_fail(shell, serve):
    paths = [f"/{n}" for n in range(30)]
    site = serve({path: page("/terms") for path in paths} | {"/": page(*paths, "/old")})
    site.routes["/old"] = moved("/0", 301)
    done = shell.sitespider("check", site.url, "--fail-on", "redirects", status=1)
    _, redirect, broken = done.out.splitlines()
    assert "also on 29 more pages" in broken and f"to {site / '0'}" in redirect
    assert "1 broken link, 1 redirect" in done.err


def test_a_check_that_left_pages_unread_never_passes(shell, serve):
    site = serve({"/": page("/a"), "/a": page("/gone")})
    done = shell.sitespider("check", site.url, "--max-pages", 1, "--db", "x.db", status=3)
    advice = done.err.rpartition("'sitespider ")[2].split("'")[0]
    assert site / "gone" in shell.sitespider(*advice.split(), status=1).out


def test_a_cloaked_link_fails_a_check(shell, serve):
    def home(asked):
        return page(*["https://pills.example/"] * ("Googlebot" in asked.headers["user-agent"]))

    done = shell.sitespider("check", serve({"/": home}).url, "--offline", "--cloaking", status=1)
    assert "https://pills.example/" in done.out and "1 cloaked link" in done.err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("build/html", "no folder 'build/html'"),
        ("empty --ignore (", "--ignore needs a regular expression"),
        ("empty --ignore a{99999999999}", "--ignore needs a regular expression"),
        pytest.param("x" * 300, "no folder", id="long name"),
        ("empty --fail-on fragment", "did you mean 'fragments'"),
    ],
)
def test_a_usage_error_is_not_a_pass(shell, arguments, words):
    (shell.folder / "empty").mkdir()
    assert words in InProcess(shell).sitespider("check", *arguments.split(), status=2).err


def test_a_folder_without_html_is_not_a_pass(shell):
    (shell.folder / "empty").mkdir()
    assert "holds no HTML files" in shell.sitespider("check", "empty", status=2).err


@pytest.mark.both_stores
def test_a_list_is_reported_in_its_own_order(shell, serve):
    site = serve({"/b": moved("/c", 301), "/c": moved("/new"), "/new": page("/unlisted")})
    rows = ["Old pages;;", "Name;Address;Visits", ""]
    rows += [f"Page;{site / path};1,5" for path in ("z", "b", "new", "b")]
    shell.write("old.csv", "\r\n".join(rows).encode("utf-16"))
    shell.sitespider("crawl", "--urls", "old.csv")
    found = InProcess(shell).listing("report", "listed")
    assert [(e["url"], e["final_url"], e["final_status"], e["hops"]) for e in found] == [
        (site / "z", site / "z", 404, 0),
        (site / "b", site / "new", 200, 2),
        (site / "new", site / "new", 200, 0),
        (site / "b", site / "new", 200, 2),
    ]
    assert "/unlisted" not in site.hits
