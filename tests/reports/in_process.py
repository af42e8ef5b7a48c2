"""Builds a small crawl with the writer alone, which is far quicker than running a command."""

from contextlib import contextmanager

from tests.support.writer import batch_of, claims_in, new_crawl

ORIGIN = "https://site.example"


@contextmanager
def crawl_of(pages):
    """Yield the crawl of a site, given the HTML for each of its paths."""
    with new_crawl(start_url=ORIGIN) as (crawl, writer):
        fetched = []
        while claims := claims_in(writer.commit(batch_of(fetched))):
            fetched = [(claim, pages[claim.url.removeprefix(ORIGIN)]) for claim in claims]
        assert crawl.counts().of("ok") == len(pages)
        assert crawl.body(1), "the reports need the stored pages"
        yield crawl
