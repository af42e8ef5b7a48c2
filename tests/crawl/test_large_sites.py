"""Crawls whose responses pass the budgets for bytes in flight."""

import hashlib

from tests.support.server import page, words


def test_large_pages_that_arrive_together_are_stored_whole(shell, serve):
    routes = {f"/{n}": page(title=f"Page {n}") + f"<!--{words(n) * 30_000}-->" for n in range(8)}
    assert sum(map(len, routes.values())) > 32 * 2**20
    routes["/"] = page(*routes)
    site = serve(routes)
    assert shell.crawl(site).paths() == set(routes)
    with shell.open() as crawl:
        stored = {url: hashlib.sha256(body).digest() for _, url, _, body in crawl.bodies()}
    assert stored == {
        site / path[1:]: hashlib.sha256(html.encode()).digest() for path, html in routes.items()
    }
