"""Recording pages when a cache overflows, a page cannot be parsed, or rows are fetched again."""

from sitespider.ipc import results
from sitespider.ipc.messages import CommitBatch
from sitespider.writer import link_cache
from tests.support.server import page
from tests.support.simulation import ORIGIN, pages_of
from tests.support.writer import batch_of, claims_in, crawl_to_the_end, new_crawl


def test_a_link_cache_that_keeps_overflowing_changes_nothing(monkeypatch):
    pages = {path: html + page("/", "/p/1") for path, html in pages_of(30).items()}
    with new_crawl(start_url=ORIGIN) as (crawl, writer):
        expected = crawl_to_the_end(crawl, writer, pages)
    monkeypatch.setattr(link_cache, "_MAX_LINKS", 2)
    with new_crawl(start_url=ORIGIN) as (crawl, writer):
        assert crawl_to_the_end(crawl, writer, pages) == expected


def test_a_page_that_breaks_the_parser_costs_only_its_links(monkeypatch, caplog):
    read_page = results.read_page

    def fragile(document, **options):
        assert not document.url.endswith("/p/1")
        return read_page(document, **options)

    monkeypatch.setattr(results, "read_page", fragile)
    with new_crawl(start_url=ORIGIN) as (crawl, writer):
        crawl_to_the_end(crawl, writer, pages_of(3))
        assert [row.reason for row in crawl.rows()] == [None, "truncated", None]
        assert crawl.body(2)
    assert "Cannot parse" in caplog.text


def test_a_row_that_is_fetched_again_keeps_nothing_of_its_first_response():
    with new_crawl(start_url=ORIGIN) as (crawl, writer):
        [home] = claims_in(writer.commit(CommitBatch()))
        [claim] = claims_in(writer.commit(batch_of([(home, page("/a"))])))
        writer.commit(batch_of([(claim, page("/", title="You are banned"))]))

        assert claims_in(writer.commit(CommitBatch(refetch=[claim.id]))) == [claim]
        assert [row.title for row in crawl.rows()] == ["A page", None]
        assert (crawl.body(claim.id), crawl.db.value("SELECT links FROM crawl")) == (None, 1)
        assert writer.commit(batch_of([(claim, page())])).is_done
