"""What it takes to go back on rows that are stored."""

from collections.abc import Sequence

from sitespider.policy.verdicts import PERMANENT_REDIRECTS
from sitespider.store.database import Batch, Database, id_batch
from sitespider.store.previous import keeps_body

_NAMING_A_ROW = (("link_rows", "target"), ("url_rows", "redirect_to"), ("url_rows", "found_on"))


def lacking_bodies(db: Database, ids: Sequence[int], bodies: str) -> set[int]:
    """Those of the rows that have no stored body, though this value of `bodies` would keep it."""
    rows = db.fetch(
        "r.id, r.content_type",
        "batch CROSS JOIN url_rows r WHERE r.id = batch.id AND r.internal = 1 AND r.result = 'ok'"
        " AND NOT EXISTS (SELECT 1 FROM bodies WHERE row_id = r.id)",
        batch=id_batch(ids),
    )
    return {row_id for row_id, content_type in rows if keeps_body(bodies, content_type)}


def failing_redirects(db: Database) -> set[int]:
    """Those that end in a fault, or never end."""
    rows = db.fetch(
        "id",
        """(WITH RECURSIVE sound (id) AS (
                SELECT t.id FROM url_rows r JOIN url_rows t ON t.id = r.redirect_to
                WHERE t.redirect_to IS NULL AND t.result NOT IN ('broken', 'unverified')
                UNION
                SELECT r.id FROM sound JOIN url_rows r ON r.redirect_to = sound.id
                WHERE r.result = 'redirect')
            SELECT id FROM url_rows WHERE redirect_to IS NOT NULL
            EXCEPT SELECT id FROM sound) AS failing""",
    )
    return {row_id for (row_id,) in rows}


def sent_for_now_to(db: Database, target: int) -> list[int]:
    """The rows that redirect there, but not permanently."""
    rows = db.fetch("id, status", "url_rows WHERE redirect_to = ?", target)
    return [row_id for row_id, status in rows if status not in PERMANENT_REDIRECTS]


def divert(db: Database, moves: Sequence[tuple[int, int | None]]) -> None:
    """For each (row, heir), make all that names the row name its heir."""
    for table, column in _NAMING_A_ROW:
        db.run(
            f"UPDATE {table} SET {column} = batch.heir FROM batch WHERE {column} = batch.gone",
            batch=Batch("gone int, heir int", moves),
        )
