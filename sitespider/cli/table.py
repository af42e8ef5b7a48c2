"""A listing as aligned columns. It streams: the first rows decide the widths."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import Any, NamedTuple

import click

from sitespider.reports.core.formats import cell_text
from sitespider.reports.core.listing import Entry, Listing, ValueList

_SAMPLE = 200
_GAP = "  "
_NARROWEST = 16
_WIDEST_IN_A_PIPE = 100
_COLOURS = {
    "ok": "green", "redirect": "cyan", "skipped": "bright_black", "pending": "bright_black",
    "broken": "red", "high": "red", "newly-broken": "red", "fixed": "green",
    "unverified": "yellow", "missing fragment": "yellow", "medium": "yellow",
    "new-domain": "yellow", "cloaked": "red",
}  # fmt: skip
_COLOURED = ("result", "problem", "level", "change")
_BREAK = re.compile(r".*[ /,&?]")

_LinesOf = Callable[[Any], list[str]]


class _Column(NamedTuple):
    name: str
    width: int
    is_number: bool

    def padded(self, text: str, styled: str) -> str:
        space = " " * (self.width - _length(text))
        return space + styled if self.is_number else styled + space


def for_a_pipe(listing: Listing) -> Iterator[str]:
    """Each row is one whole line, with no colour."""
    entries = iter(listing.entries)
    sample = list(islice(entries, _SAMPLE))
    columns = _measured(listing.shown_columns, sample, lambda value: [cell_text(value)])
    columns = [each._replace(width=min(each.width, _WIDEST_IN_A_PIPE)) for each in columns]
    for entry in chain([{c.name: c.name for c in columns}] if sample else (), sample, entries):
        cells = (each.padded(text := cell_text(entry[each.name]), text) for each in columns)
        yield _GAP.join(cells).rstrip() + "\n"


def for_a_screen(listing: Listing, width: int, site: str | None) -> Iterator[str]:
    """To fit, the `site`'s URLs become paths, then cells wrap, and then rows become paragraphs."""
    entries = iter(listing.entries)
    if not (sample := list(islice(entries, _SAMPLE))):
        return
    lines_of: _LinesOf = _stacked
    columns = _measured(listing.shown_columns, sample, lines_of)
    if site and _total(columns) > width:
        origin = re.compile(rf"(?<!\S){re.escape(site)}(?=/)")
        lines_of = lambda value: [origin.sub("", line) for line in _stacked(value)]  # noqa: E731
        columns = _measured(listing.shown_columns, sample, lines_of)
    if fitted := _fitted(columns, width):
        heading = (each.padded(each.name, click.style(each.name, bold=True)) for each in fitted)
        yield _GAP.join(heading).rstrip() + "\n"
    for entry in chain(sample, entries):
        if fitted:
            yield from _row(entry, fitted, lines_of)
        else:
            yield from _paragraph(entry, [each.name for each in columns], width, lines_of)


def _measured(names: Sequence[str], sample: Sequence[Entry], lines_of: _LinesOf) -> list[_Column]:
    """A column that is known to be empty is left out."""
    columns = []
    for name in names:
        values = [entry[name] for entry in sample]
        widest = max((_length(line) for value in values for line in lines_of(value)), default=0)
        if widest or len(sample) == _SAMPLE:
            is_number = any(type(value) is int for value in values)
            columns.append(_Column(name, max(widest, len(name)), is_number))
    return columns


def _total(columns: Iterable[_Column]) -> int:
    return sum(each.width + len(_GAP) for each in columns) - len(_GAP)


def _fitted(columns: Sequence[_Column], width: int) -> list[_Column] | None:
    """The widest give way first, but not so far that they cannot be read."""
    for most in range(width, _NARROWEST - 1, -1):
        narrowed = [each._replace(width=min(each.width, most)) for each in columns]
        if _total(narrowed) <= width:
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
    colour = _COLOURS.get(entry[name]) if name in _COLOURED else None
    return click.style(text, fg=colour) if colour and text else text


def _stacked(value: Any) -> list[str]:
    if not isinstance(value, list):
        return [cell_text(value)]
    more = [f"and {value.omitted:,} more"] if isinstance(value, ValueList) and value.omitted else []
    return [*map(cell_text, value), *more] or [""]


def _length(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len  # Slow to import.

    return cell_len(text)


def wrapped(text: str, width: int) -> Iterator[str]:
    """Broken after a space or a URL's punctuation, where there is one in reach."""
    while _length(text) > width and len(text) > 1:
        end = width
        while end > 1 and _length(text[:end]) > width:
            end -= 1
        if text[end : end + 1] != " " and (found := _BREAK.match(text, end // 2, end)):
            end = found.end()
        yield text[:end].rstrip()
        text = text[end:].lstrip(" ")
    yield text
