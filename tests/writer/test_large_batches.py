"""A batch, a page or a sitemap that is too large to record at once."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitespider.ipc.messages import CommitBatch
from sitespider.ipc.results import FetchResult
from sitespider.items import UrlRow
from sitespider.parse.sitemap import Sitemap
from sitespider.policy.urls import path_of
from sitespider.store.graph import GraphStore
from sitespider.store.queue import AuxRequest, QueueStore
from sitespider.writer import aux_requests, link_graph, preparer, recorder
from tests.support.server import page
from tests.support.simulation import ORIGIN, pages_of
from tests.support.writer import batch_of, claims_in, crawl_to_the_end, new_crawl
from tests.writer.test_transaction import lose_commits

PATHS = ["/", *(f"/p/{n}" for n in range(6))]
HREFS = [*PATHS, "/p/1#part", "/a.png", "/b.pdf", "https://b.example/", "mailto:a", "http://[bad"]


def stored(pages, store=None, prepare=lambda crawl: None):
    with new_crawl(store, start_url=ORIGIN) as (crawl, writer):
        prepare(crawl)
        return crawl_to_the_end(crawl, writer, pages)


@settings(max_examples=25)
@given(
    st.fixed_dictionaries({path: st.lists(st.sampled_from(HREFS), max_size=9) for path in PATHS}),
    st.integers(1, 3),
)
def test_slices_and_parts_of_any_size_store_the_same(links, slice_size):
    pages = {path: page(*hrefs, title=path) for path, hrefs in links.items()}
    pages["/"] += page(*PATHS)
    expected = stored(pages)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(recorder, "SLICE_SIZE", slice_size)
        patch.setattr(preparer, "_PART_WEIGHT", 2000)
        assert stored(pages) == expected


@pytest.mark.both_stores
@pytest.mark.parametrize("is_applied", [False, True])
def test_each_part_is_applied_once_though_commits_are_lost(store, is_applied, monkeypatch):
    def unreliable(crawl):
        crawl.db.now = iter(range(10**6)).__next__
        lose_commits(crawl.db, every=2, is_applied=is_applied)

    expected = stored(pages := pages_of(20, fan=9))
    monkeypatch.setattr(preparer, "_PART_WEIGHT", 1)
    assert stored(pages, store, unreliable) == expected


@pytest.fixture
def rows_at_once(monkeypatch):
    """The number of new rows in each write."""
    sizes, save_nodes = [], GraphStore.save_nodes

    def counting(self, new, changed):
        sizes.append(len(new))
        save_nodes(self, new, changed)

    monkeypatch.setattr(GraphStore, "save_nodes", counting)
    return sizes


def test_a_batch_of_small_pages_with_many_links_takes_several_transactions(rows_at_once):
    with new_crawl(start_url=ORIGIN) as (crawl, writer):
        [home] = claims_in(writer.commit(CommitBatch()))
        claims = claims_in(writer.commit(batch_of([(home, pages_of(21, fan=20)["/"])])))
        listings = [page(*(f"/{c.id}/{n}.png" for n in range(1000))) for c in claims]
        assert writer.commit(batch_of(zip(claims, listings, strict=True))).is_done
        assert crawl.counts().of("skipped") == 20_000
    assert max(rows_at_once) <= 12_000


def test_a_sitemap_is_recorded_in_slices(rows_at_once, monkeypatch):
    monkeypatch.setattr(aux_requests, "SLICE_SIZE", 4)
    urls = [f"{ORIGIN}/{n % 10}" for n in range(15)]
    with new_crawl(start_url=ORIGIN) as (crawl, writer):
        [home] = claims_in(writer.commit(CommitBatch()))
        QueueStore(crawl.db).add_aux_requests([AuxRequest("1", "sitemap", f"{ORIGIN}/s.xml")])
        [claim] = claims_in(writer.commit(batch_of([(home, page())])))
        batch = CommitBatch()
        batch.add(FetchResult(claim, UrlRow(claim.url, 200, "ok"), sitemap=Sitemap(urls)))
        assert sorted(each.url for each in claims_in(writer.commit(batch))) == urls[:10]
    assert max(rows_at_once) == 4


def test_a_shorter_path_to_many_listings_is_passed_on_in_slices(monkeypatch):
    monkeypatch.setattr(link_graph, "SLICE_SIZE", 10)
    listings = [f"/list/{n}" for n in range(4)]
    pages = {"/": page("/far", "/late"), "/far": page("/farther"), "/farther": page(*listings)}
    pages |= {path: page(*(f"{path}/{n}.png" for n in range(25))) for path in listings}
    with new_crawl(start_url=ORIGIN, traps=False) as (crawl, writer):
        batch, late = CommitBatch(), []
        while claims := claims_in(writer.commit(batch)):
            late += [claim for claim in claims if claim.url.endswith("/late")]
            batch = batch_of((c, pages[path_of(c.url)]) for c in claims if c not in late)
        changed, save_nodes = [], GraphStore.save_nodes
        monkeypatch.setattr(
            GraphStore, "save_nodes", lambda *given: (changed.append(given[2]), save_nodes(*given))
        )
        writer.commit(batch_of([(late[0], page(*listings))]))
        assert {row.depth for row in crawl.rows() if row.url.endswith(".png")} == {3}
    assert max(map(len, changed)) == 10
