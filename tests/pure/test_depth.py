"""The ledger, given any web and any order of answers, ends with breadth-first search's depths."""

import random
from collections import deque

from hypothesis import given, settings
from hypothesis import strategies as st

from sitespider.ipc.messages import CommitBatch, FetchResult
from sitespider.items import UrlRow
from sitespider.parse.page import Page
from tests.support.writer import claims_in, new_crawl

SIZE = 14
numbers = st.integers(0, SIZE - 1)
# Each URL is a page with links, or a redirect. The first is a page.
links = st.lists(numbers, max_size=3)
webs = st.tuples(st.lists(numbers, min_size=2, max_size=3), *[links | links | numbers] * (SIZE - 1))


def url(number):
    return f"https://a.example/{number}"


def fewest_clicks(web, max_depth):
    depths, queue = {}, deque([(0, 0)])
    while queue:
        number, depth = queue.popleft()
        if number not in depths:
            depths[number] = depth
            if depth > max_depth:
                continue
            if isinstance(web[number], int):
                queue.appendleft((web[number], depth))
            else:
                queue.extend((target, depth + 1) for target in web[number])
    return depths


def answer(web, claim):
    leads = web[int(claim.url.rpartition("/")[2])]
    if isinstance(leads, int):
        return FetchResult(claim, UrlRow(claim.url, 301, "redirect", redirect_to=url(leads)))
    page = Page(claim.url, hrefs=[(str(target), "a", "", "") for target in set(leads)])
    # Were these clicks, they would be short cuts.
    page.hrefs += [(str((target + 1) % SIZE), "link", "", "next") for target in set(leads)]
    return FetchResult(claim, UrlRow(claim.url, 200, "ok", content_type="text/html"), page=page)


@settings(max_examples=80)
@given(webs, st.integers(1, 6), st.integers())
def test_depth(web, max_depth, seed):
    pick = random.Random(seed)
    with new_crawl(start_url=url(0), max_depth=max_depth) as (crawl, ledger):
        held, delivery = [], CommitBatch()
        while not (receipt := ledger.exchange(delivery)).done:
            held += claims_in(receipt)
            # Mostly the newest first, which is the order that misleads most.
            if pick.random() < 0.3:
                pick.shuffle(held)
            delivery = CommitBatch()
            for _ in range(min(len(held), pick.randint(1, 2))):
                delivery.add(answer(web, held.pop()))
        assert crawl.counts().total() == len(list(crawl.rows()))
        rows = {row.url: row for row in crawl.rows() if row.reason != "asset"}

    expected = fewest_clicks(web, max_depth)
    assert {u: row.depth for u, row in rows.items()} == {url(n): d for n, d in expected.items()}
    for row in rows.values():
        assert (row.reason == "depth") == (row.depth > max_depth)
        if source := rows.get(row.found_on):
            assert source.depth + (source.redirect_to is None) == row.depth
