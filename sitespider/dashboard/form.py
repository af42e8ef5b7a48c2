"""The form that starts or resumes a crawl. Its fields are generated from `OPTIONS`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sitespider.errors import CrawlError, UsageError, suggest
from sitespider.options import DEFAULTS, OPTIONS, Option, read_options, values
from sitespider.policy.urls import read_start_url
from sitespider.store.crawl import CrawlInfo

# Options that name a file are left out, so that a dashboard user cannot reach the server's files.
_FOR_FILES = ("clean_urls", "cache_age")
OFFERED = [
    name
    for name, option in OPTIONS.items()
    if option.metavar not in ("FILE", "FOLDER") and name not in _FOR_FILES
]
_ONLY_TO_RESUME = ("more", "retry")
_FILE = "FILE"


@dataclass(frozen=True)
class Field:
    """One option's input, with its current value and any error."""

    name: str
    option: Option
    value: str
    error: str | None

    @property
    def label(self) -> str:
        return self.name.replace("_", " ").capitalize()

    @property
    def choices(self) -> list[str]:
        choices = self.option.metavar.split("|")
        return ["" if each == _FILE else each for each in choices] if len(choices) > 1 else []

    @property
    def kind(self) -> str:
        """Which control to show: `switch`, `choice`, `lines`, `password` or `text`."""
        if self.option.read is values.switch:
            return "switch"
        if self.choices:
            return "choice"
        if self.option.repeatable:
            return "lines"
        return "password" if self.option.life == "secret" else "text"

    @property
    def default(self) -> str:
        return self.option.show(getattr(DEFAULTS, self.name))

    @property
    def is_on(self) -> bool:
        return str(self.value or self.default).lower() in ("1", "true")

    @property
    def is_changed(self) -> bool:
        if self.kind == "switch":
            return self.is_on != bool(getattr(DEFAULTS, self.name))
        return self.value not in ("", self.default)


@dataclass
class Form:
    """The values of a form's non-empty fields, and its errors, both by the option's name."""

    options: dict[str, Any] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, given: Mapping[str, Any], *, is_new: bool) -> Form:
        """Validate submitted values, for a new crawl or for one that is resumed."""
        given = {k: str(v) if isinstance(v, int | float) else v for k, v in given.items()}
        form = cls({name: value for name, value in given.items() if value not in ("", None, [])})
        for name, value in form.options.items():
            try:
                _check(name, value, is_new)
            except UsageError as error:
                form.errors[name] = str(error)
        if is_new and not str(form.options.get("start_url", "")).strip():
            form.errors["start_url"] = "Give the address of a site, such as example.com."
        return form

    @classmethod
    def with_error(cls, options: Mapping[str, Any], error: CrawlError) -> Form:
        """Return the form of a crawl that failed to start, with the error at its likely field."""
        named = [word for word in re.findall(r"\w+", str(error)) if word in options]
        name = named[0] if named and isinstance(error, UsageError) else "start_url"
        return cls(dict(options), {name: str(error)})

    @classmethod
    def from_crawl(cls, info: CrawlInfo) -> Form:
        """Return a form that is filled in to repeat a crawl."""
        kept = info.options.kept
        changed = [name for name in OFFERED if name in kept and kept[name] != DEFAULTS.kept[name]]
        options = {name: OPTIONS[name].show(kept[name]) for name in changed if name != "since"}
        return cls({"start_url": info.start_url} | options)

    def __getitem__(self, name: str) -> Field:
        """Return a field. A secret is never sent back, even one that is written in the URL."""
        value = "" if OPTIONS[name].life == "secret" else self.options.get(name, "")
        if name == "start_url":
            value = re.sub(r"^([^/]*//)?[^/]*@", r"\1", str(value))
        shown = "\n".join(value) if isinstance(value, list) else str(value)
        return Field(name, OPTIONS[name], shown, self.errors.get(name))

    @property
    def advanced_fields(self) -> list[Field]:
        return [self[name] for name in OFFERED if name not in ("start_url", *_ONLY_TO_RESUME)]

    @property
    def shows_advanced_fields(self) -> bool:
        return any(each.error or each.is_changed for each in self.advanced_fields)

    @property
    def other_errors(self) -> list[str]:
        """The errors of options that have no field on the form."""
        shown = {"start_url", *(each.name for each in self.advanced_fields)}
        return [error for name, error in self.errors.items() if name not in shown]


def _check(name: str, value: object, is_new: bool) -> None:
    """Raise a `UsageError` if the dashboard must not accept this value for this option."""
    if name not in OPTIONS:
        raise UsageError(f"There is no option '{name}': {suggest(name, OFFERED)}")
    option = OPTIONS[name]
    choices = option.metavar.split("|")
    if name not in OFFERED or (_FILE in choices and (value == _FILE or value not in choices)):
        raise UsageError(f"The dashboard cannot name a file for {name}: use the command line.")
    if name == "start_url" and not is_new:
        raise UsageError("A crawl keeps its start_url: start another for a new one.")
    parts = value if isinstance(value, list) and option.repeatable else [value]
    if not all(isinstance(part, str) and "\0" not in part for part in parts):
        raise UsageError(f"The option {name} needs plain text.")
    read_options({name: value})
    if name == "start_url" and str(value).strip():
        read_start_url(str(value).strip())
