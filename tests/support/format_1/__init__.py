"""Crawls that release 0.1.0 (commit 3bb5bcc) stored, in format 1.

`make.py` writes `crawls.tar.xz`, which has for each of `cases.CASES`:

    NAME.db             the SQLite file
    NAME.sql            a dump of the same crawl made on PostgreSQL
    NAME.sqlite.json    what the release read from each: see `make.read_back`
    NAME.postgres.json
"""

import json
import tarfile
from functools import cache
from pathlib import Path

import psycopg

ARCHIVE = Path(__file__).with_name("crawls.tar.xz")
# A restored crawl's name, as `--db` and `--since` take it.
NAME = "old"


@cache
def _files():
    with tarfile.open(ARCHIVE) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive}


def restore(case, shell):
    """Put the crawl in the shell's store, and return what the release read from it."""
    if "://" in shell.store:
        with psycopg.connect(shell.store) as connection:
            connection.execute(_files()[f"{case}.sql"])
        return json.loads(_files()[f"{case}.postgres.json"])
    shell.write(Path(shell.store, f"{NAME}.db"), _files()[f"{case}.db"])
    return json.loads(_files()[f"{case}.sqlite.json"])
