"""The row that every URL gets, and the link that joins two rows."""

from dataclasses import dataclass, fields
from typing import Literal, NamedTuple

Result = Literal["ok", "redirect", "broken", "unverified", "skipped", "pending"]

Reason = Literal[
    "truncated",
    # broken
    "http-error",
    "dns",
    "refused",
    "timeout",
    "tls",
    "protocol",
    "invalid-url",
    "redirect-loop",
    # unverified
    "blocked",
    "rate-limited",
    "proxy",
    "network",
    # skipped
    "external",
    "asset",
    "robots",
    "depth",
    "excluded",
    "action",
    "endpoint",
    "trap",
    "private-address",
]

FETCHED: tuple[Result, ...] = ("ok", "redirect", "broken", "unverified")


@dataclass(slots=True)
class UrlRow:
    """One URL and what became of it. docs/database.md explains each field."""

    url: str
    status: int | None = None
    result: Result = "pending"
    reason: Reason | None = None
    internal: bool = False
    depth: int | None = None
    found_on: str | None = None
    redirect_to: str | None = None
    content_type: str | None = None
    title: str | None = None
    size: int | None = None
    elapsed_ms: int | None = None
    fetched_at: str | None = None


ROW_FIELDS = tuple(field.name for field in fields(UrlRow))

LinkKind = Literal[
    "a",
    "area",
    "frame",
    "iframe",
    "refresh",
    "form",
    "img",
    "media",
    "script",
    "stylesheet",
    "link",
    "css",
]

PAGE_KINDS: frozenset[LinkKind] = frozenset({"a", "area", "frame", "iframe", "refresh"})


class Link(NamedTuple):
    """A reference from a page. When `valid` is false, `url` is the href as written."""

    url: str
    fragment: str
    kind: LinkKind
    text: str = ""
    rel: str = ""
    valid: bool = True

    @property
    def is_nofollow(self) -> bool:
        return "nofollow" in self.rel  # Some separate the relations with commas.
