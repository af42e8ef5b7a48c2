"""Detects *action* links, which change something on the site and so are never requested.

The evidence is in a link's element, its text or its URL. Each reason is worded for the row's note.
"""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Literal, NamedTuple
from urllib.parse import unquote, unquote_plus

from sitespider import limits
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

# Evidence in a link's element, other than its URL and text.
Cue = Literal["method", "confirm", "token", "icon"]

FORM = "a form is sent to it"


class Evidence(NamedTuple):
    """Why a link seems to be an action."""

    note: str
    # False if only this link is unsafe, so that a plain link to the same URL is still followed.
    applies_to_url: bool


_EVIDENCE_BY_CUE: dict[Cue, Evidence] = {
    # GET /posts/1 shows the post that the link would DELETE.
    "method": Evidence("its link is a form in disguise", False),
    "confirm": Evidence("its link asks for confirmation", True),
    "token": Evidence("its link carries a CSRF token", True),
    "icon": Evidence("its link's icon or tooltip is that of an action", True),
}
_LOGS_OUT = "it would log the crawl out"
_ADDS_TO_CART = "it adds to a cart"

_UNSAFE_METHODS = frozenset({"post", "put", "patch", "delete"})
_CONFIRM = re.compile(r"confirm(?!ed)|are ?you ?sure")
_METHOD_NAMES = ("method", "verb")
_TOKEN_NAME = re.compile(r"csrf|nonce")
_SUBMITS = re.compile(r"\.(submit|requestSubmit|post)\s*\(")
_ACTION_ICON = re.compile(
    r"(?<![a-z])(danger|destructive|del|delete|remove|trash|edit|pencil|undo|approve|lock|unlock"
    r"|bin|power-off|(log|sign)[_-]?out)(?![a-z])|[🗑❌\u00d7✖✕✘✎✏]"
)
_MAX_ICON_MARKUP = 4096
# Applications save these query parameters as the logged-in user's preferences.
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
    re.VERBOSE,
)
_SMALL_ID = re.compile(r"(?!(19|20)\d\d)\d+")
_MAX_ID_SEGMENTS = 8
_IDENTIFIER = re.compile(r"[a-z]+(_[a-z]+|[A-Z][a-z]+){1,3}")
_ADMIN_SEGMENT = re.compile(
    r"(\w+[_-])?admin(istrator|istration|cp|[_-]?panel)?(\.\w+)?|adm|acp|modcp|backend|backoffice"
    r"|control-?panel|verwaltung"
)
# After one of these path segments, `admin` is a user name or a topic.
_PRECEDES_A_NAME = re.compile(
    r"(author|user|member|profile|tag|topic|doc|label)s?|category|people|u"
)


def cue_in(attributes: Mapping[str, str | None]) -> Cue | None:
    """Return the cue in the attributes of an `a` or `area` element, if any."""
    cues: set[Cue] = set()
    for name in filter(_may_hold_a_cue, attributes):
        value = attributes[name] or ""
        if name.startswith("on"):
            if _SUBMITS.search(value):
                cues.add("method")
            if _CONFIRM.search(value.lower()):
                cues.add("confirm")
        elif _sets_a_method(name, value):
            cues.add("method")
        elif _CONFIRM.search((value if name == "class" else name).lower()):
            cues.add("confirm")
        elif _TOKEN_NAME.search(name):
            cues.add("token")
    return next(cue for cue in _EVIDENCE_BY_CUE if cue in cues) if cues else None


@lru_cache(1024)
def _may_hold_a_cue(name: str) -> bool:
    """Whether some value would make an attribute of this name a cue. Most names cannot be."""
    return (
        name == "class"
        or name.startswith("on")
        or name.rpartition("-")[2] in (*_METHOD_NAMES, *_UNSAFE_METHODS)
        or bool(_CONFIRM.search(name) or _TOKEN_NAME.search(name))
    )


def _sets_a_method(name: str, value: str) -> bool:
    """Whether an attribute sets an unsafe method, like `data-method=delete` or `hx-delete`."""
    last_word = name.rpartition("-")[2]
    if last_word in _METHOD_NAMES:
        return value.lower() in _UNSAFE_METHODS
    return last_word in _UNSAFE_METHODS and not value.isalnum()


def is_action_icon(markup: str, tooltip: str) -> bool:
    """Whether the icon or tooltip of a link with no words is that of an action.

    `markup` holds the link's classes, image file names and symbols.
    """
    # The cache keeps its keys, and an attribute may be as long as its page.
    return _is_action_icon(markup[:_MAX_ICON_MARKUP], tooltip[: limits.LINK_TEXT])


@lru_cache(1024)
def _is_action_icon(markup: str, tooltip: str) -> bool:
    is_named = _ACTION_ICON.search(markup.lower())
    return bool(is_named or logout.in_text(tooltip) or verbs.command_in(tooltip))


def link_evidence(link: Link, cue: Cue | None, *, has_session: bool) -> Evidence | None:
    """Return the evidence in a link's cue, text and `rel` that it is an action."""
    if cue and (has_session or cue != "icon"):
        return _EVIDENCE_BY_CUE[cue]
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
    text = link.text
    may_be_phrase = " " in text or not text.isascii()
    if may_be_phrase and _CART_IN_TEXT.search(text.lower()) and not _is_slug_of(link):
        return Evidence(_ADDS_TO_CART, False)
    return None


def _is_slug_of(link: Link) -> bool:
    """Whether the URL's last segment is the text as a slug, which makes the text a title."""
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


class UrlActionDetector:
    """Detects actions from URLs.

    Whatever the start URL itself contains is not evidence, because the user asked for that URL.
    """

    def __init__(self, start: str, home: str) -> None:
        self._start_tokens = {*tokens.csrf_tokens(start), *tokens.csrf_tokens(home)}
        self._start_parts = {*_segments(start), *_segments(home)}
        self._start_parameters = {*parameters_of(start), *parameters_of(home)}
        self._admin_areas = {*_admin_areas(start), *_admin_areas(home)}

    def why_action(self, url: str, *, has_session: bool) -> str | None:
        """Return why a URL seems to be an action, or None. Most tests need a session."""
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

    def nofollow_evidence(self, link: Link) -> Evidence | None:
        """Return evidence if a nofollow link has a verb, even when the crawl has no session.

        A site that lets anybody edit or vote marks such links nofollow.
        """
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
            find_verb = verbs.verb_in if name.lower() in OPERATION_PARAMETERS else verbs.command_in
            if verb := verbs.command_in(parts[0]) or next(
                filter(None, map(find_verb, parts[1:])), None
            ):
                return verb
        return None

    def _verb_in_path(self, url: str) -> str | None:
        segments = _segments(url)
        if looks_like_asset(url):
            segments = segments[:-1]
        for index, segment in enumerate(segments):
            if segment in self._start_parts:
                continue
            if verb := _verb_in_segment(segments, index):
                return verb
        return None


def _verb_in_segment(segments: list[str], index: int) -> str | None:
    segment = segments[index]
    follows_an_id = index > 0 and segments[index - 1].isdecimal()
    # `/archive/5` is a command, and `/archive/2020` is not.
    rest = segments[index + 1 : index + 1 + _MAX_ID_SEGMENTS]
    has_an_id = follows_an_id or _SMALL_ID.fullmatch("".join(rest))
    names_a_script = is_script(segment)
    for part in re.split(r"[:.;]", segment):
        if verbs.is_plain_verb(part.strip("_")) or (has_an_id and verbs.is_verb(part)):
            return part
        if index < len(segments) - 2:  # Far from the end, a word such as `mark` is a name.
            continue
        is_compound = _IDENTIFIER.fullmatch(part) or (follows_an_id and part.count("-") == 1)
        is_identifier = names_a_script or is_compound
        if verb := verbs.command_in(part):
            return verb
        if is_identifier and (verb := verbs.verb_in_identifier(part)):
            return verb
    return None


def _segments(url: str) -> list[str]:
    return [unquote(segment) for segment in path_of(url).split("/") if segment]


def _admin_areas(url: str) -> list[str]:
    """Return the first host label, segment or operation that names an admin area, as a list."""
    names = [host_and_port(url)[0].partition(".")[0], *map(str.lower, _segments(url))]
    names += [value for name, value in parameters_of(url) if name in OPERATION_PARAMETERS]
    for index, name in enumerate(names):
        is_a_name = index > 0 and _PRECEDES_A_NAME.fullmatch(names[index - 1])
        has_more = index < len(names) - 1
        if (_ADMIN_SEGMENT.fullmatch(name) and not is_a_name) or (name == "settings" and has_more):
            return [name]
    return []
