"""Where results go, and in which format."""

import io
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import wraps
from itertools import islice
from pathlib import Path
from typing import IO, Any

import click

from sitespider.cli.table import for_a_pipe, for_a_screen
from sitespider.cli.terminal import say, wants_colour
from sitespider.errors import CrawlError, UsageError
from sitespider.reports.core.formats import FORMATS
from sitespider.reports.core.listing import Entry, Listing, ValueList
from sitespider.reports.queries.urls import site_origin
from sitespider.store.crawl import Crawl

_BY_ENDING = {".csv": "csv", ".md": "markdown"} | dict.fromkeys(
    (".jsonl", ".ndjson", ".json"), "jsonl"
)
_ON_A_SCREEN = 50
_IN_A_CELL_ON_A_SCREEN, _IN_A_CELL = 3, 10


@dataclass(frozen=True)
class Output:
    format: str
    path: str | None = None
    limit: int | None = None
    wants_all: bool = False
    # The origin that a table may leave out of URLs, where a terminal is too narrow for them.
    site: str | None = None
    # How many rows there are without --limit or --all, if not all that a screen or a file takes.
    usual_rows: int | None = None

    def about(self, crawl: Crawl) -> "Output":
        return self if crawl.info().source == "list" else replace(self, site=site_origin(crawl))

    @property
    def is_for_people(self) -> bool:
        return self.format in ("table", "markdown")

    @property
    def max_cell_values(self) -> int | None:
        if self.wants_all or not self.is_for_people:
            return None
        return _IN_A_CELL_ON_A_SCREEN if self.is_a_screen else _IN_A_CELL

    @property
    def is_a_screen(self) -> bool:
        return self.format == "table" and self.path is None and sys.stdout.isatty()

    @property
    def most_rows(self) -> int | None:
        if self.limit or self.wants_all:
            return self.limit
        return self.usual_rows or (_ON_A_SCREEN if self.is_a_screen else None)

    @property
    def rows_to_read(self) -> int | None:
        """One more than is shown tells whether there are more."""
        return self.most_rows and self.most_rows + 1

    def lines(self, listing: Listing) -> Iterator[str]:
        if self.format != "table":
            return FORMATS[self.format](listing)
        if self.is_a_screen:
            return for_a_screen(listing, shutil.get_terminal_size().columns, self.site)
        return for_a_pipe(listing)

    def write(
        self, listing: Listing, on_a_screen: Callable[[Entry], Iterable[str]] | None = None
    ) -> int:
        """Returns the number of rows written. `on_a_screen` lays one out in a table's stead."""
        entries, count, is_shortened = iter(listing.entries), 0, False

        def counted() -> Iterator[Entry]:
            nonlocal count, is_shortened
            for entry in islice(entries, self.most_rows):
                count += 1
                if self.max_cell_values and not is_shortened:
                    cells = (entry[name] for name in listing.shown_columns)
                    is_shortened = any(
                        isinstance(cell, ValueList) and cell.omitted for cell in cells
                    )
                yield entry

        with self.opened() as file:
            if on_a_screen and self.is_a_screen:
                file.writelines(f"{line}\n" for each in counted() for line in on_a_screen(each))
            else:
                file.writelines(self.lines(replace(listing, entries=counted())))
        if count == 0 and listing.if_empty:
            say(listing.if_empty)
        elif not self.limit and count == self.most_rows and next(entries, None):
            say(f"These are the first {count}: add --all for the rest.")
        elif is_shortened:
            say("Long lists are shortened: add --all for the rest.")
        return count

    @contextmanager
    def opened(self) -> Iterator[IO[str]]:
        if self.is_a_screen:
            yield _Screen()  # type: ignore[misc]
            return
        with destination(self.path) as raw:
            encoding = sys.stdout.encoding if self.is_for_people and not self.path else "utf-8"
            file = io.TextIOWrapper(raw, encoding, "replace", newline="")
            try:
                yield file
            finally:
                file.detach()


class _Screen:
    def writelines(self, lines: Iterator[str]) -> None:
        for line in lines:
            click.echo(line, nl=False, color=wants_colour())


@contextmanager
def destination(path: str | None) -> Iterator[IO[bytes]]:
    """Standard output, or a file that takes the old one's place only once it is whole."""
    try:
        if path in (None, "-"):
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        else:
            assert path
            with _replacing(Path(path)) as file:
                yield file
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python must not try to flush again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        raise CrawlError(
            f"Cannot write '{path or 'stdout'}': {error.strerror}. Pass another --output."
        ) from None


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    if path.exists() and not path.is_file():
        with path.open("wb") as device:
            yield device
        return
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("wb") as file:
            yield file
        with suppress(FileNotFoundError):
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def checked_path(ctx: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
    """Refuse a hopeless --output before any work is done."""
    if value in (None, "-"):
        return None
    path = Path(str(value))
    try:
        is_folder = path.is_dir()
    except OSError as error:
        raise UsageError(
            f"Cannot write '{value}': {error.strerror}. Pass another --output."
        ) from None
    if is_folder:
        raise UsageError(f"'{value}' is a folder: --output needs a file's name.")
    if not path.absolute().parent.is_dir():
        raise UsageError(f"Cannot write '{value}': the folder '{path.parent}' does not exist.")
    if path.is_file():
        with suppress(OSError), path.open("rb") as file:
            if file.read(15) == b"SQLite format 3":
                raise UsageError(f"'{value}' is a database: pass another --output.")
    return value


output_option = click.option(
    "-o",
    "--output",
    metavar="FILE",
    type=click.Path(readable=False),
    callback=checked_path,
    help="Write to this file.",
)


def listing_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """The flags of every listing, which the command gets as one `output`."""

    @click.option(
        "--format",
        type=click.Choice(["table", *FORMATS], case_sensitive=False),
        metavar="FORMAT",
        help="table, csv, jsonl or markdown.  [default: by the ending of --output, else table]",
    )
    @output_option
    @click.option("--limit", type=click.IntRange(1), metavar="N", help="At most N rows.")
    @click.option("--all", "wants_all", is_flag=True, help="Shorten nothing, even on a terminal.")
    @wraps(command)
    def with_output(
        format: str | None, output: str | None, limit: int | None, wants_all: bool, **rest: Any
    ) -> Any:
        format = format or _BY_ENDING.get(Path(output or "").suffix.lower(), "table")
        limit = limit and min(limit, sys.maxsize - 1)
        return command(output=Output(format, output, limit, wants_all), **rest)

    return with_output
