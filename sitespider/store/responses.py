"""Storing what fetching a row gave: its response's fields, its page and its body."""

import json
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple, Protocol

from sitespider.items import UrlRow
from sitespider.parse.facts import FACTS_VERSION, PageFacts
from sitespider.parse.page import Page
from sitespider.store import schema
from sitespider.store.bodies import CompressedBody
from sitespider.store.columns import columns_of
from sitespider.store.database import Batch, Database, column_names, id_batch
from sitespider.store.graph import update_from_batch
from sitespider.store.queue import Claim


class Fetched(Protocol):
    """The part of an `ipc.results.FetchResult` that goes into `url_rows`."""

    claim: Claim
    row: UrlRow
    page: Page | None
    digest: str | None
    redirect_fragment: str | None
    validator: str | None


class ReferencePage(NamedTuple):
    """A page that has worked, and its size then."""

    url: str
    size: int | None


# The columns of `url_rows` that a fetch fills: from the row, the result and the page's facts.
_FROM_ROW = "status int, content_type text, size int, elapsed_ms int, fetched_at text, title text"
_FROM_RESULT = "digest text, redirect_fragment text, validator text"
_FROM_FACTS = columns_of(PageFacts)
_COLUMNS = f"id int, {_FROM_ROW}, {_FROM_RESULT}, {_FROM_FACTS}"
_UPDATE = update_from_batch(_COLUMNS)
_row_values = attrgetter(*column_names(_FROM_ROW))
_result_values = attrgetter(*column_names(_FROM_RESULT))
_fact_values = attrgetter(*column_names(_FROM_FACTS))
_NO_FACTS = PageFacts()

# How many rows back a row's neighbour is looked for.
_NEIGHBOURHOOD = 1000


class ResponseStore:
    """Reads and writes responses, many at a time."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._saved_dictionaries: set[int] = set()

    def save_fields(self, results: Sequence[Fetched]) -> None:
        self._db.run(_UPDATE, batch=Batch(_COLUMNS, list(map(_values_of, results))))

    def save_pages(self, pages: Sequence[tuple[int, list[int], Page]]) -> None:
        """Store each (row id, link ids, page)."""
        rows = [
            (
                row_id,
                json.dumps(link_ids, separators=(",", ":")),
                None if page.anchors is None else "\n".join(["", *page.anchors, ""]),
                json.dumps(page.cues) if page.cues else "[]",
                FACTS_VERSION,
            )
            for row_id, link_ids, page in pages
        ]
        self._db.run(
            "INSERT INTO pages (row_id, links, anchors, cues, facts_version) SELECT * FROM batch",
            batch=Batch("row_id int, links text, anchors text, cues text, version int", rows),
        )
        if added := sum(len(link_ids) for _, link_ids, _ in pages):
            self._db.run("UPDATE crawl SET links = links + ?", added)

    def save_bodies(self, bodies: Sequence[tuple[int, str, CompressedBody]]) -> None:
        """Store each (row id, header lines, body), and any dictionary that is new."""
        for _, _, (_, dictionary) in bodies:
            if dictionary and dictionary.id not in self._saved_dictionaries:
                sql = "INSERT INTO dictionaries VALUES (?, ?) ON CONFLICT (id) DO NOTHING"
                self._db.run(sql, *dictionary)
                self._saved_dictionaries.add(dictionary.id)
        rows = [
            (row_id, headers, frame, dictionary.id if dictionary else None)
            for row_id, headers, (frame, dictionary) in bodies
        ]
        self._db.run(
            "INSERT INTO bodies SELECT * FROM batch",
            batch=Batch("row_id int, headers text, body bytes, dictionary int", rows),
        )

    def delete(self, ids: Sequence[int]) -> None:
        """Clear everything that fetching these rows gave."""
        self._subtract_pages(ids)
        cleared = ", ".join(f"{name} = NULL" for name in column_names(_COLUMNS)[1:])
        for sql in (
            f"UPDATE url_rows SET {cleared} WHERE id IN (SELECT id FROM batch)",
            "DELETE FROM pages WHERE row_id IN (SELECT id FROM batch)",
            "DELETE FROM bodies WHERE row_id IN (SELECT id FROM batch)",
        ):
            self._db.run(sql, batch=id_batch(ids))

    def _subtract_pages(self, ids: Sequence[int]) -> None:
        """Subtract these pages from the link count, and drop the incremental indexes."""
        source = "batch CROSS JOIN pages p WHERE p.row_id = batch.id"
        if pages := self._db.fetch("p.links", source, batch=id_batch(ids)):
            links = sum(len(json.loads(link_ids)) for (link_ids,) in pages)
            self._db.run("UPDATE crawl SET links = links - ?", links)
            schema.drop_derived_tables(self._db)

    def status_of(self, row_id: int) -> int | None:
        status: int | None = self._db.value("SELECT status FROM url_rows WHERE id = ?", row_id)
        return status

    def title_of(self, row_id: int) -> str | None:
        title: str | None = self._db.value("SELECT title FROM url_rows WHERE id = ?", row_id)
        return title

    def reference_pages(self, row_id: int, urls: Sequence[str]) -> list[ReferencePage]:
        """Find which of these URLs gave a page, and put the row's nearest such neighbour second.

        Rows are numbered as they are found, so a neighbour is most often from the same listing.
        """
        works = (
            "SELECT url, size FROM url_rows"
            " WHERE result = 'ok' AND internal = 1 AND content_type = 'text/html'"
        )
        rows = [self._db.row(f"{works} AND url = ?", url) for url in urls]
        neighbour = f"{works} AND id < ? AND id > ? ORDER BY id DESC LIMIT 1"
        rows.insert(1, self._db.row(neighbour, row_id, row_id - _NEIGHBOURHOOD))
        return [ReferencePage(*row) for row in rows if row]


def _values_of(result: Fetched) -> list[object]:
    facts = result.page.facts if result.page else _NO_FACTS
    values = (
        result.claim.id,
        *_row_values(result.row),
        *_result_values(result),
        *_fact_values(facts),
    )
    # PostgreSQL does not take a boolean for an integer.
    return [int(value) if type(value) is bool else value for value in values]
