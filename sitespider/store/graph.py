"""Reading and writing rows and links, many at a time."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from zlib import crc32

from sitespider import limits
from sitespider.items import PAGE_KINDS, Reason, Result
from sitespider.policy.patterns import Pattern
from sitespider.store.columns import columns_of
from sitespider.store.crawl import Counts
from sitespider.store.database import Batch, Database, Row, column_names, id_batch


@dataclass(slots=True, eq=False)
class Node:
    """The part of a row that decides whether and when it is fetched."""

    id: int
    url: str
    internal: int
    result: Result
    reason: Reason | None
    role: int  # See `policy.admission.Role`.
    # Steps on the best path from the start, and how many of them are not clicks.
    depth: int | None = None
    non_clicks: int = 0
    # The id of the row before it on that path.
    found_on: int | None = None
    # Redirects since a URL that is linked.
    hops: int = 0
    # A suspect's `Pattern`, and whether the row waits for that pattern's next round.
    pattern: str | None = None
    signs: int = 0
    deferred: int = 0
    in_sitemap: int = 0
    # Whether its redirects have looped once already.
    looped: int = 0
    redirect_to: int | None = None
    # Why a link to it seems to act on the site.
    action: str | None = None
    note: str | None = None

    @property
    def suspect_in(self) -> Pattern | None:
        return None if self.pattern is None else Pattern(self.signs, self.pattern)


_NODE = columns_of(Node)
_node_values = attrgetter(*column_names(_NODE))

# A link's target id, kind, fragment, text and rel.
LinkKey = tuple[int, str, str, str, str]
_LINK = "id int, checksum int, target int, kind text, fragment text, text text, rel text"


def update_from_batch(columns: str) -> str:
    """Make the statement that sets these columns of `url_rows` from a batch, by id."""
    changes = ", ".join(f"{n} = batch.{n}" for n in column_names(columns) if n not in ("id", "url"))
    return f"UPDATE url_rows SET {changes} FROM batch WHERE url_rows.id = batch.id"


CLICKED_KINDS = ", ".join(f"'{kind}'" for kind in sorted(PAGE_KINDS))
_NODE_COLUMNS = ", ".join(f"r.{name}" for name in column_names(_NODE))
_INSERT_NODES = f"INSERT INTO url_rows ({', '.join(column_names(_NODE))}) SELECT * FROM batch"
_INSERT_LINKS = f"INSERT INTO link_rows ({', '.join(column_names(_LINK))}) SELECT * FROM batch"
_UPDATE_NODES = update_from_batch(_NODE)
# About how long an id is in a page's array.
_CHARACTERS_PER_LINK = 6


class GraphStore:
    """The SQL for `url_rows` and `link_rows`. `writer.LinkGraph` decides what changes."""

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
        self._db.run("DELETE FROM url_rows WHERE id IN (SELECT id FROM batch)", batch=id_batch(ids))

    def add_to_counts(self, changes: Counts) -> None:
        rows = [(int(inside), result, why, n) for (inside, result, why), n in changes.items() if n]
        self._db.run(
            "INSERT INTO counts SELECT * FROM batch WHERE true"
            " ON CONFLICT (internal, result, reason)"
            " DO UPDATE SET count = counts.count + excluded.count",
            batch=Batch("internal int, result text, reason text, count int", rows),
        )

    def link_ids(self, keys: Sequence[LinkKey], last_old_target: int) -> list[int]:
        """Give each link's id, storing the new ones. A link to a row after that id is new."""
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

    def in_groups(self, ids: Collection[int], links: int) -> Iterator[list[int]]:
        """Group rows so that each group's pages have about this many links, or are one page."""
        source = "batch LEFT JOIN pages p ON p.row_id = batch.id"
        sizes = self._db.fetch("batch.id, length(p.links)", source, batch=id_batch(sorted(ids)))
        group, room = [], links
        for row_id, size in sizes:
            group.append(row_id)
            if (room := room - 1 - (size or 0) // _CHARACTERS_PER_LINK) <= 0:
                yield group
                group, room = [], links
        if group:
            yield group

    def farther_targets(self, sources: Collection[Node]) -> list[Row]:
        """Find their links that give a better path, as (source, target, depth, non_clicks)."""
        non_clicks = f"batch.non_clicks + CASE WHEN l.kind IN ({CLICKED_KINDS}) THEN 0 ELSE 1 END"
        rows = [(n.id, n.depth, n.non_clicks) for n in sources if n.depth is not None]
        return self._db.fetch(
            f"batch.id, t.id, batch.depth + 1, {non_clicks}",
            "batch CROSS JOIN pages p CROSS JOIN {ids_in:p.links} e"
            " CROSS JOIN link_rows l CROSS JOIN url_rows t"
            " WHERE p.row_id = batch.id AND l.id = e.value AND t.id = l.target"
            f" AND (t.depth IS NULL OR ({non_clicks}, batch.depth + 1) < (t.non_clicks, t.depth))",
            batch=Batch("id int, depth int, non_clicks int", rows),
        )

    def endless_redirects(self, ids: Collection[int]) -> list[int]:
        """Find linked rows whose redirects pass through `ids`, and loop or go on too long."""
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

    def with_requests(self, ids: Collection[int]) -> set[int]:
        """Find the rows that have a subclass's request attached."""
        source = "batch CROSS JOIN url_rows r WHERE r.id = batch.id AND r.request IS NOT NULL"
        return {each for (each,) in self._db.fetch("r.id", source, batch=id_batch(list(ids)))}

    def attach_requests(self, requests: dict[int, str]) -> None:
        columns = "id int, request text"
        self._db.run(update_from_batch(columns), batch=Batch(columns, list(requests.items())))

    def save_listed(self, ids: Sequence[int], start: int) -> None:
        rows = list(enumerate(ids, start=start))
        self._db.run("INSERT INTO listed SELECT * FROM batch", batch=Batch("n int, id int", rows))
