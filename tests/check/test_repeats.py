"""What one check passes on to the next: a baseline, and a cache of outside links."""

import pytest

from sitespider.errors import UsageError
from sitespider.reports.check.baseline import Baseline, Finding, read_baseline
from sitespider.store.outside_cache import OutsideCache
from tests.support.server import moved, page


def test_only_new_findings_fail_and_outdated_ones_are_named(shell):
    shell.write("out/index.html", page("old.html", "mended.html"))
    shell.sitespider("check", "out", "--output", "known.jsonl", status=1)
    shell.write("out/index.html", "\n\n" + page("old.html"))
    done = shell.sitespider("check", "out", "--baseline", "known.jsonl")
    assert "nothing new, 1 known" in done.err
    assert "broken: /mended.html on /index.html" in done.err
    shell.write("out/new.html", page("old.html"))
    found = shell.listing("check", "out", "--baseline", "known.jsonl", status=1)
    assert [(each["file"], each["problem"], each["fails"]) for each in found] == [
        ("out/index.html", "broken (known)", False),
        ("out/new.html", "broken", True),
    ]


def broken_on(page, origin="http://localhost:1"):
    return Finding.of("broken", f"{origin}/gone", f"{origin}/{page}")


def test_a_finding_is_known_on_another_port_and_a_templates_on_a_new_page():
    assert Baseline([broken_on(0)]).knows(broken_on(0, "http://localhost:2"))
    assert not Baseline(map(broken_on, range(10))).knows(broken_on("new"))
    assert Baseline(map(broken_on, range(11))).knows(broken_on("new"))


@pytest.mark.parametrize("form", ["{}\n\n", "\ufeff{}\r\n", "[{}]"])
def test_a_baseline_as_it_may_be_saved(shell, form):
    entry = '{"problem": "broken (known)", "url": "http://a/gone", "page": "http://a/0"}'
    assert read_baseline(str(shell.write("known", form.format(entry)))).knows(broken_on(0))


@pytest.mark.parametrize("read", [read_baseline, lambda path: OutsideCache(path, 1)])
def test_another_file_is_refused_and_left_alone(shell, read):
    file = shell.write("notes.txt", "where  problem\n" * 20)
    with pytest.raises(UsageError, match=r"notes\.txt"):
        read(str(file))
    assert file.read_text() == "where  problem\n" * 20


def test_the_cache_spares_only_links_that_worked(shell, serve):
    other = serve({"/a": "<p id=one>", "/b": "<p id=one>", "/old": moved("/a")}, "127.0.0.2")
    site = serve({"/": page(other / "old#one", other / "b#two", other / "gone")})
    check = "check", site.url, "--cache", "cache/links.db"
    assert len(shell.listing(*check, status=1)) == 2
    other.routes |= {"/b": "<p id=two>", "/gone": page()}
    assert "(2 from the cache)" in shell.sitespider(*check).err
    assert [other.hits[path] for path in ("/old", "/a", "/b", "/gone")] == [1, 1, 2, 2]
    path = str(shell.folder / "cache/links.db")
    assert OutsideCache(path, 3600).get(other / "a").status == 200
    assert OutsideCache(path, -3600).get(other / "a") is None
