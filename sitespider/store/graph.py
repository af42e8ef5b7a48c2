"""Reading and writing rows, links and pages, many at a time."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple
from zlib import crc32

from sitespider import limits
from sitespider.items import PAGE_KINDS, Reason, Result
from sitespider.parse.page import Page
from sitespider.policy.patterns import Pattern
from sitespider.store import schema
from sitespider.store.crawl import Counts
from sitespider.store.database import Batch, Database, Row, id_batch, names_in


@dataclass(slots=True, eq=False)
class Node:
    """The part of a row that decides whether and when it is fetched."""

    id: int
    url: str
    internal: int
    result: Result
    reason: Reason | None
    role: int
    depth: int | None = None
    non_clicks: int = 0
    hops: int = 0
    found_on: int | None = None
    pattern: str | None = None
    signs: int = 0
    deferred: int = 0
    in_sitemap: int = 0
    looped: int = 0
    redirect_to: int | None = None
    action: str | None = None
    note: str | None = None

    @property
    def suspect_in(self) -> Pattern | None:
        return None if self.pattern is None else Pattern(self.signs, self.pattern)


_NODE = (
    "id int, url text, internal int, result text, reason text, role int, depth int, non_clicks int,"
    " hops int, found_on int, pattern text, signs int, deferred int, in_sitemap int, looped int,"
    " redirect_to int, action text, note text"
)
_node_values = attrgetter(*names_in(_NODE))


class Answer(NamedTuple):
    """The part of a row that comes from fetching it."""

    id: int
    status: int | None = None
    content_type: str | None = None
    size: int | None = None
    elapsed_ms: int | None = None
    fetched_at: str | None = None
    title: str | None = None
    description: str | None = None
    canonical: str | None = None
    noindex: int | None = None
    nofollow: int | None = None
    digest: str | None = None
    names_fragment: int | None = None
    validator: str | None = None


_ANSWER = (
    "id int, status int, content_type text, size int, elapsed_ms int, fetched_at text, title text,"
    " description text, canonical text, noindex int, nofollow int, digest text,"
    " names_fragment int, validator text"
)


class ReferencePage(NamedTuple):
    """A page that has worked, and its size then."""

    url: str
    size: int | None


# How far back a row's neighbour is looked for.
_NEIGHBOURHOOD = 1000

# A link's target id, kind, fragment, text and rel.
LinkKey = tuple[int, str, str, str, str]
_LINK = "id int, checksum int, target int, kind text, fragment text, text text, rel text"


def _update_from_batch(columns: str) -> str:
    changes = ", ".join(f"{n} = batch.{n}" for n in names_in(columns) if n not in ("id", "url"))
    return f"UPDATE url_rows SET {changes} FROM batch WHERE url_rows.id = batch.id"


CLICKED_KINDS = ", ".join(f"'{kind}'" for kind in sorted(PAGE_KINDS))
_NODE_COLUMNS = ", ".join(f"r.{name}" for name in names_in(_NODE))
_INSERT_NODES = f"INSERT INTO url_rows ({', '.join(names_in(_NODE))}) SELECT * FROM batch"
_INSERT_LINKS = f"INSERT INTO link_rows ({', '.join(names_in(_LINK))}) SELECT * FROM batch"
_UPDATE_NODES = _update_from_batch(_NODE)
_UPDATE_ANSWERS = _update_from_batch(_ANSWER)


class GraphStore:
    def __init__(self, db: Database) -> None:
        self._db = db

    def last_id(self) -> int:
        return self._db.value("SELECT max(id) FROM url_rows") or 0

    def nodes_by_id(self, ids: Collection[int]) -> list[Node]:
        source = "batch CROSS JOIN url_rows r WHERE r.id = batch.id"
        return self._nodes(source, batch=id_batch(list(ids)))

    def nodes_by_url(self, urls: Collection[str]) -> list[Node]:
        source = "batch CROSS JOIN url_rows r WHERE r.url = batch.url"
        return self._nodes(source, batch=Batch("url text", [(url,) for url in urls]))

    def unfetched_in(self, pattern: Pattern, at_a_time: int = 10_000) -> Iterator[list[Node]]:
        source = (
            "(SELECT * FROM url_rows WHERE signs = ? AND pattern = ? AND id > ?"
            " AND result IN ('pending', 'skipped') ORDER BY id LIMIT ?) AS r"
        )
        after = 0
        while nodes := self._nodes(source, *pattern, after, at_a_time):
            after = max(node.id for node in nodes)
            yield nodes

    def all_nodes(self, at_a_time: int = 10_000) -> Iterator[list[Node]]:
        for start in range(0, self.last_id(), at_a_time):
            yield self._nodes("url_rows r WHERE id > ? AND id <= ?", start, start + at_a_time)

    def _nodes(self, source: str, *parameters: object, batch: Batch | None = None) -> list[Node]:
        return [
            Node(*row) for row in self._db.fetch(_NODE_COLUMNS, source, *parameters, batch=batch)
        ]

    def save_nodes(self, new: Sequence[Node], changed: Sequence[Node]) -> None:
        for sql, nodes in ((_INSERT_NODES, new), (_UPDATE_NODES, changed)):
            self._db.run(sql, batch=Batch(_NODE, list(map(_node_values, nodes))))

    def delete_nodes(self, ids: Sequence[int]) -> None:
        self.forget_answers(ids)
        self._db.run("DELETE FROM url_rows WHERE id IN (SELECT id FROM batch)", batch=id_batch(ids))

    def save_answers(self, answers: Sequence[Answer]) -> None:
        self._db.run(_UPDATE_ANSWERS, batch=Batch(_ANSWER, answers))

    def add_to_counts(self, changes: Counts) -> None:
        rows = [(int(inside), result, why, n) for (inside, result, why), n in changes.items() if n]
        self._db.run(
            "INSERT INTO counts SELECT * FROM batch WHERE true"
            " ON CONFLICT (internal, result, reason)"
            " DO UPDATE SET count = counts.count + excluded.count",
            batch=Batch("internal int, result text, reason text, count int", rows),
        )

    def link_ids(self, keys: Sequence[LinkKey], last_old_target: int) -> list[int]:
        """An id for each link, storing those that are new, as all links to a new row are."""
        if not keys:
            return []
        checksums = [
            crc32(f"{kind}{part}{text}{rel}".encode()) for _, kind, part, text, rel in keys
        ]
        old = {
            (key[0], checksum)
            for key, checksum in zip(keys, checksums, strict=True)
            if key[0] <= last_old_target
        }
        stored = self._db.fetch(
            "l.id, l.target, l.kind, l.fragment, l.text, l.rel",
            "batch CROSS JOIN link_rows l"
            " WHERE l.target = batch.target AND l.checksum = batch.checksum",
            batch=Batch("target int, checksum int", list(old)),
        )
        known: dict[LinkKey, int] = {tuple(row[1:]): row[0] for row in stored}
        next_id = 1 + (self._db.value("SELECT max(id) FROM link_rows") or 0)
        ids, new = [], []
        for key, checksum in zip(keys, checksums, strict=True):
            ids.append(link_id := known.setdefault(key, next_id))
            if link_id == next_id:
                new.append((link_id, checksum, *key))
                next_id += 1
        self._db.run(_INSERT_LINKS, batch=Batch(_LINK, new))
        return ids

    def save_pages(self, pages: Sequence[tuple[int, list[int], Page]]) -> None:
        """Store each page's link ids, anchors and cues."""
        rows = [
            (
                row_id,
                json.dumps(links, separators=(",", ":")),
                None if page.anchors is None else "\n".join(["", *page.anchors, ""]),
                json.dumps(page.cues) if page.cues else "[]",
            )
            for row_id, links, page in pages
        ]
        self._db.run(
            "INSERT INTO pages (row_id, links, anchors, cues) SELECT * FROM batch",
            batch=Batch("row_id int, links text, anchors text, cues text", rows),
        )
        if added := sum(len(links) for _, links, _ in pages):
            self._db.run("UPDATE crawl SET links = links + ?", added)

    def save_bodies(self, bodies: Sequence[tuple[int, str, bytes]]) -> None:
        self._db.run(
            "INSERT INTO bodies SELECT * FROM batch",
            batch=Batch("row_id int, headers text, body bytes", bodies),
        )

    def forget_answers(self, ids: Sequence[int]) -> None:
        """Clear what fetching these rows gave, before they are fetched again."""
        self._uncount_pages(ids)
        self.save_answers([Answer(each) for each in ids])
        for table in ("pages", "bodies"):
            sql = f"DELETE FROM {table} WHERE row_id IN (SELECT id FROM batch)"
            self._db.run(sql, batch=id_batch(ids))

    def _uncount_pages(self, ids: Sequence[int]) -> None:
        """Take these rows' pages out of all that only ever adds pages up."""
        source = "batch CROSS JOIN pages p WHERE p.row_id = batch.id"
        if pages := self._db.fetch("p.links", source, batch=id_batch(ids)):
            links = sum(each.count(",") + (each != "[]") for (each,) in pages)
            self._db.run("UPDATE crawl SET links = links - ?", links)
            schema.drop_indexes(self._db)

    def farther_targets(self, sources: Collection[Node]) -> list[Row]:
        """(source, target, non_clicks) for their links that are a better way than the known one."""
        non_clicks = f"CASE WHEN l.kind IN ({CLICKED_KINDS}) THEN batch.non_clicks ELSE 1 END"
        rows = [
            (node.id, node.depth, node.non_clicks) for node in sources if node.depth is not None
        ]
        return self._db.fetch(
            f"batch.id, t.id, {non_clicks}",
            "batch CROSS JOIN pages p CROSS JOIN {ids_in:p.links} e"
            " CROSS JOIN link_rows l CROSS JOIN url_rows t"
            " WHERE p.row_id = batch.id AND l.id = e.value AND t.id = l.target"
            f" AND (t.depth IS NULL OR ({non_clicks}, batch.depth + 1) < (t.non_clicks, t.depth))",
            batch=Batch("id int, depth int, non_clicks int", rows),
        )

    def endless_redirects(self, ids: Collection[int]) -> list[int]:
        """Linked rows whose redirects pass through any of `ids`, and go round or on too long."""
        rows = self._db.fetch(
            "id",
            """(WITH RECURSIVE
                behind (id, steps) AS (
                    SELECT id, 0 FROM batch
                    UNION
                    SELECT r.id, steps + 1 FROM behind JOIN url_rows r ON r.redirect_to = behind.id
                    WHERE steps < ?),
                ahead (id, hop, steps) AS (
                    SELECT r.id, r.redirect_to, 1 FROM behind JOIN url_rows r ON r.id = behind.id
                    WHERE r.hops = 0 AND r.result = 'redirect'
                    UNION
                    SELECT ahead.id, r.redirect_to, steps + 1
                    FROM ahead JOIN url_rows r ON r.id = ahead.hop
                    WHERE r.redirect_to IS NOT NULL AND steps <= ?)
            SELECT id FROM ahead WHERE steps > ?) AS endless""",
            *[limits.REDIRECTS] * 3,
            batch=id_batch(list(ids)),
        )
        return [each for (each,) in rows]

    def status_of(self, row_id: int) -> int | None:
        status: int | None = self._db.value("SELECT status FROM url_rows WHERE id = ?", row_id)
        return status

    def reference_pages(self, row_id: int, urls: Sequence[str]) -> list[ReferencePage]:
        """Of these URLs those that gave a page, with the row's nearest such neighbour second.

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

    def with_requests(self, ids: Collection[int]) -> set[int]:
        source = "batch CROSS JOIN url_rows r WHERE r.id = batch.id AND r.request IS NOT NULL"
        return {each for (each,) in self._db.fetch("r.id", source, batch=id_batch(list(ids)))}

    def attach_requests(self, requests: dict[int, str]) -> None:
        columns = "id int, request text"
        self._db.run(_update_from_batch(columns), batch=Batch(columns, list(requests.items())))

    def save_listed(self, ids: Sequence[int], start: int) -> None:
        rows = list(enumerate(ids, start=start))
        self._db.run("INSERT INTO listed SELECT * FROM batch", batch=Batch("n int, id int", rows))

    def save_items(self, items: Sequence[str]) -> None:
        batch = Batch("item text", [(item,) for item in items])
        self._db.run("INSERT INTO items (item) SELECT * FROM batch", batch=batch)
