"""Bodies that are compressed with a dictionary."""

import random

import pytest

from sitespider.store import bodies
from sitespider.store.crawl import Crawl
from tests.support.simulation import ORIGIN, pages_of
from tests.support.writer import crawl_to_the_end, new_crawl
from tests.writer.test_transaction import lose_commits

TEMPLATE = f"<style>/*{random.Random(0).randbytes(2000).hex()}*/</style>"


@pytest.fixture(autouse=True)
def short_periods(monkeypatch):
    monkeypatch.setattr(bodies, "_FIRST_PERIOD", 8)
    monkeypatch.setattr(bodies, "_PERIOD", 16)


@pytest.mark.both_stores
def test_a_template_is_stored_once_and_every_body_reads_back(store):
    pages = {path: TEMPLATE + html for path, html in pages_of(50).items()}
    with new_crawl(store, start_url=ORIGIN) as (crawl, writer):
        crawl.db.now = iter(range(10**6)).__next__
        lose_commits(crawl.db, every=2, is_applied=False)
        crawl_to_the_end(crawl, writer, pages)
        read = Crawl(crawl.db).bodies()
        assert {url.removeprefix(ORIGIN): body.decode() for _, url, _, body in read} == pages
        assert crawl.db.value("SELECT count(*) FROM dictionaries") == 3
        assert crawl.db.value("SELECT count(*) FROM bodies WHERE length(body) > 500") == 8


def test_a_crawl_that_keeps_no_bodies_keeps_no_dictionary():
    with new_crawl(start_url=ORIGIN, bodies="none") as (crawl, writer):
        crawl_to_the_end(crawl, writer, pages_of(20))
        assert crawl.db.value("SELECT count(*) FROM dictionaries") == 0


@pytest.mark.parametrize("body", [b"", b"\x37\xa4\x30\xec"], ids=["empty", "magic"])
def test_any_bytes_make_a_dictionary(body):
    compressor = bodies.BodyCompressor()
    frame, dictionary = [compressor.compress(body, is_page=True) for _ in range(9)][-1]
    with new_crawl(start_url=ORIGIN) as (crawl, _):
        crawl.db.run("INSERT INTO dictionaries VALUES (?, ?)", *dictionary)
        assert crawl.decompress(frame, dictionary.id) == body
