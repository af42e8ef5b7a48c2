"""Reads and applies a `_redirects` file, as Netlify, Cloudflare Pages and GitLab Pages do."""

import re
from collections import defaultdict
from typing import NamedTuple
from urllib.parse import parse_qsl, quote, unquote, urlsplit

_LINE = re.compile(
    r"""(?P<source>(?:/|https?://)\S*) (?P<query>(?:\s+[^\s/=]+=\S*)*) \s+ (?P<target>\S+)
        (?:\s+(?P<status>[1-5]\d\d)(?P<forced>!)?)? (?P<conditions>(?:\s+\w+=\S*)*) (?:\s+\#.*)?""",
    re.VERBOSE,
)
_PLACEHOLDER = re.compile(r":([A-Za-z]\w*)")
# A proxy's signature is the only condition that holds for every visitor.
_FOR_SOME_VISITORS = re.compile(r"\s(?!signed=)\w+=", re.IGNORECASE)


class Match(NamedTuple):
    """Where a rule sends a URL. With status 200 the host serves the target in the URL's place."""

    target: str
    status: int
    # Whether the rule has one target for any number of URLs, as a single-page app's does.
    is_catch_all: bool


class _Rule(NamedTuple):
    line: int
    segments: list[str]
    # What follows the `*`, or None if the source has none. `segments` is what comes before.
    suffix: str | None
    query: dict[str, str]
    target: str
    status: int
    is_forced: bool

    def match(self, path: str, query: dict[str, str]) -> Match | None:
        values = self._path_values(path)
        if values is None or not self.query.keys() <= query.keys():
            return None
        for name, wanted in self.query.items():
            if wanted.startswith(":"):
                values[wanted[1:]] = query[name]
            elif wanted != query[name]:
                return None
        escaped = {name: quote(value) for name, value in values.items()}
        target = _PLACEHOLDER.sub(lambda found: escaped.get(found[1], found[0]), self.target)
        return Match(target, self.status, bool(values) and target == self.target)

    def _path_values(self, path: str) -> dict[str, str] | None:
        """Return what the placeholders stand for, or None if the path does not match."""
        count, values = len(self.segments), {}
        if self.suffix is None:
            parts, wanted = path.removesuffix("/").split("/"), self.segments
        else:
            # `/news/*` also matches `/news`.
            *parts, rest = (path + "/" * (path.count("/") < count - 1)).split("/", count - 1)
            *wanted, prefix = self.segments
            if not (rest.startswith(prefix) and rest[len(prefix) :].endswith(self.suffix)):
                return None
            values["splat"] = rest[len(prefix) :].removesuffix(self.suffix)
        if len(parts) != len(wanted):
            return None
        for part, segment in zip(parts, wanted, strict=True):
            if part and _PLACEHOLDER.fullmatch(segment):
                values[segment[1:]] = part
            elif part != segment:
                return None
        return values


class RedirectRules:
    """The rules for the site at `origin`. As on a host, a line that is no rule is passed over."""

    def __init__(self, text: str, origin: str) -> None:
        self._by_path: dict[str, list[_Rule]] = defaultdict(list)
        self._with_wildcards: list[_Rule] = []
        for number, line in enumerate(text.splitlines()):
            found = _LINE.fullmatch(line.strip())
            if not found or _FOR_SOME_VISITORS.search(found["conditions"]):
                continue
            source, star, suffix = unquote(found["source"].removeprefix(origin)).partition("*")
            source = source if star else source.removesuffix("/")
            rule = _Rule(
                line=number,
                segments=source.split("/"),
                suffix=suffix if star else None,
                query=dict(each.split("=", 1) for each in found["query"].split()),
                target=found["target"],
                status=int(found["status"] or 301),
                is_forced=bool(found["forced"]),
            )
            is_literal = not (star or "/:" in source)
            (self._by_path[source] if is_literal else self._with_wildcards).append(rule)

    def match(self, url: str, *, has_file: bool) -> Match | None:
        """Apply the first rule that fits. A file hides each rule whose status has no `!`."""
        if not (self._by_path or self._with_wildcards):
            return None
        parts = urlsplit(url)
        path, query = unquote(parts.path), dict(parse_qsl(parts.query, keep_blank_values=True))
        rules = sorted([*self._by_path.get(path.removesuffix("/"), ()), *self._with_wildcards])
        matches = (rule.match(path, query) for rule in rules if rule.is_forced or not has_file)
        return next(filter(None, matches), None)
