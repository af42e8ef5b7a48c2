"""A listing as text for other programs. Each format streams, and keeps crawled text inert."""

import csv
import json
import re
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import Any

from sitespider.policy.tokens import redact
from sitespider.reports.core.listing import Entry, Listing, Several
from sitespider.text import inert_cell, printable

_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$!]|(?<![^\W_])_|_(?![^\W_])")
_PLAIN_URL = re.compile(r"https?://[^\s<>|`]+")
# JSON allows these as they are, but a terminal may act on them.
_UNSAFE_IN_JSON = re.compile(r"[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_encode = json.JSONEncoder(ensure_ascii=False).encode
# Excel holds 32,767 characters in a cell, and spills the rest over the rows below.
_SPREADSHEET_CELL = 32_000


def cell_text(value: Any) -> str:
    if isinstance(value, list):
        more = value.more if isinstance(value, Several) else 0
        separator = "; " if any(" " in each for each in value) else " "
        return printable(separator.join(value)) + (f" and {more:,} more" if more else "")
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else printable(str(value))


class _Echo:
    def write(self, text: str) -> str:
        return text


def as_csv(listing: Listing) -> Iterator[str]:
    writer = csv.writer(_Echo())
    yield writer.writerow(listing.columns)
    for entry in listing.entries:
        yield writer.writerow([_csv_cell(entry[name]) for name in listing.columns])


def _csv_cell(value: Any) -> object:
    if type(value) is str and value.isprintable():  # Nearly all of them.
        return inert_cell(value)
    if isinstance(value, list) and sum(map(len, value)) + 2 * len(value) > _SPREADSHEET_CELL:
        fitting = sum(end < _SPREADSHEET_CELL for end in accumulate(len(v) + 2 for v in value))
        value = Several(value[:fitting], getattr(value, "total", len(value)))
    return inert_cell(cell_text(value)) if isinstance(value, str | list) else value


def as_jsonl(listing: Listing) -> Iterator[str]:
    for entry in listing.entries:
        cells = {name: entry[name] for name in listing.columns}
        if Several in map(type, cells.values()):
            streams = {k: v.whole() for k, v in cells.items() if type(v) is Several and v.more}
            yield from json_line(cells | streams)
        else:
            yield as_json(cells) + "\n"


def json_line(cells: Entry) -> Iterator[str]:
    """One object, in pieces. A value that is an iterator is streamed as an array."""
    for place, (name, value) in enumerate(cells.items()):
        yield f"{', ' if place else '{'}{as_json(name)}: "
        if isinstance(value, Iterator):
            yield "["
            yield from (", " * (number > 0) + as_json(each) for number, each in enumerate(value))
            yield "]"
        else:
            yield as_json(value)
    yield "}\n"


def as_json(value: object) -> str:
    return _UNSAFE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", _encode(value))


def as_markdown(listing: Listing) -> Iterator[str]:
    yield f"| {' | '.join(listing.shown)} |\n|{' --- |' * len(listing.shown)}\n"
    for entry in listing.entries:
        yield f"| {' | '.join(_markdown_cell(entry[name]) for name in listing.shown)} |\n"


def _markdown_cell(value: Any) -> str:
    if isinstance(value, list):
        more = [f"and {value.more:,} more"] if isinstance(value, Several) and value.more else []
        return "<br>".join([*map(_markdown_cell, value), *more])
    text = redact(cell_text(value))  # Markdown is for tickets and job summaries.
    # As code, a URL needs no escapes, and a dubious one cannot be clicked by mistake.
    return f"`{text}`" if _PLAIN_URL.fullmatch(text) else _MARKDOWN.sub(r"\\\g<0>", text)


FORMATS: dict[str, Callable[[Listing], Iterator[str]]] = {
    "csv": as_csv,
    "jsonl": as_jsonl,
    "markdown": as_markdown,
}
