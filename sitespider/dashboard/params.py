"""Reads and validates the current request's query parameters."""

from flask import request

from sitespider.errors import UsageError
from sitespider.reports.core.report import View

_NO_MAXIMUM = 10**12


def text_param(name: str) -> str:
    """Return a query parameter, or '' if it is absent. NULs are removed."""
    return request.args.get(name, "").replace("\0", "")


def int_param(name: str, default: int, maximum: int = _NO_MAXIMUM) -> int:
    """Return a query parameter that must be a whole number from 1 to `maximum`."""
    text = text_param(name) or str(default)
    if not (text.isascii() and text.isdigit() and len(text) < 20 and 1 <= int(text) <= maximum):
        upper = "up" if maximum == _NO_MAXIMUM else f"to {maximum:,}"
        raise UsageError(f"'{name}' needs a whole number from 1 {upper}, not '{text}'.")
    return int(text)


def requested_view() -> View:
    """Return the `filter` and `sort` parameters as a view of all matching rows."""
    return View(text_param("filter").strip(), text_param("sort"))
