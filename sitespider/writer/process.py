"""The writer process's main loop: it answers `WriterClient`'s calls until the pipe closes."""

import logging
import os
import signal
import sys
from contextlib import suppress
from logging.handlers import QueueHandler
from typing import IO, Any

from sitespider import log
from sitespider.errors import CrawlError
from sitespider.ipc import pipe
from sitespider.ipc.messages import WriterConfig
from sitespider.memory import tune_memory
from sitespider.store.crawl import Crawl
from sitespider.store.locations import connect
from sitespider.writer.writer import Writer

logger = logging.getLogger(__name__)


def serve() -> None:
    answers = _take_over_stdout()
    # A service manager signals every process. The crawl's own will close the pipe in good order.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.root.addHandler(_PipeHandler(answers))
    logging.captureWarnings(True)
    tune_memory()
    dispatcher = _Dispatcher()
    with suppress(BrokenPipeError):
        for method, arguments in pipe.receive(sys.stdin.buffer):
            pipe.send(answers, dispatcher.call(method, arguments))
    dispatcher.close()
    sys.stdout.flush()
    os._exit(0)  # Freeing the caches would only keep the user waiting.


def _take_over_stdout() -> IO[bytes]:
    """Return the pipe for answers, and send anything that is printed to stderr instead."""
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        os.dup2((sys.stderr or nowhere).fileno(), sys.stdout.fileno())
    return answers


class _PipeHandler(QueueHandler):
    """Sends log records to the crawl's process, which handles them as its own."""

    def __init__(self, answers: IO[bytes]) -> None:
        logging.Handler.__init__(self)
        self._answers = answers

    def enqueue(self, record: logging.LogRecord) -> None:
        with suppress(BrokenPipeError):
            pipe.send(self._answers, record)


class _Dispatcher:
    """Opens the writer on the first call, and passes it the later ones."""

    _crawl: Crawl | None = None
    _writer: Writer | None = None

    def call(self, method: str, arguments: tuple[Any, ...]) -> object:
        """Return the method's value, or the error that the client is to raise."""
        try:
            return getattr(self._writer or self, method)(*arguments)
        except CrawlError as error:
            return error
        except Exception as error:
            logger.exception("The writer failed")
            return CrawlError(f"Cannot write the database ({error!r}): please report this.")

    def open(self, config: WriterConfig, log_level: int) -> None:
        log.logger.setLevel(log_level or logging.DEBUG)
        self._crawl = Crawl(db := connect(config.location, must_exist=True))
        db.name = config.name
        db.prepare_for_writing(small_statements=True)
        previous = Crawl(connect(config.since)) if config.since else None
        self._writer = Writer(self._crawl, previous, config.agent, config.pid)

    def close(self) -> None:
        if self._crawl:
            self._crawl.close()
