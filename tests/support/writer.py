"""The writer in process, with the test in the place of the event loop."""

import tempfile
from contextlib import closing, contextmanager

from sitespider.ipc.messages import CommitBatch, FetchResult
from sitespider.items import UrlRow
from sitespider.job.open import open_job
from sitespider.store.catalog import Catalog
from sitespider.writer.writer import Writer


@contextmanager
def new_crawl(**options):
    """The crawl and its writer. It reads no robots.txt or sitemap."""
    options |= {"sitemaps": False, "robots": False}
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(open_job(options, {}, None, Catalog(folder), lambda options: None)) as job,
    ):
        yield job.crawl, Writer(job.crawl, None, "sitespider", 0)


def claims_in(receipt):
    return [claim for grant in receipt.grants.values() for claim in grant.claims]


def delivery_of(pages):
    """For each (claim, HTML), that it answered 200."""
    delivery = CommitBatch()
    for claim, html in pages:
        visit = FetchResult(claim, UrlRow(claim.url, 200, "ok", content_type="text/html"))
        visit.body = html.encode()
        visit.unparsed = claim.url, visit.body, True
        delivery.add(visit)
    return delivery
