"""Reading the crawl that the option `since` names, for the pages that have not changed."""

import json
from collections.abc import Collection
from dataclasses import fields
from typing import NamedTuple

from sitespider.items import Link
from sitespider.parse.facts import FACTS_VERSION, PageFacts
from sitespider.parse.mime import HTML_TYPES
from sitespider.parse.page import Page
from sitespider.store.crawl import Crawl
from sitespider.store.database import Batch, id_batch

_FACT_COLUMNS = ", ".join(f"r.{field.name}" for field in fields(PageFacts))


class PreviousResponse(NamedTuple):
    """What a URL answered last time, and the header line that asks whether it has changed."""

    id: int
    validator: str
    content_type: str | None
    size: int | None
    title: str | None


class PreviousContent(NamedTuple):
    """The rest of that response. `link_ids` are the previous crawl's."""

    page: Page | None
    link_ids: list[int]
    # Whether the page was stored with other facts than this version reads.
    is_outdated: bool
    digest: str | None
    headers: str | None
    body: bytes | None


class PreviousCrawl:
    """Gives what is needed to ask whether a page has changed, and to copy it if it has not."""

    def __init__(self, crawl: Crawl) -> None:
        self._db = crawl.db
        self._decompress = crawl.decompress

    def responses(self, urls: Collection[str], bodies: str) -> dict[str, PreviousResponse]:
        """Find the URLs of which it holds all that a crawl with this option `bodies` stores."""
        rows = self._db.fetch(
            "r.url, EXISTS (SELECT 1 FROM bodies WHERE row_id = r.id),"
            " EXISTS (SELECT 1 FROM pages"
            f" WHERE row_id = r.id AND facts_version != {FACTS_VERSION}),"
            " r.id, r.validator, r.content_type, r.size, r.title",
            "batch CROSS JOIN url_rows r WHERE r.url = batch.url AND r.validator IS NOT NULL",
            batch=Batch("url text", [(url,) for url in urls]),
        )
        found = {}
        for url, has_body, is_outdated, *columns in rows:
            response = PreviousResponse(*columns)
            must_parse = is_outdated and response.content_type in HTML_TYPES
            if has_body or not (must_parse or keeps_body(bodies, response.content_type)):
                found[url] = response
        return found

    def content(self, row_id: int) -> PreviousContent | None:
        row = self._db.row(
            "SELECT r.url, p.links, p.anchors, p.cues, p.facts_version,"
            f" r.digest, b.headers, b.body, b.dictionary, {_FACT_COLUMNS} FROM url_rows r"
            " LEFT JOIN pages p ON p.row_id = r.id LEFT JOIN bodies b ON b.row_id = r.id"
            " WHERE r.id = ?",
            row_id,
        )
        if row is None:
            return None
        url, links, anchors, cues, version, digest, headers, frame, dictionary, *facts = row
        page = None
        if links:
            page = Page(url, facts=PageFacts(*facts))
            page.anchors = None if anchors is None else anchors.split("\n")[1:-1]
            page.cues = list(map(tuple, json.loads(cues or "[]")))
        return PreviousContent(
            page=page,
            link_ids=json.loads(links or "[]"),
            is_outdated=page is not None and version != FACTS_VERSION,
            digest=digest,
            headers=headers,
            body=None if frame is None else self._decompress(frame, dictionary),
        )

    def links(self, ids: Collection[int]) -> dict[int, Link]:
        rows = self._db.fetch(
            "l.id, t.url, l.fragment, l.kind, l.text, l.rel, t.reason, t.fetched_at",
            "batch CROSS JOIN link_rows l CROSS JOIN url_rows t"
            " WHERE l.id = batch.id AND t.id = l.target",
            batch=id_batch(list(ids)),
        )
        return {
            link_id: Link(url, fragment, kind, text, rel, reason != "invalid-url" or bool(fetched))
            for link_id, url, fragment, kind, text, rel, reason, fetched in rows
        }


def keeps_body(bodies: str, content_type: str | None) -> bool:
    """Whether the option `bodies` stores a body of this type."""
    return bodies == "all" or (bodies == "pages" and content_type in HTML_TYPES)
