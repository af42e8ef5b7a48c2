"""Writes a listing as `--format`, `--output`, `--limit` and `--all` ask."""

import io
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import wraps
from itertools import islice
from pathlib import Path
from typing import IO, Any, NoReturn

import click
from click.core import ParameterSource

from sitespider.cli.destination import destination, output_option
from sitespider.cli.table import pipe_table, terminal_table
from sitespider.cli.terminal import say, wants_colour
from sitespider.errors import UsageError
from sitespider.reports.core.formats import FORMATS
from sitespider.reports.core.listing import Entry, Listing, ValueList
from sitespider.reports.queries.urls import site_origin
from sitespider.store.crawl import Crawl

Command = Callable[..., Any]

_ENDINGS = {
    ".csv": "csv", ".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl", ".md": "markdown",
    ".markdown": "markdown", ".txt": "table", ".log": "table",
}  # fmt: skip
_TERMINAL_ROWS = 50
# How many values of a list a table or Markdown shows in one cell.
_CELL_VALUES = 10
_TERMINAL_CELL_VALUES = 3


@dataclass(frozen=True)
class Output:
    """The output flags of one command, and the writing of listings according to them."""

    format: str
    path: str | None = None
    limit: int | None = None
    show_all: bool = False
    # The origin that a table may leave out of URLs, where a terminal is too narrow for them.
    site: str | None = None
    # The command's own limit, which applies without --limit or --all.
    default_limit: int | None = None

    def for_crawl(self, crawl: Crawl) -> Output:
        """Return a copy that may shorten this crawl's URLs to paths."""
        return self if crawl.info().source == "list" else replace(self, site=site_origin(crawl))

    @property
    def is_for_people(self) -> bool:
        return self.format in ("table", "markdown")

    @property
    def max_cell_values(self) -> int | None:
        if self.show_all or not self.is_for_people:
            return None
        return _TERMINAL_CELL_VALUES if self.is_terminal else _CELL_VALUES

    @property
    def is_terminal(self) -> bool:
        return self.format == "table" and self.path is None and sys.stdout.isatty()

    @property
    def max_rows(self) -> int | None:
        if self.limit or self.show_all:
            return self.limit
        return self.default_limit or (_TERMINAL_ROWS if self.is_terminal else None)

    @property
    def rows_to_read(self) -> int | None:
        """One more than `max_rows`, so that `write` can tell whether rows were left out."""
        return self.max_rows and self.max_rows + 1

    def lines(self, listing: Listing) -> Iterator[str]:
        """Format a listing, without limiting its rows."""
        if self.format != "table":
            return FORMATS[self.format](listing)
        if self.is_terminal:
            return terminal_table(listing, shutil.get_terminal_size().columns, self.site)
        return pipe_table(listing)

    def write(
        self, listing: Listing, format_entry: Callable[[Entry], Iterable[str]] | None = None
    ) -> int:
        """Write a listing, and return the number of rows written.

        On a terminal, `format_entry` gives the lines of each row, in place of a table.
        """
        entries, count, is_shortened = iter(listing.entries), 0, False

        def limited_entries() -> Iterator[Entry]:
            nonlocal count, is_shortened
            for entry in islice(entries, self.max_rows):
                count += 1
                if self.max_cell_values and not is_shortened:
                    cells = (entry[name] for name in listing.shown_columns)
                    is_shortened = any(
                        isinstance(cell, ValueList) and cell.omitted for cell in cells
                    )
                yield entry

        with self.opened() as file:
            if format_entry and self.is_terminal:
                file.writelines(
                    f"{line}\n" for each in limited_entries() for line in format_entry(each)
                )
            else:
                file.writelines(self.lines(replace(listing, entries=limited_entries())))
        if count == 0 and listing.if_empty:
            say(listing.if_empty)
        elif not self.limit and count == self.max_rows and next(entries, None):
            say(f"These are the first {count}: add --all for the rest.")
        elif is_shortened:
            say("Long lists are shortened: add --all for the rest.")
        return count

    @contextmanager
    def opened(self) -> Iterator[IO[str]]:
        """Open the destination for text."""
        if self.is_terminal:
            yield _Terminal()  # type: ignore[misc]
            return
        with destination(self.path) as raw:
            encoding = sys.stdout.encoding if self.is_for_people and not self.path else "utf-8"
            file = io.TextIOWrapper(raw, encoding, "replace", newline="")
            try:
                yield file
            finally:
                file.detach()


class _Terminal:
    """Writes through Click, which handles colour on every platform."""

    def writelines(self, lines: Iterator[str]) -> None:
        for line in lines:
            click.echo(line, nl=False, color=wants_colour())


def listing_options_with(
    more_formats: Iterable[str], more_endings: dict[str, str]
) -> Callable[[Command], Command]:
    """Add the output flags to a command, which receives them as one argument, `output`."""
    formats, endings = ["table", *FORMATS, *more_formats], _ENDINGS | more_endings

    def decorate(command: Command) -> Command:
        @click.option(
            "--format",
            type=click.Choice(formats, case_sensitive=False),
            metavar="FORMAT",
            help=f"{', '.join(formats)}.  [default: by the ending of --output, else table]",
        )
        @output_option
        @click.option("--limit", type=click.IntRange(1), metavar="N", help="At most N rows.")
        @click.option(
            "--all", "show_all", is_flag=True, help="Shorten nothing, even on a terminal."
        )
        @wraps(command)
        def with_output(
            format: str | None, output: str | None, limit: int | None, show_all: bool, **rest: Any
        ) -> Any:
            # A format in the options' file is not meant for a name that was typed.
            source = click.get_current_context().get_parameter_source
            is_typed = source("output") is ParameterSource.COMMANDLINE
            if output and is_typed and source("format") is ParameterSource.DEFAULT_MAP:
                format = _format_by_ending(output, endings) or format
            # `show --body` writes the stored bytes under any name.
            if not (format or rest.get("body")) and output and Path(output).suffix:
                format = _format_by_ending(output, endings) or _refuse_ending(output, endings)
            limit = limit and min(limit, sys.maxsize - 1)
            return command(output=Output(format or "table", output, limit, show_all), **rest)

        return with_output

    return decorate


def _format_by_ending(name: str, endings: dict[str, str]) -> str | None:
    found = [ending for ending in endings if name.lower().endswith(ending)]
    return endings[max(found, key=len)] if found else None


def _refuse_ending(name: str, endings: dict[str, str]) -> NoReturn:
    raise UsageError(
        f"Cannot write a {Path(name).suffix} file: end the name in one of {', '.join(endings)}, "
        "or pass --format."
    )


listing_options = listing_options_with((), {})
