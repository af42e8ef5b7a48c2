"""Recognising a link that acts on the site, so that it is never requested.

A link gives itself away by its element, its text or its URL. A reason is worded for the row's note.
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
    origin_of,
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

_WRITING_METHODS = frozenset({"post", "put", "patch", "delete"})
_CONFIRM = re.compile(r"confirm(?!ed)|are ?you ?sure", re.IGNORECASE)
_SUBMITS = re.compile(r"\.(submit|requestSubmit|post)\s*\(")
_ACTION_ICON = re.compile(
    r"(?<![a-z])(danger|destructive|del|delete|remove|trash|edit|pencil|undo|approve|lock|unlock"
    r"|bin|power-off|(log|sign)[_-]?out)(?![a-z])|[🗑❌\u00d7✖✕✘✎✏]"
)
# Applications remember these for the user who follows such a link.
_PREFERENCES = frozenset({"layout", "skin", "style", "theme", "zoom"})

_CART = r"(cart|basket|bag|wish-?list|compare|warenkorb|panier|carrito|carrello|winkelwagen)"
_MAY_BE_A_CART = re.compile(rf"{_CART}|buy|add_product").search
_NAMES_A_CART = re.compile(rf"(add(to|2)?|shopping|ajax)?{_CART}").fullmatch
_CHANGES_A_CART = re.compile(
    r"(add|remove)(to\w*|item|product)?|change|clear|empty|update"
).fullmatch
_CART_FILLERS = frozenset({"ajax", "from", "item", "my", "product", "shopping", "to"})
_BUYS = re.compile(r"[?&=](buy[_-]?now|add_product)([&=]|$)|/cart/\d+:\d+")
_CART_IN_TEXT = re.compile(
    r"""add\ to\ (my\ |shopping\ )?(cart|basket|bag|wish\ ?list|compare)|in\ den\ warenkorb
       |ajouter\ au\ panier|(añadir|agregar)\ (al\ carrito|a\ la\ cesta)|aggiungi\ al\ carrello
       |adicionar\ ao\ carrinho|(toevoegen\ aan|in)\ winkelwagen|(dodaj\ )?do\ koszyka
       |(добавить\ )?в\ корзину|(加入|添加到|放入)(购物车|購物車)""",
    re.IGNORECASE | re.VERBOSE,
)
_SMALL_ID = re.compile(r"(?!(19|20)\d\d)\d+")
_IDENTIFIER = re.compile(r"[a-z]+(_[a-z]+|[A-Z][a-z]+){1,3}")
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
            if _CONFIRM.search(value):
                cues.add("confirm")
        elif _sets_a_method(name, value):
            cues.add("method")
        elif _CONFIRM.search(value if name == "class" else name):
            cues.add("confirm")
        elif "csrf" in name or "nonce" in name:
            cues.add("token")
    return next((cue for cue in _FOR_CUE if cue in cues), None)


def _sets_a_method(name: str, value: str) -> bool:
    """As `data-method="delete"` and `hx-delete="/posts/1"` do."""
    last_word = name.rpartition("-")[2]
    if last_word in ("method", "verb"):
        return value.lower() in _WRITING_METHODS
    return last_word in _WRITING_METHODS and not value.isalnum()


@lru_cache(1024)
def is_action_icon(markup: str, tooltip: str) -> bool:
    """`markup` has the classes, file names and signs of a link that has no words of its own."""
    is_named = _ACTION_ICON.search(markup.lower())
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
        if (verb := verbs.imperative_in(link.text)) and not _is_slug_of(link):
            return Evidence(f"its link's text says '{verb}'", False)
        if link.is_nofollow:
            return Evidence("its link is nofollow, and the crawl is logged in", False)
    # In a list of products, this text may lead to the product's page.
    if len(link.text) > 4 and _CART_IN_TEXT.search(link.text) and not _is_slug_of(link):
        return Evidence(_ADDS_TO_CART, False)
    return None


def _is_slug_of(link: Link) -> bool:
    """Whether the URL is named after the text, which is then a title."""
    name = "".join(_segments(link.url)[-1:]).partition(".")[0]
    return verbs.words_of(link.text) == verbs.words_of(name)


def _is_cart_word(word: str) -> bool:
    return bool(word in _CART_FILLERS or _NAMES_A_CART(word) or _CHANGES_A_CART(word))


def _changes_a_cart(url: str) -> bool:
    if not _MAY_BE_A_CART(url.lower()) or looks_like_asset(url):
        return False
    parts = re.split(r"[/?&=.]", unquote(url.removeprefix(origin_of(url))))
    # With any other word, as in `plastic-bag-update`, a part is an article's slug.
    phrases = (words for words in map(verbs.words_of, parts) if all(map(_is_cart_word, words)))
    words = [word for phrase in phrases for word in phrase]
    is_changed = any(map(_NAMES_A_CART, words)) and any(map(_CHANGES_A_CART, words))
    return is_changed or bool(_BUYS.search(url.lower()))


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
        if _changes_a_cart(url):
            return _ADDS_TO_CART
        if not has_session:
            return None
        if logout.in_url(url) and not looks_like_asset(url):
            return _LOGS_OUT
        if verb := self._verb_in_query(url) or self._verb_in_path(url):
            return f"its URL says '{verb}'"
        changed = dict(set(parameters_of(url)) - self._start_parameters)
        if not _PREFERENCES.isdisjoint(changed):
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
            if verb := _verb_in_segment(segments, place):
                return verb
        return None


def _verb_in_segment(segments: list[str], place: int) -> str | None:
    segment = segments[place]
    follows_an_id = place > 0 and segments[place - 1].isdecimal()
    # `/archive/5` is a command, and `/archive/2020` is not.
    has_an_id = follows_an_id or _SMALL_ID.fullmatch("".join(segments[place + 1 :]))
    for part in re.split(r"[:.;]", segment):
        if verbs.is_plain_verb(part.strip("_")) or (has_an_id and verbs.is_verb(part)):
            return part
        if place < len(segments) - 2:  # Far from the end, a word such as `mark` is a name.
            continue
        is_compound = _IDENTIFIER.fullmatch(part) or (follows_an_id and part.count("-") == 1)
        is_identifier = is_script(segment) or is_compound
        if verb := verbs.command_in(part):
            return verb
        if is_identifier and (verb := verbs.verb_in_identifier(part)):
            return verb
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
