"""The SQL for choosing stored rows to fetch again, and for replacing rows."""

from collections.abc import Sequence

from sitespider.policy.verdicts import PERMANENT_REDIRECTS
from sitespider.store.database import Batch, Database, id_batch
from sitespider.store.previous import keeps_body

_ROW_REFERENCES = (("link_rows", "target"), ("url_rows", "redirect_to"), ("url_rows", "found_on"))


def lacking_bodies(db: Database, ids: Sequence[int], bodies: str) -> set[int]:
    """Find the rows with no stored body, though this value of `bodies` would keep one."""
    rows = db.fetch(
        "r.id, r.content_type",
        "batch CROSS JOIN url_rows r WHERE r.id = batch.id AND r.internal = 1 AND r.result = 'ok'"
        " AND NOT EXISTS (SELECT 1 FROM bodies WHERE row_id = r.id)",
        batch=id_batch(ids),
    )
    return {row_id for row_id, content_type in rows if keeps_body(bodies, content_type)}


def failing_redirects(db: Database) -> set[int]:
    """Find the rows whose redirects end in a failure, or never end."""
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


def temporary_redirects_to(db: Database, target: int) -> list[int]:
    rows = db.fetch("id, status", "url_rows WHERE redirect_to = ?", target)
    return [row_id for row_id, status in rows if status not in PERMANENT_REDIRECTS]


def replace_references(db: Database, moves: Sequence[tuple[int, int | None]]) -> None:
    """For each (old id, new id), make every reference to the old row refer to the new."""
    for table, column in _ROW_REFERENCES:
        db.run(
            f"UPDATE {table} SET {column} = batch.new_id FROM batch WHERE {column} = batch.old_id",
            batch=Batch("old_id int, new_id int", moves),
        )
