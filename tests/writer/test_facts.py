"""Every declared fact is stored, and survives `since`."""

from dataclasses import fields

import pytest

from sitespider.ipc.messages import CommitBatch
from sitespider.ipc.results import FetchResult
from sitespider.items import UrlRow
from sitespider.parse.facts import PageFacts
from tests.support.writer import claims_in, new_crawl, page_result, writer_for

START = "https://a.example/"
HTML = (
    '<meta name="description" content=" About \n us"><link rel="Canonical" href="/home">'
    '<meta name="robots" content="noindex, nofollow">'
)
FACTS = f"SELECT {', '.join(field.name for field in fields(PageFacts))} FROM url_rows WHERE id = 1"


def fetch_start(writer):
    [claim] = claims_in(writer.commit(batch := CommitBatch()))
    if claim.previous:
        result = FetchResult(claim, UrlRow(START, 200, "ok", content_type="text/html"))
        result.is_unchanged = True
    else:
        result = page_result(claim, HTML)
        result.validator = 'If-None-Match: "1"'
    batch.add(result)
    writer.commit(batch)
    return result.is_unchanged


@pytest.mark.both_stores
def test_facts_are_stored_and_copied(store):
    with new_crawl(store, start_url=START) as (old, writer), new_crawl(start_url=START) as (new, _):
        fetch_start(writer)
        assert tuple(old.db.row(FACTS))[:4] == ("About us", f"{START}home", 1, 1)
        assert fetch_start(writer_for(new, old))
        assert tuple(new.db.row(FACTS)) == tuple(old.db.row(FACTS))


@pytest.mark.parametrize(("bodies", "is_copied"), [("pages", True), ("none", False)])
def test_a_fact_that_the_previous_crawl_lacked_is_read_and_not_left_blank(bodies, is_copied):
    options = {"start_url": START, "bodies": bodies}
    with new_crawl(**options) as (old, writer), new_crawl(**options) as (new, _):
        fetch_start(writer)
        expected = old.db.row(FACTS)
        old.db.run("UPDATE url_rows SET description = NULL")
        old.db.run("UPDATE pages SET facts_version = 1")
        assert fetch_start(writer_for(new, old)) == is_copied
        assert new.db.row(FACTS) == expected
