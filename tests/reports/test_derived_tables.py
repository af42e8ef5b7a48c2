"""A derived table of another version is rebuilt, and never read."""

import hashlib
import unicodedata
from contextlib import closing
from dataclasses import replace

import pytest

from benchmarks import generated
from sitespider.parse.document import Document
from sitespider.parse.words import words_of
from sitespider.reports.builtin.broken import BROKEN
from sitespider.reports.builtin.links import LINKS
from sitespider.reports.builtin.urls import INTERNAL
from sitespider.reports.core.derived_tables import SnapshotTable, on_progress
from sitespider.reports.core.report import View
from sitespider.reports.lookup import text_index
from sitespider.reports.lookup.search import search
from sitespider.reports.lookup.text_index import TEXT_INDEX
from sitespider.reports.queries.inbound_links import INBOUND
from sitespider.store.catalog import Catalog

# The version of the text index, and a digest of what that version makes of the sample below.
PINNED_TOKENS = {1: "12a800f6f02626a5"}

SAMPLE_PAGE = """
<title>Title</title><style>p { color: red }</style><script>hidden()</script>
<h1>Running loaves</h1><p>The sea <b>li</b>on's e-mail, foo_bar, v1.2 and C++<br>are<wbr>here.
<ul><li>one<li>two</ul><template>unseen</template><img alt=picture><nav>Menu</nav>
<p>Café Straße ＷＩＤＥ soft&shy;hyphen <ruby>東京<rt>とうきょう</rt></ruby>都の 天気 한국어 हिन्दी
"""


def test_a_change_to_the_tokeniser_needs_a_new_version_of_the_text_index():
    # Only long-assigned characters, so that the digest does not depend on Python's Unicode tables.
    characters = [
        character
        for character in map(chr, range(0x10000))
        if unicodedata.ucd_3_2_0.category(character) not in ("Cn", "Cs", "Co")
    ]
    texts = [
        Document("https://a.example/", SAMPLE_PAGE.encode(), "text/html; charset=utf-8").text(),
        "Running LOAVES aren't foo_bar, e-mail or v1.2",
        " ".join(f"a{character}b" for character in characters if character.isascii()),
        " ".join(f"a{character}b" for character in characters),
    ]
    digest = hashlib.sha256(repr(list(map(words_of, texts))).encode()).hexdigest()[:16]
    assert PINNED_TOKENS.get(TEXT_INDEX.version) == digest, (
        "Pages are now indexed under different words, so stored text indexes are stale. "
        f"Raise the version in {text_index.__name__}, and add it to PINNED_TOKENS."
    )


@pytest.fixture
def crawl(tmp_path, store):
    location = Catalog(store or str(tmp_path)).new_location("blog.example")
    generated.generate(location, 20, 0)
    with closing(Catalog().open(location)) as opened:
        yield opened


def entries(report, crawl, containing=""):
    return list(report.listing(crawl, View(containing)).entries)


def search_results(crawl, words):
    return [entry["url"] for entry in search(crawl, words, None).entries]


def tables_built_by(action):
    labels = set()
    token = on_progress.set(lambda label, done, total: labels.add(label))
    try:
        action()
    finally:
        on_progress.reset(token)
    return labels


@pytest.mark.both_stores
def test_a_changed_tokeniser_reaches_a_stored_crawl(crawl, monkeypatch):
    pages = search_results(crawl, "terms")
    assert pages
    monkeypatch.setattr(
        text_index, "joined_words_of", lambda text: " ".join(f"x{w}" for w in words_of(text))
    )
    assert search_results(crawl, "xterms") == []
    monkeypatch.setattr(TEXT_INDEX, "version", TEXT_INDEX.version + 1)
    assert not TEXT_INDEX.exists(crawl)
    assert search_results(crawl, "xterms") == pages
    assert search_results(crawl, "terms") == []
    assert not tables_built_by(lambda: TEXT_INDEX.refresh(crawl))


@pytest.mark.both_stores
@pytest.mark.parametrize("prefix", ["", "v999 "], ids=["unversioned", "another version"])
def test_an_index_of_another_version_is_rebuilt_and_never_read(crawl, prefix):
    reports = BROKEN, INTERNAL, LINKS

    def results():
        for report in reports:
            report.prepare(crawl)
        return [entries(report, crawl) for report in reports], search_results(crawl, "terms")

    expected, filtered_links = results(), entries(LINKS, crawl, "/lost/")
    last = crawl.db.value("SELECT max(position) FROM pages")
    with crawl.db.transaction():
        # Each table is made useless, so that reading one would show.
        for index in (INBOUND, TEXT_INDEX, *LINKS.needs):
            sql = "UPDATE index_state SET state = ? WHERE name = ?"
            crawl.db.run(sql, f"{prefix}{last}", index.name)
            for table in index.tables:
                crawl.db.run(f"DROP TABLE {table}")
                crawl.db.run(f"CREATE TABLE {table} (stale INTEGER)")
    assert not any(report.is_prepared(crawl) for report in reports)
    # This filter uses the inbound index if there is one, without refreshing it.
    assert entries(LINKS, crawl, "/lost/") == filtered_links != []
    BROKEN.prepare(crawl)
    assert entries(BROKEN, crawl) == expected[0][0]
    assert results() == expected


@pytest.mark.both_stores
def test_a_snapshot_is_rebuilt_for_its_own_version_or_that_of_what_it_needs(crawl, monkeypatch):
    builds = []

    def rows(crawl):
        builds.append(len(builds) + 1)
        return [(builds[-1],)]

    def stored_build(table):
        table.refresh(crawl)
        return crawl.db.value("SELECT build FROM index_example")

    table = SnapshotTable("index_example", "build int", rows, needs=(INBOUND,))
    assert [stored_build(table), stored_build(table)] == [1, 1]
    table = replace(table, version=2)
    assert not table.exists(crawl)
    assert stored_build(table) == 2
    monkeypatch.setattr(INBOUND, "version", INBOUND.version + 1)
    INBOUND.refresh(crawl)
    assert not table.exists(crawl)
    assert [stored_build(table), stored_build(table)] == [3, 3]


def test_the_text_index_commits_when_it_holds_enough_text(crawl, monkeypatch):
    monkeypatch.setattr(text_index, "_CHARACTERS_PER_COMMIT", 1)
    positions = [commit.up_to for commit in TEXT_INDEX.commits(crawl, 2, 6)]
    assert positions == [3, 4, 5, 6, 6]
