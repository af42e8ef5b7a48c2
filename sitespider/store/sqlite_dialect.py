"""How SQLite spells what PostgreSQL spells otherwise."""

from collections.abc import Sequence

from sitespider.store.database import Term

_FULL_TEXT = "CREATE VIRTUAL TABLE {0} USING fts5(content='', tokenize='ascii',"
# As it comes, FTS5 spends half of its time merging the small pieces that it has written.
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
    # One row at a time, since FTS5 writes out a piece before each statement that adds several.
    "add_words": "INSERT INTO {0} (rowid, title, body) VALUES (?, ?, ?)",
    "has_words": "{0} MATCH ?",
    "ranked": "SELECT rowid, bm25({0}, 8, 1) AS rank FROM {0} WHERE {0} MATCH ? ORDER BY 2, 1",
}


def word_query(terms: Sequence[Term]) -> str:
    phrases = [(f'"{" ".join(t.words)}"{"*" * t.is_prefix}', t.is_excluded) for t in terms]
    wanted = " AND ".join(phrase for phrase, is_excluded in phrases if not is_excluded)
    return " NOT ".join([f"({wanted})", *(phrase for phrase, is_out in phrases if is_out)])
