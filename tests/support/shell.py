"""Running the real commands, in a folder of the test's own."""

import atexit
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

from sitespider.store.catalog import Catalog
from tests.support.forkserver import ForkServer

BIN = Path(sys.executable).parent
ROOT = Path(__file__).parents[2]
WAIT_TIMEOUT = 90


def wait_for(condition, what="the condition"):
    deadline = time.monotonic() + WAIT_TIMEOUT
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.005)
    return result


def spider_arguments(**options):
    return [part for name, value in options.items() for part in ("-a", f"{name}={value}")]


@dataclass
class CommandResult:
    status: int
    raw: bytes
    err: str

    @property
    def out(self):
        return self.raw.decode(errors="replace")

    @property
    def entries(self):
        return [json.loads(line) for line in self.raw.splitlines()]


class RunningCommand:
    """A started command, with the attributes of its `Popen` or `ForkedProcess`."""

    def __init__(self, command, fork_server=None, **options):
        self._files = tempfile.TemporaryFile(), tempfile.TemporaryFile()  # noqa: SIM115
        options |= {"stdout": self._files[0], "stderr": self._files[1]}
        forked = fork_server and fork_server.start(command, **options)
        self._process = forked or subprocess.Popen(command, **options)

    def __getattr__(self, name):
        return getattr(self._process, name)

    def finish(self, status=0):
        """Wait for the command, and check that it exited with `status` and printed no traceback.

        None accepts any status, and "traceback" accepts a traceback too.
        """
        self.wait(WAIT_TIMEOUT)
        for file in self._files:
            file.seek(0)
        out, err = self._files
        done = CommandResult(self.returncode, out.read(), err.read().decode(errors="replace"))
        assert "Traceback" not in done.err or status == "traceback", done.err
        assert status in (None, "traceback", done.status), f"{done.status}: {done.out}{done.err}"
        return done


class Rows(dict):
    """A crawl's rows by URL. A path stands for that URL on the site that was crawled."""

    def __init__(self, rows, origin):
        super().__init__((row["url"], row) for row in rows)
        assert len(self) == len(rows), "a URL has two rows"
        self.origin = origin

    def _whole(self, key):
        return self.origin + key if key.startswith("/") else key

    def __getitem__(self, key):
        return super().__getitem__(self._whole(key))

    def __contains__(self, key):
        return super().__contains__(self._whole(key))

    def outcome(self, key):
        return self[key]["status"], self[key]["result"], self[key]["reason"]

    def paths(self, result="ok"):
        return {
            url.removeprefix(self.origin) for url, row in self.items() if row["result"] == result
        }


def _base_environment():
    env = {k: v for k, v in os.environ.items() if not k.upper().endswith("_PROXY")}
    env = {k: v for k, v in env.items() if not k.startswith("SITESPIDER_")}
    env.pop("PYTHONDONTWRITEBYTECODE", None)  # Or every command would compile us anew.
    return env


@cache
def _fork_server():
    server = ForkServer(_base_environment())
    atexit.register(server.close)
    return server


class Shell:
    """Runs commands in `folder`. `store` is where crawls go: a folder, or a PostgreSQL database."""

    # Whether `sitespider` and `scrapy` may be started by the fork server.
    may_fork = True

    def __init__(self, folder, store=None):
        self.folder = folder
        self.store = store or str(folder / "crawls")
        self.env = _base_environment() | {"SCRAPY_SETTINGS_MODULE": "sitespider.settings"}
        self.env["PYTHONPATH"] = os.pathsep.join([str(ROOT), str(folder)])
        if store:
            self.env["SITESPIDER_DIR"] = store
        # A command that runs each of ours, such as one that enters a network namespace.
        self.prefix = []
        self._started = []

    def start(self, program, *arguments, **options):
        """`options` are those of `subprocess.Popen`."""
        command = [*self.prefix, BIN / program, *map(str, arguments)]
        is_plain = program in ("sitespider", "scrapy") and not (self.prefix or options)
        server = _fork_server() if is_plain and self.may_fork else None
        self._started.append(
            RunningCommand(command, server, cwd=self.folder, env=self.env, **options)
        )
        return self._started[-1]

    def sitespider(self, *arguments, status=0):
        return self.start("sitespider", *arguments).finish(status)

    def scrapy(self, *arguments, status=0):
        return self.start("scrapy", *arguments).finish(status)

    def spider(self, *arguments, status=0, **options):
        """`scrapy crawl site`, with a spider argument for each keyword."""
        return self.scrapy("crawl", "site", *spider_arguments(**options), *arguments, status=status)

    def crawl(self, site, *flags):
        """Crawl a `Site` or a URL, and give the rows."""
        self.sitespider("crawl", getattr(site, "url", site), *flags)
        return self.rows()

    def listing(self, *arguments, status=0):
        return self.sitespider(*arguments, "--format", "jsonl", status=status).entries

    def open(self, db=None):
        location = str(self.folder / db) if db and "://" not in str(db) else db
        return closing(Catalog(self.store).open(location))

    def rows(self, db=None):
        with self.open(db) as crawl:
            origin = "/".join(crawl.info().start_url.split("/")[:3])
            return Rows([asdict(row) for row in crawl.rows()], origin)

    def query(self, sql, db=None):
        with self.open(db) as crawl:
            return [tuple(row) for row in crawl.db.rows(sql)]

    def graph(self, db=None):
        """The sorted rows and links, with the fields on which two crawls of a site must agree."""
        rows = self.query(
            "SELECT url, status, result, reason, internal, depth, title FROM urls", db
        )
        return sorted(rows), sorted(self.query("SELECT * FROM links", db), key=repr)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def close(self):
        for process in self._started:
            process.kill()
            process.wait()
