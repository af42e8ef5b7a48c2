"""Groups URLs into patterns, and decides which links are *suspects* for trap detection.

*Machinery* is what an application generates around a page: histories, print views, sort orders. A
suspect is a URL that may be machinery or part of a crawler trap. Suspects with the same pattern
share a budget of requests; see `traps`.
"""

import re
from functools import cached_property
from typing import NamedTuple
from urllib.parse import unquote_plus

from sitespider.items import Link
from sitespider.policy.urls import (
    OPERATION_PARAMETERS,
    is_script,
    origin_of,
    parameters_of,
    path_of,
)

_MAX_NAME_LENGTH = 300

_NUMBER = re.compile(r"(?<!%)(?<!%[0-9A-F])[0-9]+")
_SLUG_OR_ID = re.compile(r"(?=.*\d).{9,}|.{25,}")
# A segment that names one item, unlike a section such as `docs`.
_NAMES_AN_ITEM = re.compile(r"[\dA-Z_%-]")
_NAMESPACE = re.compile(r"([^:]+?)(:|%3A).", re.IGNORECASE)
_DATE_NAMES = frozenset({"y", "year", "m", "month", "week", "day", "date"})
# Parameters that select a page, by its id or its position in a list.
_SELECTOR_PARAMETER = re.compile(
    r"""(?i:p|id|.*[_-]id|[a-z]id|slug|title|name|article|post|product|item|node|doc|cat|category
       |page|paged|pg|offset|start|after|before|cursor)|.*[a-z]Id""",
    re.VERBOSE,
)
_LATER_PAGE = re.compile(r"[?&](paged?|pg|offset|start)=\d|/page/\d")
_DATE = re.compile(r"(19|20)\d\d(-?[01]\d)(-?[0-3]\d)?")


class Pattern(NamedTuple):
    """A group of suspect URLs. `signs` counts the signs of machinery in their links, up to 2."""

    signs: int
    name: str

    @property
    def rank(self) -> tuple[int, bool, str]:
        """The sort key. A URL whose links put it in several patterns gets the lowest."""
        return self.signs, self.name.endswith(("?*", "&*")), self.name


def pattern_of(url: str, *, any_page: bool = False, any_query: bool = False) -> str:
    """Return a URL's pattern.

    `/wiki/Ash?action=history&limit=5` gives `/wiki/*?action=history&limit=*`. With `any_page`, a
    page at the top level is a wildcard too. With `any_query`, so are the names of all parameters
    but the operation.
    """
    if not url.startswith(("http://", "https://")) or "/" not in url[len("https://") :]:
        return url
    parameters = dict(parameters_of(url))
    operations = [f"{name}={value}" for name, value in sorted(_operations(parameters).items())]
    others = {f"{_NUMBER.sub('N', name)}=*" for name in parameters.keys() - _operations(parameters)}
    query = "&".join([*operations, *(["*"] if any_query and others else sorted(others))])
    shape = _path_shape(path_of(url), any_page) + (f"?{query}" if query else "")
    return origin_of(url) + shape[:_MAX_NAME_LENGTH]


def narrow_pattern_of(url: str) -> str:
    """Return a pattern that keeps the whole path, so `/posts/5/edit` gives `/posts/N/edit`."""
    _, mark, query = url.partition("?")
    operations = _operations(dict(parameters_of(url)))
    parameters = (
        f"{name}=*" if equals and operations.get(name) != value else f"{name}{equals}{value}"
        for name, equals, value in (each.partition("=") for each in query.split("&"))
    )
    # If there is a query, it identifies the action, so slugs in the path become wildcards.
    segments = ("*" if query and each.count("-") > 1 else each for each in path_of(url).split("/"))
    return origin_of(url) + _NUMBER.sub("N", "/".join(segments) + mark + "&".join(parameters))


def regex_for_narrow(pattern: str) -> str:
    """Return a regular expression for exactly the URLs of a narrow pattern."""
    path, mark, query = pattern[len(origin_of(pattern)) :].partition("?")
    return f"//[^/]+{_as_regex(path, '[^/]*')}{_as_regex(mark + query, '[^&]*')}$"


def regex_for(pattern: str) -> str:
    """Return a regular expression for URLs with a pattern's path and at least its parameters."""
    path, _, query = pattern[len(origin_of(pattern)) :].partition("?")
    parameters = (each.removesuffix("=*") for each in query.split("&") if each not in ("", "*"))
    lookaheads = (f"(?=.*[?&;]{_as_regex(each, '.*')}(?![^=&;]))" for each in parameters)
    return f"//[^/]+{_as_regex(path.rstrip('/'), '[^?]*')}{''.join(lookaheads)}"


def _as_regex(text: str, wildcard: str) -> str:
    escaped = re.sub(r"[.^$+?{}\[\]\\|()]", r"\\\g<0>", text)
    return re.sub(r"[*N]", lambda found: wildcard if found[0] == "*" else r"[N\d]+", escaped)


def is_paginated(url: str) -> bool:
    return bool(_LATER_PAGE.search(url))


def _operations(parameters: dict[str, str]) -> dict[str, str]:
    """Return the parameters that name an operation, such as `action=history`."""
    return {
        name: value
        for name, value in parameters.items()
        if name.lower() in OPERATION_PARAMETERS
        and value
        and not any(map(str.isdigit, unquote_plus(value)))
    }


def _path_shape(path: str, any_page: bool) -> str:
    segments = [segment for segment in path.split("/") if segment]
    shape = []
    for index, segment in enumerate(segments[:2]):
        is_last = index == len(segments) - 1
        if namespace := _NAMESPACE.match(segment):
            shape.append(f"{namespace[1]}{namespace[2]}*" if is_last else segment)
        elif is_script(segment):
            shape.append(segment)
        elif index or _SLUG_OR_ID.fullmatch(segment) or (is_last and (any_page or "-" in segment)):
            break
        else:
            shape.append(_NUMBER.sub("N", segment))
    if len(segments) > len(shape):
        shape.append("*")
    return "/" + "/".join(shape)


def _modifiers(url: str) -> set[tuple[str, str]]:
    """Return the parameters that may only change how a page is displayed.

    A calendar's URL counts as having none, because its events may come after many empty months.
    """
    parameters = parameters_of(url)
    modifiers = {
        (name, value) for name, value in parameters if not _SELECTOR_PARAMETER.fullmatch(name)
    }
    is_calendar = any(name in _DATE_NAMES or _DATE.fullmatch(value) for name, value in modifiers)
    return set() if is_calendar else modifiers


def _comparable(text: str) -> str:
    return unquote_plus(text).replace("_", " ")


class LinkSource:
    """The facts about a page that decide whether its links are suspects."""

    def __init__(self, url: str, pattern: Pattern | None, *, is_fresh: bool, nofollow: bool):
        self.url = url
        self.pattern = pattern
        self.is_fresh = is_fresh
        self.nofollow = nofollow
        self.path = url.partition("?")[0]
        self.folder = self.path.removesuffix("/") + "/"
        self.last_segment = path_of(url).rstrip("/").rpartition("/")[2]

    @cached_property
    def parameters(self) -> dict[str, str]:
        return dict(parameters_of(self.url))

    @cached_property
    def modifiers(self) -> set[tuple[str, str]]:
        return _modifiers(self.url)

    @cached_property
    def names(self) -> set[str]:
        """The values by which another URL's query may name this page."""
        parameters = parameters_of(self.url)
        selectors = {value for name, value in parameters if _SELECTOR_PARAMETER.fullmatch(name)}
        return {_comparable(each) for each in selectors or {self.last_segment} if each}


def suspect_pattern(link: Link, url: str, source: LinkSource) -> Pattern | None:
    """Return the pattern of a link's target, or None if the link is not a suspect.

    `url` is the target row's URL. A link is not a suspect if its page is fresh, it is not nofollow,
    and it does not lead to a *variant* of that page: the same page with another parameter, or a URL
    made from the page's name.
    """
    nofollow = link.is_nofollow or source.nofollow
    is_chain = not source.is_fresh and origin_of(url) == origin_of(source.url)
    parent = source.pattern if is_chain else None
    name = None if parent or "?" in url else _path_variant(url, source)
    is_variant = _is_query_variant(url, source) if "?" in url else name is not None
    if source.is_fresh and not (nofollow or is_variant):
        return None
    # A nofollow link to `/terms` names one page. One to `/vote/17` is one of many.
    is_generated = parent or is_variant or "?" in url or _NUMBER.search(path_of(url))
    signs = 0
    if is_variant or _modifiers(url):
        signs += 1
    if nofollow and is_generated:
        signs += 1
    if _is_pager(link, source) and not (parent and parent.signs):
        signs = 0
    if parent and not (parent.signs or signs):
        return parent  # A chain of stale pages has one budget, however its URLs change.
    if parent and signs:
        # Machinery links to more machinery, with every combination of its parameters.
        return Pattern(signs, pattern_of(url, any_page=is_variant, any_query=True))
    return Pattern(signs, name or pattern_of(url, any_page=signs > 0))


def _is_pager(link: Link, source: LinkSource) -> bool:
    """Whether a link leads to a listing's next page, whatever the parameter is called."""
    if "next" in link.rel:
        return True
    if not (link.text.isdecimal() and len(link.text) < 10):
        return False
    return any(
        value == link.text and source.parameters.get(name, "1") == str(int(value) - 1)
        for name, value in parameters_of(link.url)
    )


def _path_variant(url: str, source: LinkSource) -> str | None:
    """Return a pattern if the path is the source's with another prefix or one more word."""
    bare, name = url.removesuffix("/"), source.last_segment
    if not name or name.startswith("index."):
        return None
    if bare.endswith((f"/{name}", f":{name}")):
        return pattern_of(url, any_page=True)
    word = bare.removeprefix(source.folder)
    if word.isalpha() and _NAMES_AN_ITEM.search(name):
        return f"{origin_of(url)}/*/{word}"[:_MAX_NAME_LENGTH]
    return None


def _is_query_variant(url: str, source: LinkSource) -> bool:
    if url.partition("?")[0] == source.path:
        return bool(_modifiers(url) - source.modifiers)
    names = source.names
    values = (_comparable(value).rstrip("/") for _, value in parameters_of(url))
    return any(re.split(r"[/:]", value)[-1] in names or value in names for value in values)
