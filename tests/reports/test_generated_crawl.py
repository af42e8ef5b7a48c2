"""Reports, search and exports on a generated crawl that is large enough to page and split."""

import json
from contextlib import closing
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from benchmarks import generated
from sitespider.cli.commands import export
from sitespider.reports.audit.duplicates import DUPLICATES
from sitespider.reports.builtin.broken import BROKEN
from sitespider.reports.builtin.links import LINKS
from sitespider.reports.core import listing
from sitespider.reports.core.formats import as_jsonl
from sitespider.reports.core.report import View
from sitespider.reports.exports import sitemap
from sitespider.reports.lookup.search import search
from sitespider.reports.queries.inbound_links import INBOUND
from sitespider.reports.status.summary import summarise_in_detail
from sitespider.reports.suspicious import prescreen
from sitespider.store.catalog import Catalog


@pytest.fixture(scope="module")
def blog(tmp_path_factory):
    generated.generate(location := str(tmp_path_factory.mktemp("generated") / "blog.db"), 250, 0)
    with closing(Catalog().open(location)) as crawl:
        yield crawl


@given(text=st.text() | st.text('"“-*():^ aeOR面包'))
def test_any_text_is_a_valid_query(blog, text):
    assert all(entry["snippet"] for entry in search(blog, text, 1).entries)


def test_any_page_of_links_can_be_reached(blog):
    LINKS.prepare(blog)
    whole = list(LINKS.listing(blog, View()).entries)
    assert len(whole) == LINKS.count(blog) == blog.db.value("SELECT count(*) FROM links")
    for offset in range(0, len(whole) + 500, 499):
        page = LINKS.listing(blog, View(offset=offset, limit=100), len(whole))
        assert list(page.entries) == whole[offset : offset + 100]


@pytest.mark.parametrize("text", ["casino", "/news/", "TERMS", "/0/2", "posts", "nowhere"])
def test_a_filter_of_links_is_the_same_however_much_is_indexed(blog, text):
    LINKS.prepare(blog)
    wanted = [
        entry
        for entry in LINKS.listing(blog, View()).entries
        if any(text.lower() in entry[name].lower() for name in LINKS.filter_columns)
    ]
    INBOUND.refresh(blog)
    for position in (0, 100, INBOUND.last_position(blog)):
        with patch.object(INBOUND, "last_position", return_value=position):
            assert list(LINKS.listing(blog, View(text, limit=200)).entries) == wanted[:200]


def test_a_list_too_long_for_memory_is_complete_in_json_lines(blog, monkeypatch):
    BROKEN.prepare(blog)
    whole = list(BROKEN.listing(blog, View()).entries)
    monkeypatch.setattr(listing, "_MAX_IN_MEMORY", 10)
    assert len(next(BROKEN.listing(blog, View()).entries)["sources"]) == 10
    lines = "".join(as_jsonl(BROKEN.listing(blog, View()))).splitlines()
    assert [json.loads(line) for line in lines] == [
        {n: e[n] for n in BROKEN.column_names} for e in whole
    ]
    assert len(whole[0]["sources"]) == whole[0]["pages"] > 250


def test_each_set_of_duplicates_is_one_row_and_the_largest_is_first(blog):
    sets = {}
    for url, digest in blog.db.rows("SELECT url, digest FROM url_rows WHERE size > 0 ORDER BY id"):
        sets.setdefault(digest, []).append(url)
    wanted = sorted((urls for urls in sets.values() if urls[1:]), key=len, reverse=True)
    DUPLICATES.prepare(blog)
    found = [(e["url"], e["same_as"]) for e in DUPLICATES.listing(blog, View()).entries]
    assert found == [(first, sorted(others)) for first, *others in wanted] != []


def test_the_summary_caches_suspicious_links_if_the_database_is_writable(blog):
    with patch.object(prescreen, "high_findings", wraps=prescreen.high_findings) as prescreening:
        blog.db.run("PRAGMA query_only = ON")
        uncached = summarise_in_detail(blog).suspicious_urls
        blog.db.run("PRAGMA query_only = OFF")
        assert (
            uncached
            == summarise_in_detail(blog).suspicious_urls
            == summarise_in_detail(blog).suspicious_urls
            == ["https://casino0.example/"]
        )
    assert prescreening.call_count == 2


def test_a_long_sitemap_is_split_under_an_index(blog, tmp_path, monkeypatch):
    monkeypatch.setattr(sitemap, "MAX_URLS", 100)
    arguments = ["sitemap", "--db", blog.db.location, "--output", str(tmp_path / "map.xml")]
    export.command.main(arguments, standalone_mode=False)
    names = [f"map-{n}.xml" for n in (1, 2, 3)]
    index = etree.parse(tmp_path / "map.xml").iterfind("{*}sitemap/{*}loc")
    assert [place.text for place in index] == [f"{generated.ORIGIN}/{name}" for name in names]
    sizes = [len(etree.parse(tmp_path / name).getroot()) for name in names]
    assert sizes == [100, 100, blog.counts().of("ok") - 200]
