"""Reads a list of URLs from a text or CSV file, guessing its separator and its URL column."""

import csv
import io
import re
from collections import Counter
from itertools import takewhile
from pathlib import Path

from sitespider import limits
from sitespider.errors import UsageError
from sitespider.parse.encoding import decode
from sitespider.policy import urls

_WHOLE_URL = re.compile(r"https?:", re.IGNORECASE)
_BARE_URL = re.compile(
    r"(?![^/]*\.(csv|tsv|txt|xlsx?|ods|html?|php)$)"  # A file's name, in a title row.
    r"(//)?(([\w-]+\.)+[^\W\d_]{2,}|localhost|\d+(\.\d+){3})(:\d+)?([/?#].*)?",
    re.IGNORECASE,
)
_PATH = re.compile(r"/(?!/)")
_MEANT_AS_URL = re.compile(rf"{_PATH.pattern}|[^\s#/]*:/|https?/", re.IGNORECASE)
_DESTINATION = re.compile(
    r"\b(new|target|destination|expected|final)(\b|_)|^to(\b|_)|[\W_]to\W*$", re.IGNORECASE
)
_SPACED_URLS = re.compile(r"(https?:\S*[^\s,;|] +)+https?:\S+", re.IGNORECASE)
_HOLDS_URL = re.compile(r"\w\.[^\W\d]|://|\d\.\d+\.\d|localhost")
_STARTS_URL = re.compile(r"https?:|/|www\.", re.IGNORECASE)
_URL_CONTINUATION = re.compile(r"^[_%+]|[/=&?]|\.\w+$")
_TRAILING_COMMENT = re.compile(r"([,;|]\s|\s#).*")
_SEPARATORS = "\t;,| "
_SAMPLE_LINES = 200
_SENTINEL = "end"


def read_url_list(path: str) -> list[str]:
    """Return the URLs in the file's order.

    In a table of redirects they come from the old URLs' column, not from one headed "new" or "to".
    """
    text = read_text_file(path)
    rows = _rows(text, path)
    column = _url_column(rows)
    if column is None:
        raise UsageError(
            f"'{path}' holds no URLs: put one on each line, such as https://example.com/a."
        )
    found = []
    for number, row in enumerate(rows, start=1):
        cell = row[column] if column < len(row) else ""
        url = urls.absolute(urls.with_scheme(cell)) if _is_url(cell) else None
        if url:
            found.append(url)
        elif _WHOLE_URL.match(cell) or _MEANT_AS_URL.match(cell):
            raise UsageError(
                f"Row {number} of '{path}' has '{cell}', which is not a whole URL: "
                "correct or remove it."
            )
    return found


def read_text_file(path: str) -> str:
    """Read and decode a user's file. Raises UsageError if that is not possible."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(limits.URL_LIST_SIZE + 1)
    except OSError as error:
        raise UsageError(f"Cannot read '{path}': {error.strerror}. Check the path.") from None
    if len(data) > limits.URL_LIST_SIZE:
        raise UsageError(f"'{path}' is over {limits.URL_LIST_SIZE // limits.MiB} MiB: split it.")
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise UsageError(f"'{path}' is a workbook: save it as CSV or text.")
    return decode(data)


def _rows(text: str, path: str) -> list[list[str]]:
    lines = ["" if _is_comment(line) else line for line in text.splitlines()]
    separator = _separator([line.strip(" ") for line in lines if line.strip()][:_SAMPLE_LINES])
    if separator is None:
        return [[_TRAILING_COMMENT.sub("", line.strip()).strip('"')] for line in lines]
    # Parse the original lines, since an apparent comment may end a quoted cell. If a quote never
    # closes, the sentinel line ends up inside it.
    *rows, last = _split([*text.splitlines(), _SENTINEL], separator)
    if last != [_SENTINEL]:
        raise UsageError(f"Row {len(rows) + 1} of '{path}' has a quote that never closes: mend it.")
    rows = [[] if row and _is_comment(row[0]) else [cell.strip() for cell in row] for row in rows]
    filled = list(filter(None, rows))
    # URLs typed one after another on a single line are a list too.
    return [[cell] for cell in filled[0]] if len(filled) == 1 else rows


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("# ")


def _split(lines: list[str], separator: str) -> list[list[str]]:
    csv.field_size_limit(limits.URL_LIST_SIZE)
    source = io.StringIO("\n".join(lines))
    return list(csv.reader(source, delimiter=separator, skipinitialspace=True))


def _separator(lines: list[str]) -> str | None:
    """Return a table's separator, or None for a plain list, whose URLs may contain commas."""
    data = [line for line in lines if _HOLDS_URL.search(line)]
    if data and all(_SPACED_URLS.fullmatch(line) for line in data):
        return " "
    headings = "".join(line for line in lines if not _HOLDS_URL.search(line))
    for separator in sorted(_SEPARATORS, key=lambda each: each == " " or each not in headings):
        rows = _split(data, separator)
        divided = [row for row in rows if len(row) > 1 and any(map(_is_url, row))]
        if not divided or (separator != "\t" and 2 * len(divided) <= len(rows)):
            continue
        is_named = separator != " " and separator in headings
        if is_named or separator == "\t" or not all(map(_is_one_url, divided)):
            return separator
    return None


def _is_one_url(cells: list[str]) -> bool:
    """Whether the cells after the first read as the rest of its URL, and not as columns."""
    rest = cells[1:]
    if not _is_url(cells[0]) or any(not c or " " in c or _STARTS_URL.match(c) for c in rest):
        return False
    return "?" in cells[0] or bool(_URL_CONTINUATION.search("".join(rest)))


def _url_column(rows: list[list[str]]) -> int | None:
    """Return the index of the column of URLs, or None.

    A column of paths may be chosen, and is then refused. Otherwise a table of redirects would be
    read by its targets.
    """
    above = takewhile(lambda row: not any(map(_is_url, row)), rows)
    heading_rows = list(filter(any, above))
    header = dict(enumerate(heading_rows[-1])) if heading_rows else {}
    # Each form with its rank, the lowest winning. Under a heading, a path or a host is more often a
    # note beside a whole URL.
    forms = ((_WHOLE_URL.match, 0), (_PATH.match, 1 if header else 0), (_BARE_URL.fullmatch, 1))
    counts: Counter[int] = Counter()
    ranks: dict[int, int] = {}
    for row in rows:
        for n, cell in enumerate(row):
            if (rank := next((rank for fits, rank in forms if fits(cell)), None)) is not None:
                counts[n] += 1
                ranks[n] = min(rank, ranks.get(n, rank))
    most = max(counts.values(), default=0)
    full = [n for n, count in counts.items() if 2 * count > most]
    order = {n: (bool(_DESTINATION.search(header.get(n, ""))), ranks[n], n) for n in full}
    return min(order, key=order.__getitem__, default=None)


def _is_url(cell: str) -> bool:
    return bool(_WHOLE_URL.match(cell) or _BARE_URL.fullmatch(cell))
