"""Starting the writer process, and calling it from the event loop.

Recording pages costs about as much as fetching and parsing them. A thread would have to share
Python's lock with the event loop, while a process has the second core to itself.
"""

import asyncio
import logging
import os
import subprocess
import sys
import threading
from contextlib import suppress
from io import FileIO
from queue import SimpleQueue
from typing import Any, cast

from sitespider import log
from sitespider.errors import CrawlError
from sitespider.ipc import pipe
from sitespider.ipc.messages import CommitBatch, CommitResult, WriterConfig
from sitespider.lifeline import open_lifeline
from sitespider.store.database import Database
from sitespider.store.graph import Node
from sitespider.store.queue import Claim
from sitespider.store.responses import ReferencePage

# Under Scrapyd the package is in an egg that only `sys.path` knows of.
_PROGRAM = (
    "import sys; sys.path[:] = sys.argv[2:]; "
    "import sitespider.writer.process as p; p.serve(int(sys.argv[1]))"
)
_PIPE_SIZE = 2**20

_prestarted: list[tuple[subprocess.Popen[bytes], FileIO]] = []


def prestart_writer() -> None:
    """Start the next client's process now, so that it imports while the caller imports Scrapy."""
    _prestarted.append(_start_process())


def _start_process() -> tuple[subprocess.Popen[bytes], FileIO]:
    """Return the process, and this end of its lifeline."""
    childs_end, lifeline = open_lifeline()
    with childs_end:
        process = subprocess.Popen(
            [sys.executable, "-c", _PROGRAM, str(childs_end.fileno()), *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=[childs_end.fileno()],
            pipesize=_PIPE_SIZE,
            start_new_session=True,  # After Ctrl-C it must still commit what it is sent.
        )
    return process, lifeline


class WriterClient:
    """Calls the methods of a `writer.Writer`, one at a time. Each may raise CrawlError.

    The process exits when its input closes, and is killed if this one ends first.
    """

    def __init__(self, db: Database, since: str | None, agent: str) -> None:
        self._config = WriterConfig(db.location, db.name, since, agent, os.getpid())
        self._process, self._lifeline = _prestarted.pop() if _prestarted else _start_process()
        self._is_open = False
        # From sending a call until the thread has its answer, which the event loop learns later.
        self.is_busy = False
        # With one call at a time the process is free to read, so sending never blocks the loop.
        self._lock = asyncio.Lock()
        self._calls: SimpleQueue[asyncio.Future[Any] | None] = SimpleQueue()
        # A daemon, so that a forced exit need not wait for a database that is away.
        threading.Thread(target=self._read_answers, name="sitespider-writer", daemon=True).start()

    async def open(self) -> None:
        await self._call("open", self._config, log.logger.getEffectiveLevel())
        self._is_open = True

    async def commit(self, batch: CommitBatch) -> CommitResult:
        return cast(CommitResult, await self._call("commit", batch))

    async def look_up(self, url: str) -> Node | None:
        return cast(Node | None, await self._call("look_up", url)) if self._is_open else None

    async def reference_pages(self, claim: Claim) -> list[ReferencePage]:
        return cast(list[ReferencePage], await self._call("reference_pages", claim))

    async def close(self, problem: str | None, spider_state: str | None) -> None:
        """Release this worker's claims, store how the run ended, and end the process."""
        try:
            if self._is_open:
                await self._call("leave", problem, spider_state)
        except asyncio.CancelledError:
            self._process.kill()  # A forced exit does not wait for the database.
            raise
        finally:
            self._calls.put(None)
            with suppress(OSError), self._lifeline, self._process:
                pass

    async def _call(self, method: str, *arguments: object) -> object:
        assert self._process.stdin
        async with self._lock:
            with suppress(OSError):  # The process has ended, which the answer will say.
                pipe.send(self._process.stdin, (method, arguments))
            future = asyncio.get_running_loop().create_future()
            self.is_busy = True
            self._calls.put(future)
            answer = await future
        if isinstance(answer, CrawlError):
            raise answer
        return answer

    def _read_answers(self) -> None:
        """In a thread: pass each call's log records, and then its answer, to the event loop."""
        assert self._process.stdout
        messages = pipe.receive(self._process.stdout)
        for future in iter(self._calls.get, None):
            call_soon = future.get_loop().call_soon_threadsafe
            for message in messages:
                if not isinstance(message, logging.LogRecord):
                    break
                call_soon(logging.getLogger(message.name).handle, message)
            else:
                message = CrawlError(
                    f"The process that writes the database ended (status {self._process.wait()}): "
                    "check that the machine has memory to spare, then resume."
                )
            self.is_busy = False
            call_soon(_resolve, future, message)


def _resolve(future: asyncio.Future[Any], answer: object) -> None:
    if not future.cancelled():
        future.set_result(answer)
