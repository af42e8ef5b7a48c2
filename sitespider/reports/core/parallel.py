"""Runs a function over a crawl's stored pages on every core.

The calling process does its share. It starts worker processes only for a large job, and does not
wait for them to start. Each worker opens the crawl and reads its own pages.

`multiprocessing` is not used, because it either forks a process that has threads and database
connections, or runs the user's main script again.
"""

import os
import sys
import threading
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext, suppress
from functools import partial
from itertools import chain
from queue import SimpleQueue
from typing import Any, Protocol

from sitespider.errors import CrawlError
from sitespider.ipc import pipe
from sitespider.ipc.child import Child
from sitespider.limits import MiB
from sitespider.memory import tune_memory
from sitespider.store.crawl import Crawl
from sitespider.store.locations import connect

_BATCH_BYTES = MiB // 8
# Counted for each item besides its size, so that a batch of tiny pages is bounded too.
_ITEM_BYTES = 4096
# A job gets a process for each this many bytes, and has no more than that in flight for each.
_BYTES_PER_PROCESS = 4 * MiB
# A worker must not run out of batches while the calling process works on one.
_BATCHES_PER_WORKER = 4
# Each costs memory and a database connection, and the caller cannot keep up with more.
_MAX_PROCESSES = 16


class Item(Protocol):
    """A unit of work. `size` is about how many bytes of stored pages it reads."""

    @property
    def size(self) -> int: ...


def map_pages[ItemT: Item, ResultT](
    crawl: Crawl, function: Callable[[Crawl, ItemT], ResultT], items: Iterable[ItemT]
) -> Iterator[ResultT]:
    """Yield `function(crawl, item)` for each item, in order, reading only a few items ahead.

    The function, the items and the results must be picklable. A worker does not see the caller's
    open transaction.
    """
    return map_pages_with(crawl, partial(_bound, function), items)


def _bound[ItemT, ResultT](
    function: Callable[[Crawl, ItemT], ResultT], crawl: Crawl
) -> AbstractContextManager[Callable[[ItemT], ResultT]]:
    return nullcontext(partial(function, crawl))


def map_pages_with[ItemT: Item, ResultT](
    crawl: Crawl,
    set_up: Callable[[Crawl], AbstractContextManager[Callable[[ItemT], ResultT]]],
    items: Iterable[ItemT],
) -> Iterator[ResultT]:
    """Like `map_pages`, for a function with state. Each process gets its own from `set_up`."""
    batches = _batches(items)
    max_workers = min(usable_cores(), _MAX_PROCESSES) - 1
    first, first_size = [], 0
    while first_size < max_workers * _BYTES_PER_PROCESS and (ahead := next(batches, None)):
        first.append(ahead)
        first_size += ahead[1]
    in_flight: deque[tuple[Future[list[ResultT]], int]] = deque()
    bytes_in_flight = 0
    with ExitStack() as stack:
        count = min(max_workers, first_size // _BYTES_PER_PROCESS)
        workers = [stack.enter_context(closing(_Worker(crawl, set_up))) for _ in range(count)]
        function = stack.enter_context(set_up(crawl))
        for batch, size in chain(first, batches):
            if worker := next((each for each in workers if each.has_room()), None):
                future = worker.submit(batch)
            else:
                future = Future()
                future.set_result([function(item) for item in batch])
            in_flight.append((future, size))
            bytes_in_flight += size
            limit = (1 + count) * max(_BYTES_PER_PROCESS, size)
            while in_flight and (in_flight[0][0].done() or bytes_in_flight > limit):
                future, size = in_flight.popleft()
                bytes_in_flight -= size
                yield from future.result()
        for future, _ in in_flight:
            yield from future.result()


def usable_cores() -> int:
    """Count the cores that this process may run on."""
    return os.process_cpu_count() or 1


def _batches[ItemT: Item](items: Iterable[ItemT]) -> Iterator[tuple[list[ItemT], int]]:
    """Group items into batches, and yield each with its size."""
    batch, size = [], 0
    for item in items:
        batch.append(item)
        size += item.size + _ITEM_BYTES
        if size >= _BATCH_BYTES:
            yield batch, size
            batch, size = [], 0
    if batch:
        yield batch, size


class _Worker:
    """A process that runs `serve`, which answers each message in turn."""

    def __init__(self, crawl: Crawl, set_up: Callable[[Crawl], object]) -> None:
        self._process = Child(__name__)
        self._unanswered: SimpleQueue[Future[Any] | None] = SimpleQueue()
        # A daemon, so that a job which is abandoned does not keep the program from ending.
        threading.Thread(target=self._read_answers, daemon=True).start()
        self._started = self.submit((crawl.db.location, crawl.db.name, set_up))

    def has_room(self) -> bool:
        """Whether the worker is ready for another batch. Raises if it has failed to start."""
        is_ready = self._started.done() and self._started.result()
        return is_ready and self._unanswered.qsize() < _BATCHES_PER_WORKER

    def submit(self, message: object) -> Future[Any]:
        future: Future[Any] = Future()
        with suppress(OSError):  # The process has ended, which the answer will say.
            pipe.send(self._process.input, message)
        self._unanswered.put(future)
        return future

    def close(self) -> None:
        self._process.kill()
        self._unanswered.put(None)
        self._process.close()

    def _read_answers(self) -> None:
        answers = pipe.receive(self._process.output)
        with suppress(ValueError):  # The pipe has been closed, since the job was abandoned.
            for future in iter(self._unanswered.get, None):
                answer = next(answers, None) or CrawlError(
                    f"A process that reads the stored pages {self._process.describe_end()}, "
                    "then try again."
                )
                if isinstance(answer, Exception):
                    future.set_exception(answer)
                else:
                    future.set_result(answer)


def serve() -> None:
    """Run a worker: open the crawl, and then answer each batch with its results or an error."""
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    messages: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_read_messages, args=(messages,), daemon=True).start()
    with suppress(BrokenPipeError):
        try:
            location, name, set_up = messages.get()
            crawl = Crawl(connect(location, must_exist=True))
            crawl.db.name = name
            with set_up(crawl) as function:
                tune_memory()
                pipe.send(answers, True)
                while True:
                    pipe.send(answers, [function(item) for item in messages.get()])
        except CrawlError as error:
            pipe.send(answers, error)
        except Exception:
            pipe.send(answers, RuntimeError(f"A worker failed:\n{traceback.format_exc()}"))
    os._exit(1)


def _read_messages(messages: SimpleQueue[Any]) -> None:
    """Queue the caller's messages, so that it never waits to send one during a batch."""
    try:
        for message in pipe.receive(sys.stdin.buffer):
            messages.put(message)
    except Exception:
        traceback.print_exc()
    os._exit(1)
