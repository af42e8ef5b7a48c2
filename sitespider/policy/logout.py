"""Detects logout links, as distinct from pages about logging out or about a "sign-off"."""

import re
from urllib.parse import unquote

from sitespider.policy.urls import origin_of
from sitespider.policy.verbs import words_of

# In lower case, and matched with or without accents.
_LOG_OUT = (
    r"(log ?(out|off)|sign ?out|abmelden|ausloggen|(se )?d[eé]conne(cter|xion)|cerrar sesi[oó]n"
    r"|salir|desconectar|sair|terminar sess[aã]o|esci|disconnetti|uitloggen|afmelden"
    r"|wyloguj( si[eę])?|logga ut|выход|вы[йи]ти|退出(登录)?|注销|登出|ログアウト)"
)
_SIGN_OFF = r"sign ?off"
# The phrase may have an icon's name before it, or a user's or site's name after it.
_TEXT = re.compile(rf"(\w+ )?{_LOG_OUT}|{_LOG_OUT} (\w+|(of|from|as)( \w+){{1,4}})|{_SIGN_OFF}")
_AFFIX = r"(do|wp|user|account|session|auth|member|customer|admin|action|confirm|special)"
_URL_PART = re.compile(rf"({_AFFIX} ?)*{_LOG_OUT}( ?{_AFFIX})?|{_SIGN_OFF}")
_URL_IN_MARKUP = re.compile(r"""(?:href|action|url)=["']?([^"'<>\s]{0,210})""")
_URL_WORD = re.compile(r"(log|sign)[_-]?out\b")
_LABEL_IN_MARKUP = re.compile(rf">\s*{_LOG_OUT}\s*[<(]")


def in_text(text: str) -> bool:
    """Whether a link's text says to log out."""
    words = re.findall(r"\w+", re.sub(r"\(.*|@\S+", "", text).lower())
    return bool(_TEXT.fullmatch(" ".join(words)))


def in_url(url: str) -> bool:
    """Whether a URL's query or last two path segments say to log out. A token may come last."""
    path, _, query = unquote(url.removeprefix(origin_of(url))).partition("?")
    parts = re.split(r"[/&=.;:]", "/".join([*path.strip("/").split("/")[-2:], query]))
    return any(_URL_PART.fullmatch(" ".join(words_of(part))) for part in parts)


def in_markup(body: bytes) -> bool:
    """Whether a page has a logout link, form or button, and so was served to a session."""
    markup = body.decode(errors="replace").lower()
    return bool(
        _LABEL_IN_MARKUP.search(markup)
        or _URL_WORD.search(" ".join(_URL_IN_MARKUP.findall(markup)))
    )
