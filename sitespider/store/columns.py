"""Deriving a table's columns from a dataclass, so that each column is declared once."""

from typing import get_args, get_type_hints


def columns_of(cls: type) -> str:
    """Give its fields as a `Batch` names columns, such as `id int, url text`."""
    return ", ".join(f"{name} {_column_type(hint)}" for name, hint in get_type_hints(cls).items())


def _column_type(hint: object) -> str:
    return "int" if {hint, *get_args(hint)} & {int, bool} else "text"
