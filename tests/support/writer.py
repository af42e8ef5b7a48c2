"""The writer in process, with the test in the place of the frontier."""

import os
import tempfile
from contextlib import closing, contextmanager

from sitespider.ipc.messages import CommitBatch
from sitespider.ipc.results import FetchResult
from sitespider.items import UrlRow
from sitespider.job.open import open_job
from sitespider.policy.urls import path_of
from sitespider.store.catalog import Catalog
from sitespider.writer.writer import Writer


@contextmanager
def new_crawl(store=None, **options):
    """Give a crawl and its writer. It reads no robots.txt or sitemap."""
    options |= {"sitemaps": False, "robots": False}
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(open_job(options, {}, None, Catalog(store or folder), lambda options: None)) as job,
    ):
        yield job.crawl, writer_for(job.crawl)


def writer_for(crawl, previous=None):
    return Writer(crawl, previous, "sitespider", os.getpid())


def claims_in(answer):
    return [claim for lease in answer.leases.values() for claim in lease.claims]


def page_result(claim, html):
    result = FetchResult(claim, UrlRow(claim.url, 200, "ok", content_type="text/html"))
    result.body = html.encode()
    result.unparsed = claim.url, result.body, True
    return result


def batch_of(pages):
    """Make a batch that says, for each (claim, HTML), that it answered 200."""
    batch = CommitBatch()
    for claim, html in pages:
        batch.add(page_result(claim, html))
    return batch


def crawl_to_the_end(crawl, writer, pages):
    """Answer each claim from `pages`. Returns the paths claimed, and all that is stored."""
    claimed, batch = [], CommitBatch()
    while not (answer := writer.commit(batch)).is_done:
        claims = claims_in(answer)
        assert claims
        claimed += (paths := [path_of(claim.url) for claim in claims])
        batch = batch_of(zip(claims, map(pages.get, paths), strict=True))
        batch.items = [f'"{path}"' for path in paths]
    tables = ("urls", "links", "counts WHERE count > 0", "(SELECT item FROM items) AS i")
    stored = [sorted(map(tuple, crawl.db.rows(f"SELECT * FROM {t}")), key=repr) for t in tables]
    return sorted(claimed), stored, crawl.db.value("SELECT links FROM crawl")
