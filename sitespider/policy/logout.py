"""Telling a link that logs out from a page about doing so, or about signing off a budget."""

import re
from urllib.parse import unquote

from sitespider.policy.urls import origin_of
from sitespider.policy.verbs import words_of

# In lower case, and matched with or without accents.
_MACRO = (
    r"(log ?(out|off)|sign ?out|abmelden|ausloggen|(se )?d[eé]conne(cter|xion)|cerrar sesi[oó]n"
    r"|salir|desconectar|sair|terminar sess[aã]o|esci|disconnetti|uitloggen|afmelden"
    r"|wyloguj( si[eę])?|logga ut|выход|вы[йи]ти|退出(登录)?|注销|登出|ログアウト)"
)
_SIGN_OFF = r"sign ?off"
# With an icon's name before it, or the user's or the site's after it.
_TEXT = re.compile(rf"(\w+ )?{_MACRO}|{_MACRO} (\w+|(of|from|as)( \w+){{1,4}})|{_SIGN_OFF}")
_WHOSE = r"(do|wp|user|account|session|auth|member|customer|admin|action|confirm|special)"
_URL_PART = re.compile(rf"({_WHOSE} ?)*{_MACRO}( ?{_WHOSE})?|{_SIGN_OFF}")
_IN_MARKUP = re.compile(
    rf"""(href|action|url)=["']?[^"'<>\s]{{0,200}}?(log|sign)[_-]?out\b|>\s*{_MACRO}\s*[<(]"""
)


def in_text(text: str) -> bool:
    words = re.findall(r"\w+", re.sub(r"\(.*|@\S+", "", text).lower())
    return bool(_TEXT.fullmatch(" ".join(words)))


def in_url(url: str) -> bool:
    """In its query, or at the end of its path, where a token may follow."""
    path, _, query = unquote(url.removeprefix(origin_of(url))).partition("?")
    parts = re.split(r"[/&=.;:]", "/".join([*path.strip("/").split("/")[-2:], query]))
    return any(_URL_PART.fullmatch(" ".join(words_of(part))) for part in parts)


def in_markup(body: bytes) -> bool:
    """Whether a page has a link, form or button that logs out, and so was served to a session."""
    return bool(_IN_MARKUP.search(body.decode(errors="replace").lower()))
