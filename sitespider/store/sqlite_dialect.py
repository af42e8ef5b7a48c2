"""SQLite's definitions of the SQL macros, which `database` documents."""

from collections.abc import Sequence

from sitespider.store.database import SearchTerm

_FULL_TEXT = "CREATE VIRTUAL TABLE {0} USING fts5(content='', tokenize='ascii',"
# With its defaults, FTS5 spends half of its time merging small segments.
_FEWER_MERGES = (
    "INSERT INTO {0} ({0}, rank)"
    " VALUES ('hashsize', 16000000), ('automerge', 16), ('crisismerge', 32)"
)

MACROS = {
    "id": "INTEGER PRIMARY KEY",
    "serial": "INTEGER PRIMARY KEY AUTOINCREMENT",
    "bytes": "BLOB",
    "index_of_long_text": "UNIQUE INDEX {0}_{1} ON {0} ({1})",
    "ids_in": "json_each({0})",
    "contains": "{0} LIKE ? ESCAPE '\\'",
    "ends_with": "{0} LIKE '%{1}'",
    # A full-text index over each page's link ids finds the pages that hold one.
    "create_link_sets": f"{_FULL_TEXT} links, detail=none, columnsize=0)",
    "set_up_link_sets": _FEWER_MERGES,
    "link_set": "{0}",
    "has_link": "{0}.{1} MATCH CAST({2} AS TEXT)",
    "create_words": f"{_FULL_TEXT} title, body)",
    "set_up_words": _FEWER_MERGES,
    # One row at a time, since FTS5 flushes a segment before each statement that adds several.
    "add_words": "INSERT INTO {0} (rowid, title, body) VALUES (?, ?, ?)",
    "has_words": "{0} MATCH ?",
    "ranked": "SELECT rowid, bm25({0}, 8, 1) AS rank FROM {0} WHERE {0} MATCH ? ORDER BY 2, 1",
}


def word_query(terms: Sequence[SearchTerm]) -> str:
    """Return the terms in FTS5's query syntax."""

    def phrase(term: SearchTerm) -> str:
        quoted = f'"{" ".join(term.words)}"'
        return f"{quoted}*" if term.is_prefix else quoted

    wanted = " AND ".join(phrase(term) for term in terms if not term.is_excluded)
    excluded = [phrase(term) for term in terms if term.is_excluded]
    return " NOT ".join([f"({wanted})", *excluded])
