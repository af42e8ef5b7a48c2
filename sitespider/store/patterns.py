"""The budgets of URL patterns, and the suspects that wait for a round."""

from collections.abc import Collection, Sequence

from sitespider.policy.patterns import Pattern
from sitespider.policy.traps import PatternBudget
from sitespider.store.database import Batch, Database, id_batch

_BUDGET = "signs int, name text, spent int, strikes int, fresh int, fresh_before int, cut int"


class PatternStore:
    """The SQL for `url_patterns` and `deferred_rows`."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def budgets(self, patterns: Collection[Pattern]) -> dict[Pattern, PatternBudget]:
        """Read the patterns' budgets, with a new one for each pattern that has none."""
        budgets = {pattern: PatternBudget(pattern) for pattern in patterns}
        for signs, name, spent, strikes, fresh, fresh_before, cut in self._db.fetch(
            "p.signs, p.name, p.spent, p.strikes, p.fresh, p.fresh_before, p.cut",
            "batch CROSS JOIN url_patterns p WHERE p.signs = batch.signs AND p.name = batch.name",
            batch=Batch("signs int, name text", list(budgets)),
        ):
            pattern = Pattern(signs, name)
            budgets[pattern] = PatternBudget(
                pattern, spent, strikes, fresh, fresh_before, bool(cut)
            )
        return budgets

    def save(self, budgets: Collection[PatternBudget]) -> None:
        rows = [
            (*b.pattern, b.spent, b.strikes, b.fresh, b.fresh_before, int(b.cut)) for b in budgets
        ]
        self._db.run(
            "INSERT INTO url_patterns SELECT * FROM batch WHERE true ON CONFLICT (signs, name)"
            " DO UPDATE SET spent = excluded.spent, strikes = excluded.strikes,"
            " fresh = excluded.fresh, fresh_before = excluded.fresh_before, cut = excluded.cut",
            batch=Batch(_BUDGET, rows),
        )

    def cut(self) -> set[Pattern]:
        return {
            Pattern(*row) for row in self._db.fetch("signs, name", "url_patterns WHERE cut = 1")
        }

    def spent_in_all(self) -> int:
        """Sum the spending of uncut patterns that are growing with no other sign."""
        which = "signs = 0 AND strikes > 0 AND fresh = 0 AND cut = 0"
        return int(self._db.value(f"SELECT sum(spent) FROM url_patterns WHERE {which}") or 0)

    def defer(self, rows: Sequence[tuple[int, str, int, str, int]]) -> None:
        """Add or re-rank rows: (id, origin, signs, pattern, rank)."""
        self._db.run(
            "INSERT INTO deferred_rows SELECT * FROM batch WHERE true ON CONFLICT (id) DO UPDATE"
            " SET signs = excluded.signs, pattern = excluded.pattern, rank = excluded.rank",
            batch=Batch("id int, origin text, signs int, pattern text, rank int", rows),
        )

    def undefer(self, ids: Sequence[int]) -> None:
        sql = "DELETE FROM deferred_rows WHERE id IN (SELECT id FROM batch)"
        self._db.run(sql, batch=id_batch(ids))

    def idle_origins(self) -> list[str]:
        """Find the hosts that have deferred rows and no task."""
        first = "SELECT min(origin) FROM deferred_rows"
        is_busy = (
            "EXISTS (SELECT 1 FROM tasks t WHERE t.origin = waiting.origin"
            " AND t.worker IS NULL AND t.counted IN (0, 1))"
            " OR EXISTS (SELECT 1 FROM tasks t WHERE t.origin = waiting.origin"
            " AND t.worker IS NOT NULL)"
        )
        rows = self._db.fetch(
            "origin",
            f"""(WITH RECURSIVE waiting (origin) AS (
                    {first}
                    UNION ALL
                    SELECT ({first} WHERE origin > waiting.origin) FROM waiting
                    WHERE origin IS NOT NULL)
                SELECT origin FROM waiting WHERE origin IS NOT NULL AND NOT ({is_busy})) AS idle""",
        )
        return [origin for (origin,) in rows]

    def least_suspect(self, origin: str) -> list[Pattern]:
        """Find, of a host's patterns that have deferred rows, those with the fewest signs."""
        signs = self._db.value("SELECT min(signs) FROM deferred_rows WHERE origin = ?", origin)
        first = "SELECT min(pattern) FROM deferred_rows WHERE origin = ? AND signs = ?"
        rows = self._db.fetch(
            "name",
            f"""(WITH RECURSIVE names (name) AS (
                    {first}
                    UNION ALL
                    SELECT ({first} AND pattern > names.name) FROM names WHERE name IS NOT NULL)
                SELECT name FROM names WHERE name IS NOT NULL) AS names""",
            *(origin, signs) * 2,
        )
        return [Pattern(signs, name) for (name,) in rows]

    def next_deferred(self, origin: str, pattern: Pattern, limit: int) -> list[int]:
        rows = self._db.fetch(
            "id",
            "(SELECT id FROM deferred_rows WHERE origin = ? AND signs = ? AND pattern = ?"
            " ORDER BY rank LIMIT ?) AS next",
            *(origin, *pattern, limit),
        )
        return [row_id for (row_id,) in rows]

    def cut_counts(self) -> dict[str, int]:
        """Count how many URLs of each pattern were skipped, the most first."""
        return dict(
            self._db.rows(  # type: ignore[arg-type]
                "SELECT r.pattern, count(*) FROM url_patterns p CROSS JOIN url_rows r"
                " WHERE p.cut = 1 AND r.pattern = p.name AND r.signs = p.signs"
                " AND r.reason = 'trap' GROUP BY 1 ORDER BY 2 DESC, 1"
            )
        )
