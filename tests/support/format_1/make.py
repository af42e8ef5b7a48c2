"""Make `crawls.tar.xz` by running the release, on SQLite and on PostgreSQL.

git worktree add ../release 3bb5bcc
python -m tests.support.format_1.make ../release
"""

import io
import json
import re
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

import psutil
import psycopg

from tests.support.format_1 import ARCHIVE, NAME
from tests.support.format_1.cases import CASES
from tests.support.format_1.sites import HOME, Proxy, set_up
from tests.support.postgres import FOLDERS, Postgres
from tests.support.programs import require
from tests.support.server import ScriptedResponse
from tests.support.shell import Shell, spider_arguments, wait_for
from tests.support.timing import LONG_TIMEOUT, is_running

_TEN_YEARS = 10 * 365 * 86400
_NO_ANSWER = ScriptedResponse(wait=LONG_TIMEOUT)
_PRINT_BODIES = """
import json, sys
from sitespider.store.catalog import Catalog
crawl = Catalog().open(sys.argv[1])
rows = list(crawl.db.rows("SELECT url, id FROM url_rows JOIN bodies ON row_id = id"))
print(json.dumps({url: crawl.body(row_id)[1].decode("latin-1") for url, row_id in rows}))
"""


class StoredCrawl:
    """One case's database. It is read by its driver, since today's code would migrate it."""

    def __init__(self, shell, server):
        self.shell, self.server = shell, server
        self.location = f"{server}#{NAME}" if server else f"{NAME}.db"

    def sql(self, statement):
        if self.server:
            opened = psycopg.connect(self.server, autocommit=True, options=f"-c search_path={NAME}")
        else:
            opened = sqlite3.connect(self.shell.folder / self.location, isolation_level=None)
        with closing(opened) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def count(self, source):
        return self.sql(f"SELECT count(*) FROM {source}")[0][0]

    def start(self, command, **options):
        options["db"] = self.location
        if command[0] == "scrapy":
            return self.shell.start(*command, *spider_arguments(**options))
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        return self.shell.start(*command, *flags)

    def dump(self):
        if not self.server:
            self.sql("VACUUM")
            return (self.shell.folder / self.location).read_bytes()
        command = [require("pg_dump", *FOLDERS), "--inserts", "--no-owner", self.server]
        script = subprocess.check_output(command, text=True)
        # Commands for psql, and settings that another version of the server may lack.
        return re.sub(r"(?m)^(\\(un)?restrict |SET |--).*\n", "", script).encode()


def kill(process):
    processes = [psutil.Process(process.pid), *psutil.Process(process.pid).children()]
    for each in reversed(processes):
        each.suspend()
    for each in processes:
        each.kill()
    wait_for(lambda: not any(map(is_running, processes)))


def kill_with_claims(crawl, case, proxy):
    """Leaves claimed pages, a claimed sitemap, the worker and its leases."""
    held = [HOME + path for path in ("pages.xml", "shop", "news", "calendar?month=5")]
    proxy.routes |= dict.fromkeys(held, _NO_ANSWER)
    process = crawl.start(case.command)
    wait_for(lambda: all(proxy.hits[url] for url in held))
    kill(process)
    for source in ("workers", "leases", "tasks WHERE id > 0 AND worker > 0", "tasks WHERE id < 0"):
        assert crawl.count(source), source


def kill_with_queued_requests(crawl, case, proxy):
    """Leaves all that the subclass asked for on `/shop`, and the page `/later`, unanswered."""
    shop = proxy.routes[HOME + "shop"]
    held = ("stock", "sold-out", "api", "product/1", "product/2", "later")
    proxy.routes |= {HOME + path: _NO_ANSWER for path in held}
    proxy.routes[HOME + "shop"] = lambda asked: shop if asked.attempt == 1 else _NO_ANSWER
    process = crawl.start(case.command, max_pages="none")
    wait_for(lambda: proxy.hits[HOME + "api"] and proxy.hits[HOME + "shop"] == 2)
    kill(process)
    assert crawl.count("url_rows WHERE result = 'pending' AND request IS NOT NULL") == 4
    assert crawl.count("errands WHERE request IS NOT NULL") == 2
    assert (crawl.count("items"), crawl.count("crawl WHERE spider_state LIKE '%opened%'")) == (2, 1)


def run_release(name, crawl, proxy):
    case = CASES[name]
    if name == "killed":
        kill_with_claims(crawl, case, proxy)
        return
    limit = {"max_pages": case.max_pages} if case.max_pages else {}
    crawl.start(case.command, **limit).finish(3 if name == "folder" else 0)
    assert bool(crawl.count("urls WHERE result = 'pending'")) == bool(limit)
    if name == "subclass":
        kill_with_queued_requests(crawl, case, proxy)
    if name == "trap":
        assert crawl.count("families WHERE cut = 1")


def make_portable(crawl):
    """Remove this machine's name and paths, and put the crawl in the past of any clock."""
    times = {
        "crawl": ("started_at", "updated_at"),
        "workers": ("started_at", "seen_at"),
        "hosts": ("ready_at", "robots_at"),
    }
    for table, columns in times.items():
        for column in columns:
            crawl.sql(f"UPDATE {table} SET {column} = {column} - {_TEN_YEARS} WHERE {column} > 0")
    crawl.sql("UPDATE workers SET machine = 'elsewhere'")
    crawl.sql(f"UPDATE crawl SET options = replace(options, '{crawl.shell.folder}/', '')")


def read_back(crawl, questions):
    """The rows of each view, each URL's body, and the answer to each question."""
    shell, db = crawl.shell, crawl.location
    return {
        "views": {view: crawl.sql(f"SELECT * FROM {view}") for view in ("urls", "links")},
        "bodies": json.loads(shell.start("python", "-c", _PRINT_BODIES, db).finish().out),
        "answers": {each: shell.listing(*each.split(), "--all", "--db", db) for each in questions},
    }


def make(name, checkout, server):
    """The archive's two files for one case on one store."""
    case, proxy = CASES[name], Proxy()
    with tempfile.TemporaryDirectory() as folder, closing(Shell(Path(folder).resolve())) as shell:
        shell.env["PYTHONPATH"] = str(checkout)
        set_up(shell, proxy)
        crawl = StoredCrawl(shell, server)
        run_release(name, crawl, proxy)
        assert crawl.sql("SELECT version FROM sitespider_format") == [(1,)]
        make_portable(crawl)
        unindexed = crawl.dump()
        read = json.dumps(read_back(crawl, case.questions)).encode()
        dump = crawl.dump() if case.is_indexed else unindexed
    proxy.stop()
    suffixes = ("sql", "postgres.json") if server else ("db", "sqlite.json")
    return {f"{name}.{suffixes[0]}": dump, f"{name}.{suffixes[1]}": read}


def main(checkout):
    files, postgres = {}, Postgres(require("initdb", *FOLDERS))
    try:
        for name in CASES:
            for server in (None, postgres.new_database()):
                files |= make(name, checkout, server)
    finally:
        postgres.remove()
    with tarfile.open(ARCHIVE, "w:xz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
