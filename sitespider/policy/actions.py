"""Recognising a link that acts on the site, so that it is never requested.

Each function gives the reason, worded for the row's note, or None.
"""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Literal, NamedTuple
from urllib.parse import unquote, unquote_plus

from sitespider.items import Link
from sitespider.policy import logout, tokens, verbs
from sitespider.policy.urls import (
    OPERATION_PARAMETERS,
    host_and_port,
    is_script,
    looks_like_asset,
    parameters_of,
    path_of,
)

# What a link's element says of it, beyond its URL and text.
Cue = Literal["method", "confirm", "token", "icon"]

FORM = "a form is sent to it"


class Evidence(NamedTuple):
    note: str
    # False if it condemns this link alone, so that a plain link to the same URL is still followed.
    condemns_url: bool


_FOR_CUE: dict[Cue, Evidence] = {
    # GET /posts/1 shows the post that the link would DELETE.
    "method": Evidence("its link is a form in disguise", False),
    "confirm": Evidence("its link asks for confirmation", True),
    "token": Evidence("its link carries a CSRF token", True),
    "icon": Evidence("its link's icon or tooltip is that of an action", True),
}
_LOGS_OUT = "it would log the crawl out"
_ADDS_TO_CART = "it adds to a cart"

_METHOD_ATTRIBUTE = re.compile(r".*[-:](method|verb)|(data-)?(hx-)?(post|put|patch|delete)")
_SUBMITS = re.compile(r"\.(submit|requestSubmit|post)\s*\(")
_CONFIRMS = re.compile(r"confirm\w*\s*\(|are ?you ?sure", re.IGNORECASE)
_ACTION_CLASS = re.compile(
    r"(?<![a-z])(danger|destructive|del|delete|remove|trash|edit|pencil|undo|approve|lock|unlock"
    r"|power-off|(log|sign)[_-]?out)(?![a-z])"
)
# Applications remember these for the user who follows such a link.
_PREFERENCES = frozenset({"layout", "skin", "style", "theme", "zoom"})

_CART = r"(cart|basket|bag|wish-?list|compare|warenkorb|panier|carrito|carrello|winkelwagen)"
_CART_IN_URL = re.compile(
    rf"""[/?&=_.-](add|ajax)[_-]?(to|2)?[_-]?{_CART}(\.\w+)?([/?&=]|$)
       | [/=]{_CART}[/_.-]?(add|remove|change|clear|update)(\.\w+|_?item)?([/?&=]|$)
       | [/=]{_CART}(\.\w+|/)?[?&](.*&)?(add|remove|(action|a|do)=(add|remove))([=&]|$)
       | [/?&=](buy[_-]?now|add_product)([/?&=]|$)""",
    re.VERBOSE,
)
_MAY_BE_A_CART = re.compile(rf"{_CART}|buy|add_product").search
_CART_IN_TEXT = re.compile(
    r"""\W*(add\ to\ (my\ |shopping\ )?(cart|basket|bag)|in\ den\ warenkorb(\ legen)?
       |ajouter\ au\ panier|(añadir|agregar)\ (al\ carrito|a\ la\ cesta)|aggiungi\ al\ carrello
       |adicionar\ ao\ carrinho|(toevoegen\ aan|in)\ winkelwagen|(dodaj\ )?do\ koszyka
       |(добавить\ )?в\ корзину|(加入|添加到|放入)(购物车|購物車))\W*""",
    re.IGNORECASE | re.VERBOSE,
)
_ADMIN_SEGMENT = re.compile(
    r"(\w+[_-])?admin(istrator|istration|cp|[_-]?panel)?(\.\w+)?|adm|acp|modcp|backend|backoffice"
    r"|control-?panel|verwaltung"
)
# After these, `admin` is a person or a topic.
_NAMES_FOLLOW = re.compile(r"(author|user|member|profile|tag|topic|doc|label)s?|category|people|u")


def cue_in(attributes: Mapping[str, str | None]) -> Cue | None:
    """What the attributes of an `a` or `area` element give away."""
    cues: set[Cue] = set()
    for name, written in attributes.items():
        value = written or ""
        if name.startswith("on"):
            if _SUBMITS.search(value):
                cues.add("method")
            if _CONFIRMS.search(value):
                cues.add("confirm")
        elif _METHOD_ATTRIBUTE.fullmatch(name) and value.lower() != "get":
            cues.add("method")
        elif "confirm" in name or (name == "class" and "confirm" in value.lower()):
            cues.add("confirm")
        elif "csrf" in name or "nonce" in name:
            cues.add("token")
    return next((cue for cue in _FOR_CUE if cue in cues), None)


@lru_cache(1024)
def is_action_icon(classes: str, tooltip: str) -> bool:
    """For a link with no words of its own."""
    is_named = _ACTION_CLASS.search(classes.lower())
    return bool(is_named or logout.in_text(tooltip) or verbs.command_in(tooltip))


def in_link(link: Link, cue: Cue | None, *, has_session: bool) -> Evidence | None:
    """What a link says of itself, whatever its URL."""
    if cue and (has_session or cue != "icon"):
        return _FOR_CUE[cue]
    if has_session:
        # A manual links to `api.html#remove` with the text "remove".
        if logout.in_text(link.text):
            return Evidence(_LOGS_OUT, not link.fragment)
        if verb := verbs.command_in(link.text):
            # "Cancel" and "Close" often lead back to a page.
            is_certain = not (link.fragment or verbs.is_ambiguous_verb(verb))
            return Evidence(f"its link's text says '{verb}'", is_certain)
        if "nofollow" in link.rel.split():
            return Evidence("its link is nofollow, and the crawl is logged in", False)
    # In a list of products, this text may lead to the product's page.
    if _CART_IN_TEXT.fullmatch(link.text):
        return Evidence(_ADDS_TO_CART, False)
    return None


class UrlGuard:
    """Judges URLs. What the start URL itself has is no evidence: the user asked for that."""

    def __init__(self, start: str, home: str) -> None:
        self._start_tokens = {*tokens.csrf_tokens(start), *tokens.csrf_tokens(home)}
        self._start_parts = {*_segments(start), *_segments(home)}
        self._start_parameters = {*parameters_of(start), *parameters_of(home)}
        self._admin_areas = {*_admin_areas(start), *_admin_areas(home)}

    def why_action(self, url: str, *, has_session: bool) -> str | None:
        for token in tokens.csrf_tokens(url):
            if token not in self._start_tokens:
                return "it carries a CSRF token or nonce"
        lowered = url.lower()
        if _MAY_BE_A_CART(lowered) and _CART_IN_URL.search(unquote(lowered)):
            return None if looks_like_asset(url) else _ADDS_TO_CART
        if not has_session:
            return None
        if logout.in_url(url) and not looks_like_asset(url):
            return _LOGS_OUT
        if verb := self._verb_in_query(url) or self._verb_in_path(url):
            return f"its URL says '{verb}'"
        if any(
            name in _PREFERENCES for name, _ in set(parameters_of(url)) - self._start_parameters
        ):
            return "it may save a preference of the user's"
        if not self._admin_areas.issuperset(_admin_areas(url)):
            return "it is in an admin area that the start URL is not in"
        return None

    def in_nofollow_link(self, link: Link) -> Evidence | None:
        """A site may let anybody edit or vote, and then marks those links for robots."""
        url, name = link.url, path_of(link.url).rpartition("/")[2]
        verb = self._verb_in_query(url) or verbs.command_in(link.text)
        if "." not in name or is_script(name):  # Not a file, such as `reset.txt`.
            verb = verb or self._verb_in_path(url)
        return Evidence(f"its link is nofollow, and says '{verb}'", False) if verb else None

    def _verb_in_query(self, url: str) -> str | None:
        for name, value in parameters_of(url):
            if (name, value) in self._start_parameters:
                continue
            parts = [unquote_plus(name), *re.split(r"[/:.]", unquote_plus(value))]
            read = verbs.verb_in if name.lower() in OPERATION_PARAMETERS else verbs.command_in
            if verb := verbs.command_in(parts[0]) or next(filter(None, map(read, parts[1:])), None):
                return verb
        return None

    def _verb_in_path(self, url: str) -> str | None:
        segments = _segments(url)[: -1 if looks_like_asset(url) else None]
        for place, segment in enumerate(segments):
            if segment in self._start_parts:
                continue
            follows_an_id = place > 0 and segments[place - 1].isdecimal()
            for part in re.split(r"[:.;]", segment):
                # Far from the end, a word such as `mark` or `watch` is a name.
                is_near_the_end = place >= len(segments) - 2
                if is_near_the_end and (verb := verbs.command_in(part)):
                    return verb
                if verbs.is_plain_verb(part.strip("_")) or (follows_an_id and verbs.is_verb(part)):
                    return part
        return None


def _segments(url: str) -> list[str]:
    return [unquote(segment) for segment in path_of(url).split("/") if segment]


def _admin_areas(url: str) -> list[str]:
    """The first part of the host, the path or the operation that names an admin area, if any."""
    names = [host_and_port(url)[0].partition(".")[0], *map(str.lower, _segments(url))]
    names += [value for name, value in parameters_of(url) if name in OPERATION_PARAMETERS]
    for place, name in enumerate(names):
        is_a_name = place > 0 and _NAMES_FOLLOW.fullmatch(names[place - 1])
        has_more = place < len(names) - 1
        if (_ADMIN_SEGMENT.fullmatch(name) and not is_a_name) or (name == "settings" and has_more):
            return [name]
    return []
