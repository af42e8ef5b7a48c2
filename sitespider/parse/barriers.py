"""Recognising a login page or a bot challenge that is served with status 200, in a page's place."""

import math
import re
from contextlib import suppress
from urllib.parse import unquote
from zlib import crc32

from sitespider.parse.document import Document
from sitespider.parse.html import read_page
from sitespider.parse.login_form import find_login_form
from sitespider.policy.urls import InvalidUrlError, origin_of, path_of, resolve
from sitespider.policy.verbs import words_of

LOGIN_PAGE = "a login page"
CHALLENGE = "a bot challenge"

_LOG_IN = (
    r"log ?[io]n|sign[ _-]?[io]n|anmeld(en|ung)|einloggen|connexion|se connecter|inloggen|accedi"
    r"|iniciar sesi|entrar|logowanie|zaloguj|logga in|вход|войти|登录|登入|ログイン"
)
_LOGIN_REQUIRED = (
    r"(log ?in|sign[ -]?in|authentication|authori[sz]ation) required|(access|permission) denied"
    r"|session (has )?(expired|timed out)|not logged in"
)
_CHALLENGE_TITLE = (
    r"just a moment|attention required|(robot|bot|security|browser) (check|verification)"
    r"|captcha( required| challenge)?|are you (a )?(human|robot)|human verification"
    r"|verify(ing)? (that )?you are (a )?human|pardon our interruption|request rejected"
    r"|(access|request) blocked|you have been (blocked|banned)|人机验证|安全验证"
)
_CHALLENGE_TEXT = re.compile(
    r"(not|no|you) an? (ro)?bot|no robot|you are (a )?human|you.re (a )?human|unusual traffic"
    r"|checking your browser|(solve|complete|enter) the (captcha|security check)"
    r"|(have|has) been (temporarily )?(blocked|banned)"
)
_SAYS_LOG_IN = re.compile(rf"\b({_LOG_IN}|{_LOGIN_REQUIRED})|登录|登入|ログイン")
_IS_LOGIN_REQUIRED = re.compile(_LOGIN_REQUIRED).fullmatch
_IS_LOGIN_TITLE = re.compile(rf"(please )?({_LOG_IN})( (to|with) .*)?").fullmatch
_IS_CHALLENGE_TITLE = re.compile(_CHALLENGE_TITLE).fullmatch
_IS_LOGIN_PART = re.compile(
    rf"((wp|user|account|admin|member|customer|service) ?)?({_LOG_IN}|sso|saml|authori[sz]e"
    r"|authenticate|auth|captcha)( ?(form|page|required))?"
).fullmatch
_TITLE_PARTS = re.compile(r"\s[-|\u2013\u2014\u2039\u203a·»:]+\s|[|:]\s")

_CAPTCHA = (
    ":is(div, input, img, iframe, form):is([class*=captcha i], [id*=captcha i], [name*=captcha i],"
    " [src*=captcha i], [action*=captcha i], [class*=turnstile])"
)
_CONTACT_FIELDS = "textarea:not([name*=captcha]), input[type=email], input[name*=mail]"

_HEADING_HINT = re.compile(rf"{_LOG_IN}|{_LOGIN_REQUIRED}|{_CHALLENGE_TITLE}")
_BODY_HINT = re.compile(rb"password|captcha|turnstile|robot|human|traffic|browser|blocked|banned")
_SENDS_ON = re.compile(
    rb"""(?i)(?:location(?:\.href)?\s*=|location\.\w+\(|;\s*url=)\s*['"]?([^'"\s>]+)"""
)
_MARKUP = re.compile(rb"<(script|style)\b.*?(?:</\1|\Z)|<[^>]*>?", re.DOTALL)
_LETTERS = re.compile(rb"(?<![\w-])[a-z\x80-\xff]+(?![\w-])")
_HEAD_SIZE = 16 * 1024
# A page within these bounds has no menus, and may be a barrier and nothing else.
_BARE_SIZE = 64 * 1024
_BARE_ANCHORS = 6
_BARE_LINKS = 1
_BARE_TEXT = 600
_LONGEST_HEADING = 7
# In characters outside links. With more, the page is an article about such things.
_TEXT_BESIDE_A_FORM = 1000
_TEXT_OF_A_NOTICE = 400
_STUB_SIZE = 2048
# Sizes within about a tenth of each other share a class.
_SIZE_CLASSES = 10
_DIGITS = re.compile(r"\d+")


def is_login_url(url: str) -> bool:
    path, _, query = url.removeprefix(origin_of(url)).partition("?")
    if path.rstrip("/").endswith(("/session/new", "/sessions/new")):
        return True
    # A value that is a path is where to go afterwards.
    values = [each for each in unquote(query).split("&") if "/" not in each]
    parts = re.split(r"[/=.;:]", "/".join([*unquote(path).strip("/").split("/")[-2:], *values]))
    return any(_IS_LOGIN_PART(" ".join(words_of(part))) for part in parts)


def barrier_in(url: str, body: bytes, content_type: str) -> str | None:
    """`LOGIN_PAGE`, `CHALLENGE` or None. Nearly every page is cleared without being parsed."""
    if len(body) < _STUB_SIZE and _sends_on_to_a_login(url, body):
        return LOGIN_PAGE
    is_bare = _is_bare(body)
    head = body[:_HEAD_SIZE].lower()
    # The first h1 may be the site's name.
    starts = {head.find(b"<title"), head.find(b"<h1"), head.rfind(b"<h1")}
    headings = " ".join(_text_at(start, head) for start in starts)
    if not (
        _HEADING_HINT.search(headings.lower()) or (is_bare and _BODY_HINT.search(body.lower()))
    ):
        return None
    document = Document(url, body, content_type)
    page = read_page(document)
    titles = [
        part.strip(" .!?…").lower()
        for text in (page.title or "", *(node.text() for node in document.select("h1")))
        for part in _TITLE_PARTS.split(" ".join(text.split()))
        if len(part.split()) <= _LONGEST_HEADING
    ]
    links = page.links()
    has_login_form = find_login_form(document) is not None
    has_captcha = bool(document.select(_CAPTCHA)) and not document.select(_CONTACT_FIELDS)
    onward = {
        link.url
        for link in links
        if link.kind == "a" and link.url != url and link.url.startswith(origin_of(url))
    }
    text = " ".join(document.passages()).lower()
    prose = len(text) - sum(len(link.text) for link in links if link.kind == "a")
    has_little_else = len(onward) <= _BARE_LINKS and len(text) <= _BARE_TEXT
    says_log_in = prose <= _TEXT_BESIDE_A_FORM and any(map(_SAYS_LOG_IN.search, titles))
    if has_login_form and (has_little_else or says_log_in or is_login_url(url)):
        return LOGIN_PAGE
    # A login may begin with an address, or with a choice of providers.
    if is_bare and prose <= _TEXT_OF_A_NOTICE and any(map(_IS_LOGIN_TITLE, titles)):
        return LOGIN_PAGE
    # An article may have such a title too, and is named after it.
    notices = [t for t in titles if prose <= _TEXT_OF_A_NOTICE and not _is_named_after(url, t)]
    if any(map(_IS_LOGIN_REQUIRED, notices)):
        return LOGIN_PAGE
    if any(map(_IS_CHALLENGE_TITLE, notices)):
        return CHALLENGE
    return CHALLENGE if has_little_else and (has_captcha or _CHALLENGE_TEXT.search(text)) else None


def outline_of(body: bytes) -> tuple[str, int]:
    """The title and the rough size, which are quick to get. Pages that differ in these differ."""
    head = body[:_HEAD_SIZE].lower()
    title = _text_at(head.find(b"<title"), head)
    return _DIGITS.sub("", title), round(math.log(len(body) + 1) * _SIZE_CLASSES)


def text_digest(url: str, body: bytes) -> int | None:
    """Equal for pages that say the same but for numbers and their URL. None for an empty page."""
    if len(body) > _BARE_SIZE:  # Finding its text would take as long as parsing it.
        return crc32(body.replace(path_of(url).encode(), b"/").translate(None, b"0123456789"))
    echo = set(_LETTERS.findall(url.lower().encode()))
    words = [w for w in _LETTERS.findall(_MARKUP.sub(b" ", body.lower())) if w not in echo]
    return hash(tuple(words)) if len(words) > 2 else None


def _sends_on_to_a_login(url: str, body: bytes) -> bool:
    """By a meta refresh, or by a script that does nothing else."""
    if not (found := _SENDS_ON.search(body)) or re.search(rb"\b(if|function|onclick)\b", body):
        return False
    with suppress(InvalidUrlError):
        target = resolve(url, found[1].decode(errors="replace"))
        return target is not None and is_login_url(target.url)
    return False


def _text_at(start: int, markup: bytes) -> str:
    """The first words of the title or heading that begins there, or nothing for -1."""
    if start < 0:
        return ""
    element = markup[start : start + 300].partition(b"</" + markup[start + 1 : start + 3])[0]
    return _MARKUP.sub(b"", element)[:100].decode(errors="replace")


def _is_bare(body: bytes) -> bool:
    return (
        len(body) < _BARE_SIZE and len(body.split(b"<a ", _BARE_ANCHORS + 1)) <= _BARE_ANCHORS + 1
    )


def _is_named_after(url: str, title: str) -> bool:
    return "".join(words_of(title)) in "".join(words_of(unquote(path_of(url))))
