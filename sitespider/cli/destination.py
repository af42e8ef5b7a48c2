"""The `--output` flag, and writing to the file that it names or to standard output."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import click

from sitespider.cli.terminal import unless_closed
from sitespider.errors import CrawlError, UsageError
from sitespider.store.sqlite import is_sqlite_file


@contextmanager
def destination(path: str | None) -> Iterator[IO[bytes]]:
    """Open standard output, or a file that replaces `path` only once it is complete."""
    try:
        if path in (None, "-"):
            with unless_closed(sys.stdout):
                yield sys.stdout.buffer
                sys.stdout.buffer.flush()
        else:
            assert path
            with _atomic_write(Path(path)) as file:
                yield file
    except BrokenPipeError:
        pass  # The path is a pipe, such as /dev/stdout, whose reader has gone.
    except OSError as error:
        raise CrawlError(
            f"Cannot write '{path or 'stdout'}': {error.strerror}. Pass another --output."
        ) from None


@contextmanager
def _atomic_write(path: Path) -> Iterator[IO[bytes]]:
    if path.exists() and not path.is_file():
        with path.open("wb") as device:
            yield device
        return
    path = path.resolve()
    temporary = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with temporary.open("wb") as file:
            yield file
        with suppress(FileNotFoundError):
            shutil.copymode(path, temporary)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def _check_path(ctx: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
    """Reject an `--output` that cannot or must not be written, before any work is done."""
    if value in (None, "-"):
        return None
    path = Path(str(value))
    try:
        with suppress(FileNotFoundError, NotADirectoryError):
            path.stat()  # `is_dir` hides errors such as a name that is too long.
    except OSError as error:
        raise UsageError(
            f"Cannot write '{value}': {error.strerror}. Pass another --output."
        ) from None
    if path.is_dir():
        raise UsageError(f"'{value}' is a folder: --output needs a file's name.")
    if not path.absolute().parent.is_dir():
        raise UsageError(f"Cannot write '{value}': the folder '{path.parent}' does not exist.")
    if is_sqlite_file(path):
        raise UsageError(f"'{value}' is a database: pass another --output.")
    return value


output_option = click.option(
    "-o",
    "--output",
    metavar="FILE",
    type=click.Path(readable=False),
    callback=_check_path,
    help="Write to this file.",
)
