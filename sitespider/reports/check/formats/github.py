"""Findings as GitHub Actions' workflow commands, which become annotations."""

from collections.abc import Iterable, Iterator

from sitespider.reports.check.formats.message import message_of, shareable
from sitespider.reports.core.listing import Entry

_IN_A_PROPERTY = str.maketrans({"%": "%25", ":": "%3A", ",": "%2C"})


def as_github(entries: Iterable[Entry], incomplete: str | None) -> Iterator[str]:
    for entry in entries:
        properties = {"title": entry["problem"]}
        if entry["file"]:
            properties |= {"file": entry["file"], "line": entry["line"], "col": entry["column"]}
        # The log shows only the message, so that has the place too.
        message = f"{entry['where']}: {message_of(entry)}"
        yield _command("error" if entry["fails"] else "warning", properties, message)
    if incomplete:
        yield _command("error", {"title": "incomplete"}, incomplete)


def _command(level: str, properties: dict[str, object], message: str) -> str:
    listed = ",".join(
        f"{name}={shareable(str(value)).translate(_IN_A_PROPERTY)}"
        for name, value in properties.items()
        if value
    )
    return f"::{level} {listed}::{shareable(message).replace('%', '%25')}\n"
