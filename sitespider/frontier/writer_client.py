"""Starting the writer process, and calling it from the event loop.

Recording pages costs about as much as fetching and parsing them. A thread would have to share
Python's lock with the event loop, while a process has the second core to itself.
"""

import asyncio
import logging
import os
import threading
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, cast

from sitespider import log
from sitespider.errors import CrawlError
from sitespider.ipc import pipe
from sitespider.ipc.child import Child
from sitespider.ipc.messages import CommitBatch, CommitResult, WriterConfig
from sitespider.store.database import Database
from sitespider.store.graph import Node
from sitespider.store.queue import Claim
from sitespider.store.responses import ReferencePage

_PIPE_SIZE = 2**20

_prestarted: list[Child] = []


def prestart_writer() -> None:
    """Start the next client's process now, so that it imports while the caller imports Scrapy."""
    _prestarted.append(_start_process())


def _start_process() -> Child:
    return Child("sitespider.writer.process", _PIPE_SIZE)


class WriterClient:
    """Calls the methods of a `writer.Writer`, one at a time. Each may raise CrawlError.

    The process exits when its input closes, and is killed if this one ends first.
    """

    def __init__(self, db: Database, since: str | None, agent: str) -> None:
        self._config = WriterConfig(db.location, db.name, since, agent, os.getpid())
        self._process = _prestarted.pop() if _prestarted else _start_process()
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
            self._process.close()

    async def _call(self, method: str, *arguments: object) -> object:
        async with self._lock:
            with suppress(OSError):  # The process has ended, which the answer will say.
                pipe.send(self._process.input, (method, arguments))
            future = asyncio.get_running_loop().create_future()
            self.is_busy = True
            self._calls.put(future)
            answer = await future
        if isinstance(answer, CrawlError):
            raise answer
        return answer

    def _read_answers(self) -> None:
        """In a thread: pass each call's log records, and then its answer, to the event loop."""
        messages = pipe.receive(self._process.output)
        for future in iter(self._calls.get, None):
            call_soon = future.get_loop().call_soon_threadsafe
            for message in messages:
                if not isinstance(message, logging.LogRecord):
                    break
                call_soon(logging.getLogger(message.name).handle, message)
            else:
                message = CrawlError(
                    f"The process that writes the database {self._process.describe_end()}, "
                    "then resume."
                )
            self.is_busy = False
            call_soon(_resolve, future, message)


def _resolve(future: asyncio.Future[Any], answer: object) -> None:
    if not future.cancelled():
        future.set_result(answer)
