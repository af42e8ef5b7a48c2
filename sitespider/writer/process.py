"""The writer process: it answers `WriterClient` until the pipe closes."""

import os
import signal
import sys
import traceback
from contextlib import suppress

from sitespider.errors import CrawlError
from sitespider.ipc.messages import received, send
from sitespider.memory import tune_memory
from sitespider.store.crawl import Crawl
from sitespider.store.locations import connect
from sitespider.writer.writer import Writer


def serve() -> None:
    # A service manager signals every process. The crawl's own will close the pipe in good order.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tune_memory()
    clerk = _Clerk()
    with suppress(BrokenPipeError):
        for method, arguments in received(sys.stdin.buffer):
            send(sys.stdout.buffer, clerk.answer(method, arguments))
    clerk.close()
    os._exit(0)  # Nothing is left to flush, and freeing the caches would keep the user waiting.


class _Clerk:
    _crawl: Crawl | None = None
    _ledger: Writer | None = None

    def answer(self, method: str, arguments: tuple[object, ...]) -> object:
        try:
            return getattr(self if method == "open" else self._ledger, method)(*arguments)
        except CrawlError as error:
            return error
        except Exception as error:
            traceback.print_exc()
            return CrawlError(f"Cannot write the database ({error!r}): please report this.")

    def open(self, location: str, name: str, since: str | None, agent: str, pid: int) -> None:
        self._crawl = Crawl(db := connect(location, must_exist=True))
        db.name = name
        db.prepare_for_writing()
        self._ledger = Writer(self._crawl, Crawl(connect(since)) if since else None, agent, pid)

    def close(self) -> None:
        if self._crawl:
            self._crawl.close()
