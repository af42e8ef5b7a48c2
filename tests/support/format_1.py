"""Crawls that release 0.1.0 stored of the site below, with `--header 'Cookie: s=1'`.

`format_1.json` has the rows of each table and view. "stopped" had `--max-pages 1`, and "finished"
had `--exclude /do/`.
"""

import json
from contextlib import closing
from pathlib import Path
from unittest import mock

from sitespider.store import schema
from sitespider.store.catalog import Catalog
from sitespider.store.locations import connect
from tests.support.server import Answer, moved, page, words

ACTIONS = {"/do/1", "/do/2", "/do/3/delete"}
_HOME = page("/a", "/old", "/gone", "/do/3/delete", title="Home") + (
    '<a href="/do/1" data-method="post">One</a><a href="/do/2">Remove it</a>'
    '<a href="/bye">Log out</a><form action="/search"></form><img src="/i.png">'
)
_VIEWS = ("urls", "links")


def routes():
    def unchanging(body):
        return lambda asked: Answer(
            body, 304 if "if-none-match" in asked.headers else 200, headers={"ETag": '"1"'}
        )

    return {"/": unchanging(_HOME), "/a": unchanging(page(text=words(1))), "/old": moved("/a", 301)}


def restore(name, shell, origin):
    """Store it as it was, and give the rows that its views had."""
    text = Path(__file__).with_suffix(".json").read_text().replace("ORIGIN", origin)
    tables = json.loads(text, object_hook=lambda o: bytes.fromhex(o["hex"]) if "hex" in o else o)
    first = schema.migrations()[:1]
    with closing(connect(Catalog(shell.store).new_location("old"))) as db, db.transaction():
        with mock.patch.object(schema, "migrations", lambda: first):
            schema.migrate(db)
        for table, rows in tables[name].items():
            for row in () if table in _VIEWS else rows:
                db.run(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", *row)
        # PostgreSQL does not count the numbers that were given to it.
        for table, column in (("pages", "position"), ("errands", "id")) * ("://" in db.location):
            db.run(f"ALTER TABLE {table} ALTER {column} RESTART WITH 100")
    return {view: sorted(map(tuple, tables[name][view]), key=repr) for view in _VIEWS}
