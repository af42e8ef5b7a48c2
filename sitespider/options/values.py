"""Parsers for option values as people type them.

Each raises ValueError with a description of what it expected, which goes into the error message.
"""

import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any
lazy import ssl

Reader = Callable[[Any], Any]

_SECONDS = {"ms": 0.001, "": 1, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_BYTES = {"": 1, "b": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmg", start=1)
    for suffix, base in (("", 1024), ("ib", 1024), ("b", 1000))
}
_BOOLEANS = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(
    ("0", "false", "no", "off"), False
)


def text(value: object) -> str:
    return str(value).strip()


def switch(value: object) -> bool:
    if (boolean := _BOOLEANS.get(text(value).lower())) is None:
        raise ValueError("1 or 0")
    return boolean


def whole_number(least: int, most: int = 10**12) -> Reader:
    def read(value: object) -> int:
        digits = re.sub(r"[,_ ](?=\d{3}(\D|$))", "", text(value))
        if not (re.fullmatch(r"[0-9]{1,18}", digits) and least <= int(digits) <= most):
            upper = f"to {most:,}" if most < 10**12 else "up"
            raise ValueError(f"a whole number from {least} {upper}")
        return int(digits)

    return read


def _quantity(value: object, units: dict[str, Any], expected: str) -> float:
    match = re.fullmatch(r"([0-9]+(?:\.[0-9]*)?|\.[0-9]+) *([a-z]*)", text(value).lower())
    if not match or match[2] not in units or not math.isfinite(float(match[1])):
        raise ValueError(expected)
    return float(float(match[1]) * units[match[2]])


def pause(value: object) -> float:
    """Parse a time into seconds. Unlike `duration`, it may be 0."""
    expected = "a time of up to 365 days, such as 0.5, 90s, 10m or 2h"
    if (seconds := _quantity(value, _SECONDS, expected)) > 365 * 86400:
        raise ValueError(expected)
    return seconds


def duration(value: object) -> float:
    if (seconds := pause(value)) < 0.001:
        raise ValueError("a time above zero")
    return seconds


def size(value: object) -> int:
    """Parse a size into bytes."""
    expected = "a size from 1 byte to 900MB, such as 500KB or 10MiB"
    # SQLite holds no value of a gigabyte or more.
    if not 1 <= (number := int(_quantity(value, _BYTES, expected))) <= 900_000_000:
        raise ValueError(expected)
    return number


def one_of(*choices: str) -> Reader:
    def read(value: object) -> str:
        if (choice := text(value).lower()) not in choices:
            raise ValueError(f"{', '.join(choices[:-1])} or {choices[-1]}")
        return choice

    return read


def _split_values(value: Any, separator: str) -> list[str]:
    """Split a string, or each string of a list, into its non-empty parts."""
    values = [value] if isinstance(value, str) else value
    parts = (part.strip() for each in values for part in re.split(separator, each))
    return [part for part in parts if part]


def hosts(value: object) -> list[str]:
    return _split_values(value, r"[,;\s]")


def names(value: object) -> list[str]:
    """Parse the names of query parameters, which people also type as `?sort=`."""
    found = [each.strip("?=") for each in _split_values(value, r"[,&\s]")]
    if not all(found) or any("=" in each for each in found):
        raise ValueError("a parameter's name without a value, such as sort")
    return found


def lines(value: object) -> list[str]:
    return _split_values(value, r"\n")


def login_page(value: object) -> str:
    if re.match(r"([^/]*//)?[^/]*@", text(value)):
        raise ValueError("a URL without the password, which belongs in auth")
    return text(value)


def header_value(value: object) -> str:
    if not text(value).isprintable():
        raise ValueError("one line of text")
    return text(value)


def pattern(value: str) -> re.Pattern[str]:
    try:
        return re.compile(value)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"a regular expression ({getattr(error, 'msg', error)})") from None


def patterns(value: object) -> list[str]:
    return [pattern(each).pattern for each in lines(value)]


def headers(value: object) -> list[str]:
    lines = _split_values(value, r"[\r\n]")
    if not all(re.fullmatch(r"[\w!#$%&'*+.^`|~-]+:[^\0]*", line, re.ASCII) for line in lines):
        raise ValueError("'Name: value'")
    return lines


def credentials(value: object) -> str:
    if ":" not in str(value):
        raise ValueError("user:password")
    return str(value)


def existing_file(value: object) -> str:
    path = Path(text(value)).expanduser()
    if not path.exists() or path.is_dir():
        raise ValueError("a file that exists")
    return str(path.absolute())


def certificates(value: object) -> str:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(path := existing_file(value))
    except OSError:
        raise ValueError("a file of certificates in PEM form") from None
    return path


def new_or_existing_file(value: object) -> str:
    if (path := Path(text(value)).expanduser()).is_dir():
        raise ValueError("a file's name")
    return str(path.absolute())


def existing_paths(value: Any) -> str:
    """Parse files and folders into their absolute paths, one a line."""
    paths = [
        Path(each).expanduser() for each in lines(value if type(value) is list else str(value))
    ]
    if not (paths and all(map(Path.exists, paths))):
        raise ValueError("a folder that exists")
    return "\n".join(dict.fromkeys(str(path.resolve()) for path in paths))
