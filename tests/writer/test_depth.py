"""On any site, and in any order of replies, the writer ends with the shortest paths' depths."""

import heapq
import random

from hypothesis import example, given, settings
from hypothesis import strategies as st

from sitespider.ipc.messages import CommitBatch
from sitespider.ipc.results import FetchResult
from sitespider.items import UrlRow
from sitespider.parse.page import Page
from tests.support.writer import claims_in, new_crawl

SIZE = 12
CLICK, NEXT, IMAGE = ("a", "", ""), ("link", "", "next"), ("img", "", "")
numbers = st.integers(0, SIZE - 1)
links = st.lists(st.tuples(numbers, st.sampled_from([CLICK, CLICK, NEXT, IMAGE])), max_size=4)
# Each URL is a page with links, or a redirect. The first is a page.
sites = st.tuples(links.filter(lambda some: len(some) > 1), *[links | links | numbers] * (SIZE - 1))


def url(number):
    return f"https://a.example/{number}"


def shortest_paths(site, is_fetched):
    """Dijkstra's algorithm: the depth of each URL, by the fewest non-clicks and then steps."""
    depths, heap = {}, [(0, 0, 0)]
    while heap:
        non_clicks, depth, number = heapq.heappop(heap)
        if url(number) in depths:
            continue
        depths[url(number)] = depth
        if not is_fetched(non_clicks, depth):
            continue
        if isinstance(site[number], int):
            heapq.heappush(heap, (non_clicks, depth, site[number]))
        else:
            for target, kind in site[number]:
                heapq.heappush(heap, (non_clicks + (kind != CLICK), depth + 1, target))
    return depths


def result_for(site, claim):
    leads = site[int(claim.url.rpartition("/")[2])]
    if isinstance(leads, int):
        return FetchResult(claim, UrlRow(claim.url, 301, "redirect", redirect_to=url(leads)))
    page = Page(claim.url, hrefs=[(str(target), *kind) for target, kind in dict.fromkeys(leads)])
    return FetchResult(claim, UrlRow(claim.url, 200, "ok", content_type="text/html"), page=page)


def crawl_in_random_order(site, seed, **options):
    pick = random.Random(seed)
    with new_crawl(start_url=url(0), traps=False, **options) as (crawl, writer):
        held, batch = [], CommitBatch()
        while not (answer := writer.commit(batch)).is_done:
            held += claims_in(answer)
            # Mostly the newest first, which is the order that misleads most.
            if pick.random() < 0.3:
                pick.shuffle(held)
            batch = CommitBatch()
            for _ in range(min(len(held), pick.randint(1, 2))):
                batch.add(result_for(site, held.pop()))
        assert crawl.counts().total() == len(list(crawl.rows()))
        return {row.url: row for row in crawl.rows()}


def assert_found_on_is_on_a_shortest_path(rows):
    for row in rows.values():
        if source := rows.get(row.found_on):
            assert source.depth + (source.redirect_to is None) == row.depth


@settings(max_examples=80)
@given(sites, st.integers())
# Page 3 is fetched by `rel=next` at depth 1, before three clicks are found to lead to it.
@example(([(1, CLICK), (3, NEXT)], [(2, CLICK)], [(3, CLICK)], [(4, IMAGE)], []), 0)
def test_with_assets_fetched(site, seed):
    rows = crawl_in_random_order(site, seed, check="assets")
    assert {u: row.depth for u, row in rows.items()} == shortest_paths(site, lambda *_: True)
    assert_found_on_is_on_a_shortest_path(rows)


@settings(max_examples=50)
@given(sites, st.integers(1, 6), st.integers())
def test_with_max_depth(site, max_depth, seed):
    rows = crawl_in_random_order(site, seed, max_depth=max_depth)
    expected = shortest_paths(site, lambda non_clicks, depth: not non_clicks and depth <= max_depth)
    assert {u: row.depth for u, row in rows.items()} == expected
    assert_found_on_is_on_a_shortest_path(rows)
    for row in rows.values():
        assert row.reason == "asset" or (row.reason == "depth") == (row.depth > max_depth)
