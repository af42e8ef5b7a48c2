"""Formats a listing as aligned columns. It streams, so the first rows decide the widths."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import Any, NamedTuple

import click
lazy from rich.cells import cell_len

from sitespider.reports.core.formats import cell_text
from sitespider.reports.core.listing import Entry, Listing, omitted_line

_SAMPLE_ROWS = 200
_GAP = "  "
_MIN_COLUMN_WIDTH = 16
_MAX_PIPE_PADDING = 100
_COLOURS = {
    "ok": "green", "redirect": "cyan", "skipped": "bright_black", "pending": "bright_black",
    "broken": "red", "high": "red", "newly-broken": "red", "fixed": "green",
    "unverified": "yellow", "missing fragment": "yellow", "medium": "yellow",
    "new-domain": "yellow", "cloaked": "red",
}  # fmt: skip
_COLOURED_COLUMNS = ("result", "problem", "level", "change")
_BREAK_POINT = re.compile(r".*[ /,&?]")

_LinesOf = Callable[[Any], list[str]]


class _Column(NamedTuple):
    name: str
    width: int
    is_number: bool

    def padded(self, text: str, styled: str) -> str:
        space = " " * (self.width - _display_width(text))
        return space + styled if self.is_number else styled + space


def pipe_table(listing: Listing) -> Iterator[str]:
    """Yield one line for each row, with no colour and no wrapping."""
    entries = iter(listing.entries)
    sample = list(islice(entries, _SAMPLE_ROWS))
    columns = _measure_columns(listing.shown_columns, sample, lambda value: [cell_text(value)])
    columns = [each._replace(width=min(each.width, _MAX_PIPE_PADDING)) for each in columns]
    for entry in chain([{c.name: c.name for c in columns}] if sample else (), sample, entries):
        cells = (each.padded(text := cell_text(entry[each.name]), text) for each in columns)
        yield _GAP.join(cells).rstrip() + "\n"


def terminal_table(listing: Listing, width: int, site: str | None) -> Iterator[str]:
    """Yield a coloured table that fits `width`.

    If it is too wide, the URLs of `site` are shortened to paths, then cells are wrapped, and as a
    last resort each row becomes a paragraph.
    """
    entries = iter(listing.entries)
    if not (sample := list(islice(entries, _SAMPLE_ROWS))):
        return
    lines_of: _LinesOf = _cell_lines
    columns = _measure_columns(listing.shown_columns, sample, lines_of)
    if site and _total_width(columns) > width:
        origin = re.compile(rf"(?<!\S){re.escape(site)}(?=/)")
        lines_of = lambda value: [origin.sub("", line) for line in _cell_lines(value)]  # noqa: E731
        columns = _measure_columns(listing.shown_columns, sample, lines_of)
    if fitted := _fit_columns(columns, width):
        heading = (each.padded(each.name, click.style(each.name, bold=True)) for each in fitted)
        yield _GAP.join(heading).rstrip() + "\n"
    for entry in chain(sample, entries):
        if fitted:
            yield from _row(entry, fitted, lines_of)
        else:
            yield from _paragraph(entry, [each.name for each in columns], width, lines_of)


def _measure_columns(
    names: Sequence[str], sample: Sequence[Entry], lines_of: _LinesOf
) -> list[_Column]:
    """Return each column with its width in the sample, except those known to be empty."""
    columns = []
    for name in names:
        values = [entry[name] for entry in sample]
        widest = max(
            (_display_width(line) for value in values for line in lines_of(value)), default=0
        )
        if widest or len(sample) == _SAMPLE_ROWS:
            is_number = any(type(value) is int for value in values)
            columns.append(_Column(name, max(widest, len(name)), is_number))
    return columns


def _total_width(columns: Iterable[_Column]) -> int:
    return sum(each.width + len(_GAP) for each in columns) - len(_GAP)


def _fit_columns(columns: Sequence[_Column], width: int) -> list[_Column] | None:
    """Narrow the widest columns until the table fits. Return None if that makes it unreadable."""
    for max_width in range(width, _MIN_COLUMN_WIDTH - 1, -1):
        narrowed = [each._replace(width=min(each.width, max_width)) for each in columns]
        if _total_width(narrowed) <= width:
            return narrowed
    return None


def _row(entry: Entry, columns: Sequence[_Column], lines_of: _LinesOf) -> Iterator[str]:
    cells = [
        [part for line in lines_of(entry[each.name]) for part in wrapped(line, each.width)]
        for each in columns
    ]
    for parts in zip_longest(*cells, fillvalue=""):
        padded = (
            each.padded(part, coloured(part, each.name, entry))
            for each, part in zip(columns, parts, strict=True)
        )
        yield _GAP.join(padded).rstrip() + "\n"


def _paragraph(entry: Entry, names: Sequence[str], width: int, lines_of: _LinesOf) -> Iterator[str]:
    margin = max(map(len, names)) + len(_GAP)
    for name in names:
        label = click.style(name.ljust(margin), bold=True)
        for line in filter(None, lines_of(entry[name])):
            for part in wrapped(line, max(1, width - margin)):
                yield f"{label}{coloured(part, name, entry)}\n"
                label = " " * margin
    yield "\n"


def coloured(text: str, name: str, entry: Entry) -> str:
    """Colour the text of a cell by its value, if the column is one that has colours."""
    colour = _COLOURS.get(entry[name]) if name in _COLOURED_COLUMNS else None
    return click.style(text, fg=colour) if colour and text else text


def _cell_lines(value: Any) -> list[str]:
    if not isinstance(value, list):
        return [cell_text(value)]
    more = omitted_line(value)
    return [*map(cell_text, value), *more] or [""]


def _display_width(text: str) -> int:
    if text.isascii():
        return len(text)

    return cell_len(text)


def wrapped(text: str, width: int) -> Iterator[str]:
    """Split text into lines, after a space or a URL's punctuation where possible."""
    while _display_width(text) > width and len(text) > 1:
        end = width
        while end > 1 and _display_width(text[:end]) > width:
            end -= 1
        if text[end : end + 1] != " " and (found := _BREAK_POINT.match(text, end // 2, end)):
            end = found.end()
        yield text[:end].rstrip()
        text = text[end:].lstrip(" ")
    yield text
