"""A subclass's values as JSON. Reading them back runs no code from the file."""

import base64
import json
import sys
from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from itemadapter import ItemAdapter

_TAG = "$type"
# For each type that JSON lacks: how to make it plain, and how to get it back.
_TYPES: dict[type, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    bytes: (lambda value: base64.b64encode(value).decode(), base64.b64decode),
    tuple: (list, tuple),
    set: (list, set),
    frozenset: (list, frozenset),
    dict: (lambda value: [list(pair) for pair in value.items()], dict),
    datetime: (datetime.isoformat, datetime.fromisoformat),
    date: (date.isoformat, date.fromisoformat),
    Decimal: (str, Decimal),
}
_READERS = {kind.__name__: read for kind, (_, read) in _TYPES.items()}


def dumps(value: object, *, or_as_text: bool = False) -> str:
    """Serialize a value. One that could not be restored raises TypeError, or is stored as text."""
    return json.dumps(_plain(value, or_as_text))


def loads(text: str) -> Any:
    return json.loads(text, object_hook=_restored)


def _plain(value: Any, or_as_text: bool) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list):
        return [_plain(each, or_as_text) for each in value]
    if isinstance(value, dict) and all(isinstance(key, str) and key != _TAG for key in value):
        return {key: _plain(each, or_as_text) for key, each in value.items()}
    for kind, (write, _) in _TYPES.items():
        if isinstance(value, kind):
            return {_TAG: kind.__name__, "value": _plain(write(value), or_as_text)}
    if ItemAdapter.is_item(value):
        fields = _plain(dict(ItemAdapter(value)), or_as_text)
        return {_TAG: class_name_of(value), "value": fields}
    if or_as_text:
        return str(value)
    raise TypeError(f"a {type(value).__name__} cannot be stored")


def _restored(plain: dict[str, Any]) -> Any:
    if _TAG not in plain:
        return plain
    name, value = plain[_TAG], plain["value"]
    if name in _READERS:
        return _READERS[name](value)
    # Only an item class that is already imported. Without it, the fields alone will do.
    kind = imported_class(name)
    try:
        return kind(**value) if ItemAdapter.is_item_class(kind) else value
    except TypeError, KeyError, ValueError:
        return value


def class_name_of(value: object) -> str:
    return f"{type(value).__module__}:{type(value).__name__}"


def imported_class(name: str) -> Any:
    module, _, class_name = name.partition(":")
    return getattr(sys.modules.get(module), class_name, None)
