"""An earlier crawl, read for the pages that have not changed since."""

import json
from collections.abc import Collection
from typing import NamedTuple

from sitespider.items import Link
from sitespider.parse.mime import HTML_TYPES
from sitespider.parse.page import Page
from sitespider.store.crawl import Crawl
from sitespider.store.database import Batch, id_batch


class PreviousResponse(NamedTuple):
    """What a URL answered last time, and the header line that asks whether it still would."""

    id: int
    validator: str
    content_type: str | None
    size: int | None
    title: str | None


class Copy(NamedTuple):
    """The rest of that answer. `links` are the earlier crawl's ids, and `body` is still packed."""

    page: Page | None
    # Format 1 kept no cues, so such a page has to be parsed again.
    lacks_cues: bool
    links: list[int]
    digest: str | None
    headers: str | None
    body: bytes | None


class PreviousCrawl:
    def __init__(self, crawl: Crawl) -> None:
        self._db = crawl.db

    def answers(self, urls: Collection[str], bodies: str) -> dict[str, PreviousResponse]:
        """For those URLs of which it holds all that a crawl with this `bodies` would store."""
        rows = self._db.fetch(
            "r.url, EXISTS (SELECT 1 FROM bodies WHERE row_id = r.id),"
            " EXISTS (SELECT 1 FROM pages WHERE row_id = r.id AND cues IS NULL),"
            " r.id, r.validator, r.content_type, r.size, r.title",
            "batch CROSS JOIN url_rows r WHERE r.url = batch.url AND r.validator IS NOT NULL",
            batch=Batch("url text", [(url,) for url in urls]),
        )
        found = {}
        for url, has_body, lacks_cues, *rest in rows:
            before = PreviousResponse(*rest)
            must_parse = lacks_cues and before.content_type in HTML_TYPES
            if has_body or not (must_parse or keeps_body(bodies, before.content_type)):
                found[url] = before
        return found

    def copies(self, ids: Collection[int]) -> dict[int, Copy]:
        if not ids:
            return {}
        rows = self._db.rows(
            "SELECT r.id, r.url, r.description, r.canonical, r.noindex, r.nofollow, p.links,"
            " p.anchors, p.cues, r.digest, b.headers, b.body FROM url_rows r"
            " LEFT JOIN pages p ON p.row_id = r.id LEFT JOIN bodies b ON b.row_id = r.id"
            f" WHERE r.id IN ({','.join(map(str, ids))})"
        )
        copies = {}
        for row in rows:
            row_id, url, description, canonical, noindex, nofollow, links, anchors, cues = row[:9]
            page = Page(url, description=description, canonical=canonical)
            page.noindex, page.nofollow = bool(noindex), bool(nofollow)
            page.anchors = None if anchors is None else anchors.split("\n")[1:-1]
            page.cues = list(map(tuple, json.loads(cues or "[]")))
            lacks_cues = bool(links) and cues is None
            link_ids = json.loads(links or "[]")
            copies[row_id] = Copy(page if links else None, lacks_cues, link_ids, *row[9:])
        return copies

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
    return bodies == "all" or (bodies == "pages" and content_type in HTML_TYPES)
