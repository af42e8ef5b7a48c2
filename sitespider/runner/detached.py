"""Crawls as processes of their own: the dashboard's, and the further ones of `--workers`."""

import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, field
from typing import Any

from sitespider.errors import CrawlError, UsageError
from sitespider.store.crawl import Crawl
from sitespider.store.locations import connect

# With -P, a file in the working folder cannot stand in for a module.
_COMMAND = (sys.executable, "-P", "-m", "sitespider", "internal")
# A login that is meant for one site must not go to each one that somebody types.
_NOT_INHERITED = ("SITESPIDER_AUTH", "SITESPIDER_TOKEN")
_MAX_OUTPUT = 4096


@dataclass(frozen=True)
class RunSpec:
    """What a new process is to run. A worker prints little, and stops when its input closes."""

    arguments: dict[str, Any]
    settings: dict[str, Any] = field(default_factory=dict)
    is_worker: bool = False

    def start(self, **streams: Any) -> subprocess.Popen[bytes]:
        process = subprocess.Popen(
            _COMMAND,
            stdin=subprocess.PIPE,
            env={name: value for name, value in os.environ.items() if name not in _NOT_INHERITED},
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            **streams,
        )
        assert process.stdin
        # Anyone on the machine can read a command line, so secrets go through the pipe.
        with suppress(BrokenPipeError):
            process.stdin.write(json.dumps(asdict(self)).encode() + b"\n")
            process.stdin.flush()
        return process

    @classmethod
    def from_stdin(cls) -> RunSpec:
        try:
            return cls(**json.loads(sys.stdin.buffer.readline()))
        except ValueError, TypeError:
            raise UsageError("This command is sitespider's own: use 'sitespider crawl'.") from None


def close_input(process: subprocess.Popen[bytes]) -> None:
    assert process.stdin
    with suppress(BrokenPipeError):
        process.stdin.close()


class DetachedRun:
    """A run that outlives this process: of `crawl` or, without a start_url, of `resume`."""

    def __init__(self, location: str, options: Mapping[str, Any]) -> None:
        self.failure: CrawlError | None = None
        self._location = location
        # A pipe would break when we end, and take the crawl with it.
        self._messages = tempfile.TemporaryFile()  # noqa: SIM115
        spec = RunSpec({**options, "db": location})
        self._process = spec.start(stdout=subprocess.DEVNULL, stderr=self._messages)
        close_input(self._process)
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    @property
    def is_running(self) -> bool:
        return self._watcher.is_alive()

    def _watch(self) -> None:
        status = self._process.wait()
        with self._messages as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _MAX_OUTPUT))
            lines = file.read().decode(errors="replace").strip().splitlines()
        explained = {kind.exit_status: kind for kind in (CrawlError, UsageError)}
        if status in explained and lines:
            self.failure = explained[status](lines[-1])
        elif status:
            self.failure = CrawlError(f"The crawl's process ended early, with status {status}.")
        if status:
            self._remove_if_empty()

    def _remove_if_empty(self) -> None:
        with suppress(CrawlError), closing(connect(self._location)) as db:
            db.destroy_if_empty()


def pause(crawl: Crawl) -> None:
    """Ask every worker, on whatever machine, to finish its requests in flight and stop."""
    crawl.db.prepare_for_writing()
    with crawl.db.transaction():
        crawl.update(pause_asked=True)
