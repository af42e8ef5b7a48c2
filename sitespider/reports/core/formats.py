"""Writes a listing as CSV, JSON, JSON Lines or Markdown. Each streams, and escapes crawled text."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from typing import Any

from sitespider.policy.tokens import redact
from sitespider.reports.core.listing import Entry, Listing, ValueList, omitted_line
from sitespider.text import escape_formula, printable

_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$!]|(?<![^\W_])_|_(?![^\W_])")
_PLAIN_URL = re.compile(r"https?://[^\s<>|`]+")
# Control characters that JSON allows unescaped, but that a terminal may act on.
_UNSAFE_IN_JSON = re.compile(r"[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_encode = json.JSONEncoder(ensure_ascii=False).encode
# Excel holds 32,767 characters in a cell, and spills the rest over the rows below.
_MAX_CSV_CELL = 32_000


def cell_text(value: Any) -> str:
    """Return a cell as one line of printable text."""
    if isinstance(value, list):
        omitted = value.omitted if isinstance(value, ValueList) else 0
        separator = "; " if any(" " in each for each in value) else " "
        return printable(separator.join(value)) + (f" and {omitted:,} more" if omitted else "")
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else printable(str(value))


class _Echo:
    """A file for `csv.writer` that returns each line instead of storing it."""

    def write(self, text: str) -> str:
        return text


def as_csv(listing: Listing) -> Iterator[str]:
    writer = csv.writer(_Echo())
    yield writer.writerow(listing.columns)
    for entry in listing.entries:
        yield writer.writerow([_csv_cell(entry[name]) for name in listing.columns])


def _csv_cell(value: Any) -> object:
    if type(value) is str and value.isprintable():  # A fast path for nearly every cell.
        return escape_formula(value)
    if isinstance(value, list) and sum(map(len, value)) + 2 * len(value) > _MAX_CSV_CELL:
        fitting = sum(end < _MAX_CSV_CELL for end in accumulate(len(v) + 2 for v in value))
        value = ValueList(value[:fitting], getattr(value, "total", len(value)))
    return escape_formula(cell_text(value)) if isinstance(value, str | list) else value


def as_jsonl(listing: Listing) -> Iterator[str]:
    for entry in listing.entries:
        yield from _json_object(listing, entry)


def as_json_array(listing: Listing) -> Iterator[str]:
    separator = "["
    for entry in listing.entries:
        yield separator
        yield from _json_object(listing, entry)
        separator = ","
    yield "[]\n" if separator == "[" else "]\n"


def _json_object(listing: Listing, entry: Entry) -> Iterable[str]:
    cells = {name: entry[name] for name in listing.columns}
    if ValueList not in map(type, cells.values()):
        return [as_json(cells) + "\n"]
    streams = {k: v.all_values() for k, v in cells.items() if type(v) is ValueList and v.omitted}
    return json_line(cells | streams)


def json_line(cells: Entry) -> Iterator[str]:
    """Yield one JSON object in pieces. A value that is an iterator is streamed as an array."""
    for place, (name, value) in enumerate(cells.items()):
        yield f"{', ' if place else '{'}{as_json(name)}: "
        if isinstance(value, Iterator):
            yield "["
            for number, each in enumerate(value):
                yield f", {as_json(each)}" if number else as_json(each)
            yield "]"
        else:
            yield as_json(value)
    yield "}\n"


def as_json(value: object) -> str:
    """Return a value as JSON that is safe to print on a terminal."""
    return _UNSAFE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", _encode(value))


def as_markdown(listing: Listing) -> Iterator[str]:
    yield f"| {' | '.join(listing.shown_columns)} |\n|{' --- |' * len(listing.shown_columns)}\n"
    for entry in listing.entries:
        yield f"| {' | '.join(_markdown_cell(entry[name]) for name in listing.shown_columns)} |\n"


def _markdown_cell(value: Any) -> str:
    if isinstance(value, list):
        more = omitted_line(value)
        return "<br>".join([*map(_markdown_cell, value), *more])
    text = redact(cell_text(value))  # Markdown is for tickets and job summaries.
    # As code, a URL needs no escapes, and a dubious one cannot be clicked by mistake.
    return f"`{text}`" if _PLAIN_URL.fullmatch(text) else _MARKDOWN.sub(r"\\\g<0>", text)


FORMATS: dict[str, Callable[[Listing], Iterator[str]]] = {
    "csv": as_csv,
    "json": as_json_array,
    "jsonl": as_jsonl,
    "markdown": as_markdown,
}
