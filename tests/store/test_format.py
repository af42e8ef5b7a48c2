"""Migrations, and files that people save."""

import json
from contextlib import closing

import pytest

from sitespider.errors import CrawlError, UsageError
from sitespider.job.open import open_job
from sitespider.parse.cookies import read_cookies
from sitespider.store import schema
from sitespider.store.catalog import Catalog
from sitespider.store.locations import without_password
from tests.support.server import tree


@pytest.mark.both_stores
def test_a_migration_is_applied_on_opening_whole_or_not_at_all(shell, monkeypatch):
    catalog = Catalog(shell.store)
    open_job({"start_url": "a.example"}, {}, None, catalog, lambda options: None).close()
    released = schema.migrations()

    monkeypatch.setattr(
        schema, "migrations", lambda: [*released, "CREATE TABLE new (a TEXT); oops;"]
    )
    with pytest.raises(CrawlError):
        catalog.open(None)
    monkeypatch.setattr(schema, "migrations", lambda: [*released, "CREATE TABLE new (a TEXT)"])
    with closing(catalog.open(None)) as crawl:
        assert schema.version_of(crawl.db) == len(released) + 1
        assert "new" in crawl.db.tables()
        assert [row.url for row in crawl.rows()] == ["https://a.example/"]


@pytest.mark.parametrize(
    "saved",
    [
        b"# Netscape HTTP Cookie File\n\n.a.example\tTRUE\t/\tFALSE\t0\tid\tx y\n",
        b"\xef\xbb\xbf#HttpOnly_.a.example\ttrue\t/\tfalse\t0.5\tid\tx y\r\n\r\n",
        " .a.example  TRUE  /  FALSE  0  id  x y".encode("utf-16"),
    ],
)
def test_cookies_however_saved(shell, saved):
    assert read_cookies(shell.write("jar", saved)) == [".a.example\tTRUE\t/\tFALSE\t0\tid\tx y"]


def test_a_file_that_is_not_cookies_is_refused_without_quoting_it(shell):
    with pytest.raises(UsageError, match=r"^Line 1 .* Netscape") as refusal:
        read_cookies(shell.write("jar", '[{"name": "id", "value": "s3cret"}]'))
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("location", "shown"),
    [
        ("postgresql://me:pw@host:5432/db#name", "postgresql://me@host:5432/db#name"),
        ("postgres://me:p@s/s#w@host/db", "postgres://me@host/db"),
        (
            "postgresql://host/db?password=pw&sslmode=require",
            "postgresql://host/db?sslmode=require",
        ),
        ("postgresql://host:1/db?user=me&password=p@w#name", "postgresql://host:1/db?user=me#name"),
    ],
)
def test_a_database_is_shown_without_its_password(location, shown):
    assert without_password(location) == shown


def test_a_stored_option_that_is_unknown_stops_only_resuming(shell, serve):
    shell.crawl(serve(tree(3)), "--max-pages", 1)
    with shell.open() as crawl:
        crawl.update(options=json.dumps(crawl.info().options.kept | {"colour": "red"}))
    assert len(shell.listing("list")) == len(shell.listing("status")) == 1
    assert "option colour" in shell.sitespider("resume", "--more", 5, status=3).err
    with shell.open() as crawl:
        assert crawl.info().unknown_options == ["colour"]
