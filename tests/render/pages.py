"""Helpers for test pages that scripts build."""

import json

from tests.support.server import ScriptedResponse

_ADD = (
    "const add = (href, within = document.body) =>"
    " within.append(Object.assign(document.createElement('a'), {href, text: 'added'}));"
)
LEAF = "<title>Leaf</title>"


def scripted(code, body="", **answer):
    """Return a page that runs `code`, which may call `add(href)` to add a link."""
    return ScriptedResponse(f"<!doctype html><body>{body}<script>{_ADD}{code}</script>", **answer)


def script(code, **answer):
    return ScriptedResponse(code, type="text/javascript", **answer)


def data(value, **answer):
    return ScriptedResponse(json.dumps(value), type="application/json", **answer)


def adding_from(url, options="{}"):
    """Return code that fetches a URL, and adds a link to the path in its JSON response."""
    return f"fetch('{url}', {options}).then(r => r.json()).then(add, () => 0);"
