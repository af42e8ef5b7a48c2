"""Findings as SARIF 2.1.0, for code scanning."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from sitespider import __version__
from sitespider.reports.check.formats.message import message_of, shareable
from sitespider.reports.core.formats import as_json
from sitespider.reports.core.listing import Entry

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_RULES = {
    "broken": "A visitor's browser would fail on the link.",
    "missing-fragment": "The linked page has no such fragment.",
    "unverified": "The link could not be verified.",
    "redirect": "The link redirects.",
    "cloaked": "Only search engines or their visitors get the link.",
}
# RFC 3986 allows fewer characters than browsers do.
_ALLOWED_IN_A_URI = "%/:?@!$&'()*+,;="


def as_sarif(entries: Iterable[Entry], incomplete: str | None) -> Iterator[str]:
    rules = [{"id": name, "shortDescription": {"text": text}} for name, text in _RULES.items()]
    notifications = [{"level": "error", "message": _message(incomplete)}] if incomplete else []
    run = {
        "tool": {"driver": {"name": "sitespider", "version": __version__, "rules": rules}},
        "invocations": [
            {"executionSuccessful": not incomplete, "toolExecutionNotifications": notifications}
        ],
        "columnKind": "unicodeCodePoints",
        "results": list(map(_result, entries)),
    }
    yield as_json({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}) + "\n"


def _result(entry: Entry) -> dict[str, Any]:
    location: dict[str, Any] = {"artifactLocation": {"uri": _uri_of(entry)}}
    if entry["line"]:
        location["region"] = {"startLine": entry["line"], "startColumn": entry["column"] or 1}
    problem, _, excuse = entry["problem"].partition(" (")
    return {
        "ruleId": problem.replace(" ", "-"),
        "level": "error" if entry["fails"] else "note" if excuse else "warning",
        "message": _message(message_of(entry)),
        "locations": [{"physicalLocation": location}],
    }


def _uri_of(entry: Entry) -> str:
    if not (file := entry["file"]):
        return quote(shareable(entry["page"] or entry["url"]), _ALLOWED_IN_A_URI)
    return Path(file).as_uri() if Path(file).is_absolute() else quote(os.fsencode(file))


def _message(text: str) -> dict[str, str]:
    # In SARIF's plain text, brackets make a link.
    escaped = shareable(text).replace("\\", "\\\\").replace("[", r"\[").replace("]", r"\]")
    return {"text": escaped}
