"""The ledger, in a process of its own.

Recording pages costs about as much as fetching and parsing them. A thread would have to take
turns with the event loop at Python's lock; a process has the second core to itself.
"""

import asyncio
import subprocess
import sys
import threading
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

from sitespider.errors import CrawlError
from sitespider.ipc.messages import received, send

# Under Scrapyd the package is in an egg that only `sys.path` knows of.
_PROGRAM = (
    "import sys; sys.path[:] = sys.argv[1:]; import sitespider.writer.process as c; c.serve()"
)
_PIPE_SIZE = 2**20

_started_ahead: list[subprocess.Popen[bytes]] = []


def start_ahead() -> None:
    """Let the next `WriterClient`'s process do its imports while the caller does Scrapy's."""
    _started_ahead.append(_start())


def _start() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-c", _PROGRAM, *sys.path],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        pipesize=_PIPE_SIZE,
        start_new_session=True,  # Ctrl-C is for us. It must still commit what we send it.
    )


class WriterClient:
    """Calls a `Writer`'s methods, one at a time. The process ends when we do, however we do."""

    def __init__(self) -> None:
        self._process = _started_ahead.pop() if _started_ahead else _start()
        assert self._process.stdin
        self._pipe = self._process.stdin
        # So that the process is always free to read, and sending never holds up the event loop.
        self._turn = asyncio.Lock()
        self._awaited: SimpleQueue[asyncio.Future[Any] | None] = SimpleQueue()
        # A daemon, so that a forced exit need not wait for a database that is away.
        threading.Thread(target=self._listen, name="sitespider-writer", daemon=True).start()

    async def call(self, method: str, *arguments: object) -> Any:
        async with self._turn:
            with suppress(OSError):  # The answer will say why.
                send(self._pipe, (method, arguments))
            self._awaited.put(future := asyncio.get_running_loop().create_future())
            answer = await future
        if isinstance(answer, CrawlError):
            raise answer
        return answer

    def close(self) -> None:
        self._awaited.put(None)
        with suppress(OSError), self._process:
            pass

    def _listen(self) -> None:
        assert self._process.stdout
        answers = received(self._process.stdout)
        for future in iter(self._awaited.get, None):
            try:
                answer = next(answers)
            except StopIteration:
                answer = CrawlError(
                    f"The process that writes the database ended (status {self._process.wait()}): "
                    "check that the machine has memory to spare, then resume."
                )
            future.get_loop().call_soon_threadsafe(_resolve, future, answer)


def _resolve(future: asyncio.Future[Any], answer: object) -> None:
    if not future.cancelled():
        future.set_result(answer)
