"""Parses and applies robots.txt, following RFC 9309."""

import math
import re
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes

from sitespider.policy.urls import origin_of

TOKEN = "sitespider"

# A byte-order mark, whole or truncated.
_BOM = re.compile(rb"\A\xef(\xbb\xbf?)?")
# Like Google's parser, it accepts common misspellings, and white space in place of the colon.
_LINE = re.compile(
    r"""\s*+ (?: (?P<agent>user[- ]?agent) | (?P<allow>allow) | (?P<sitemap>site-?maps?)
               | (?P<disallow>diss?all?ow|diasllow|disallaw) | (?P<delay>crawl[- ]delay) )
        (?=[\s:]) \s*+ :?+""",
    re.IGNORECASE | re.VERBOSE,
)
_PRODUCT_TOKEN = re.compile(r"\*(?!\S)|[a-z_-]*", re.IGNORECASE)
_NEEDS_NO_ESCAPES = re.compile(r"[\w./~=-]*", re.ASCII).fullmatch
_ESCAPED_SLASH = re.compile("%2F", re.IGNORECASE)


def robots_text(body: bytes) -> str:
    """Decode a robots.txt body, and normalise its line endings."""
    text = _BOM.sub(b"", body).decode(errors="replace")
    return re.sub(r"\r\n?", "\n", text).replace("\0", "")


class _Rule(NamedTuple):
    """The greatest rule that matches decides. `parts` are what is between its wildcards."""

    length: int
    allows: bool
    parts: tuple[str, ...]

    def matches(self, target: str) -> bool:
        if not target.startswith(self.parts[0]):
            return False
        position = len(self.parts[0])
        for part in self.parts[1:]:
            if (position := target.find(part, position)) < 0:
                return False
            position += len(part)
        return True


class RobotsRules:
    """The rules, crawl delay and sitemaps that one robots.txt gives a user agent."""

    def __init__(self, text: str, agent: str = TOKEN) -> None:
        self.text = text
        self.delay: float = 0
        groups, self.sitemaps = _read_groups(text, {_token_of(agent), "*"})
        rules: set[_Rule] = set()
        for field, value in groups.get(_token_of(agent), groups.get("*", [])):
            if field == "delay":
                with suppress(ValueError):
                    self.delay = float(value) if 0 <= float(value) < math.inf else self.delay
            elif value:
                rules |= _rules_for(value, allows=field == "allow")
        self._rules = sorted(rules, reverse=True)
        self._with_wildcards = [rule for rule in self._rules if len(rule.parts) > 1]
        self._prefixes = tuple(rule.parts[0] for rule in self._rules if len(rule.parts) == 1)

    def allows(self, url: str) -> bool:
        if not self._rules:
            return True
        path, mark, query = url.removeprefix(origin_of(url)).partition("?")
        # An escaped `$` is `%24`, so this one can only match the end of a rule.
        target = f"{_normalised(path)}{_normalised(mark + query, is_query=True)}$"
        rules = self._rules if target.startswith(self._prefixes) else self._with_wildcards
        is_allowed = next((rule.allows for rule in rules if rule.matches(target)), True)
        return is_allowed or target == "/robots.txt$"


def _read_groups(text: str, wanted: set[str]) -> tuple[dict[str, list[tuple[str, str]]], list[str]]:
    """Return the fields and values for each wanted agent that is named, and the sitemaps."""
    groups: dict[str, list[tuple[str, str]]] = {}
    sitemaps = []
    agents: set[str] = set()
    has_rules = False
    for line in text.split("\n"):
        if not (found := _LINE.match(line)):
            continue
        field, value = found.lastgroup or "", line[found.end() :].partition("#")[0].strip()
        if field == "sitemap":
            sitemaps += [value] if value else []
        elif field == "agent":
            agents = (set() if has_rules else agents) | ({_token_of(value)} & wanted)
            has_rules = False
            for agent in agents:
                groups.setdefault(agent, [])
        else:
            has_rules = True
            for agent in agents:
                groups[agent].append((field, value))
    return groups, sitemaps


def _rules_for(pattern: str, *, allows: bool) -> set[_Rule]:
    """Return a pattern's rule, or two if an escaped slash in it may be of the path or the query."""
    bare = pattern.removesuffix("$")
    path, mark, query = bare.partition("?")
    prefix, star, rest = path.partition("*")
    rules = set()
    for may_be_query in (False, True):
        normal = _normalised_pattern(prefix) + star + _normalised_pattern(rest, may_be_query)
        normal += _normalised_pattern(mark + query, True) + pattern[len(bare) :]
        rules.add(_Rule(len(normal), allows, tuple(re.split(r"\*+", normal))))
    return rules


def _normalised_pattern(text: str, is_query: bool = False) -> str:
    return "*".join(_normalised(part, is_query=is_query) for part in text.split("*"))


def _normalised(text: str, *, is_query: bool = False) -> str:
    """Give one form for a character and its escape: RFC 9309, 2.2.2. A path keeps its `%2F`."""
    if _NEEDS_NO_ESCAPES(text):
        return text
    parts = [text] if is_query else _ESCAPED_SLASH.split(text)
    return "%2F".join(quote(unquote_to_bytes(part), "/=") for part in parts)


def _token_of(name: str) -> str:
    match = _PRODUCT_TOKEN.match(name.strip())
    return match[0].lower() if match else ""
