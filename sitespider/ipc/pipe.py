"""Sending Python objects over the pipes between a process and its child."""

import pickle
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any


def send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def receive(pipe: IO[bytes]) -> Iterator[Any]:
    """Yield each message until the pipe closes, even in the middle of one."""
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            yield pickle.load(pipe)
