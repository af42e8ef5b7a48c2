"""Detects *barriers*: login pages and bot challenges served with status 200 instead of a page."""

import math
import re
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote
from zlib import crc32

from sitespider import limits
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
_CLIENT_REDIRECT = re.compile(
    rb"""(?i)(?:location(?:\.href)?\s*=|location\.\w+\(|;\s*url=)\s*['"]?([^'"\s>]+)"""
)
_MARKUP = re.compile(rb"<(script|style)\b[^<]*+(?:<(?!/\1)[^<]*+)*+|<[^>]*+>?")
# Makes a space of punctuation, and a zero of what joins letters into a code or a number.
_WORD_BYTES = bytes(
    byte if byte > 127 or chr(byte).isalpha() else ord("0" if chr(byte) in "0123456789_-" else " ")
    for byte in range(256)
)
_HEAD_SIZE = 16 * 1024
# A page within these bounds has no menus, so it may be nothing but a barrier.
_SPARSE_SIZE = 64 * 1024
_SPARSE_ANCHORS = 6
_SPARSE_LINKS = 1
_SPARSE_TEXT = 600
# Headings may nest, and each then has the text of the rest.
_MAX_HEADINGS = 10
_MAX_HEADING_WORDS = 7
# Characters outside links. A page with more is an article about logins or challenges.
_MAX_TEXT_BESIDE_FORM = 1000
_MAX_NOTICE_TEXT = 400
_STUB_SIZE = 2048
# Sizes within about a tenth of each other share a class.
_SIZE_CLASSES = 10
_ENDING_SIZE = 2048
_DIGITS = re.compile(r"\d+")


class Fingerprint(NamedTuple):
    """A page's title without digits, a checksum of its end if it is large, and its size class."""

    title: str
    ending: int
    size_class: int


def is_login_url(url: str) -> bool:
    """Whether a URL's last path segments or its query name a login or a CAPTCHA."""
    path, _, query = url.removeprefix(origin_of(url)).partition("?")
    if path.rstrip("/").endswith(("/session/new", "/sessions/new")):
        return True
    # A value that is a path is the return URL, not part of this page's name.
    values = [each for each in unquote(query).split("&") if "/" not in each]
    parts = re.split(r"[/=.;:]", "/".join([*unquote(path).strip("/").split("/")[-2:], *values]))
    return any(_IS_LOGIN_PART(" ".join(words_of(part))) for part in parts)


def detect_barrier(url: str, body: bytes, content_type: str) -> str | None:
    """Return `LOGIN_PAGE`, `CHALLENGE` or None. Most pages are cleared without being parsed."""
    if len(body) < _STUB_SIZE and _redirects_to_login(url, body):
        return LOGIN_PAGE
    is_sparse = _is_sparse(body)
    head = body[:_HEAD_SIZE].lower()
    # The first h1 may be the site's name.
    starts = {head.find(b"<title"), head.find(b"<h1"), head.rfind(b"<h1")}
    headings = " ".join(_text_at(start, head) for start in starts)
    if not (
        _HEADING_HINT.search(headings.lower()) or (is_sparse and _BODY_HINT.search(body.lower()))
    ):
        return None
    document = Document(url, body, content_type)
    page = read_page(document)
    h1_texts = (node.text()[: limits.TITLE] for node in document.select("h1")[:_MAX_HEADINGS])
    titles = [
        part.strip(" .!?…").lower()
        for text in (page.title or "", *h1_texts)
        for part in _TITLE_PARTS.split(" ".join(text.split()))
        if len(part.split()) <= _MAX_HEADING_WORDS
    ]
    links = page.links()
    has_login_form = find_login_form(document) is not None
    has_captcha = bool(document.select(_CAPTCHA)) and not document.select(_CONTACT_FIELDS)
    internal_links = {
        link.url
        for link in links
        if link.kind == "a" and link.url != url and link.url.startswith(origin_of(url))
    }
    text = " ".join(document.passages()).lower()
    prose_length = len(text) - sum(len(link.text) for link in links if link.kind == "a")
    has_little_else = len(internal_links) <= _SPARSE_LINKS and len(text) <= _SPARSE_TEXT
    says_log_in = prose_length <= _MAX_TEXT_BESIDE_FORM and any(map(_SAYS_LOG_IN.search, titles))
    if has_login_form and (has_little_else or says_log_in or is_login_url(url)):
        return LOGIN_PAGE
    # A login may have no password field: it may ask for an email address or a provider first.
    if is_sparse and prose_length <= _MAX_NOTICE_TEXT and any(map(_IS_LOGIN_TITLE, titles)):
        return LOGIN_PAGE
    # An article may have such a title too, but then its URL is a slug of the title.
    slug = _letters_of(unquote(path_of(url)))
    notices = [t for t in titles if prose_length <= _MAX_NOTICE_TEXT and _letters_of(t) not in slug]
    if any(map(_IS_LOGIN_REQUIRED, notices)):
        return LOGIN_PAGE
    if any(map(_IS_CHALLENGE_TITLE, notices)):
        return CHALLENGE
    return CHALLENGE if has_little_else and (has_captcha or _CHALLENGE_TEXT.search(text)) else None


def page_fingerprint(url: str, body: bytes) -> Fingerprint:
    """Return what is quick to read and, size aside, is equal for pages with one `text_digest`."""
    if (start := body.find(b"<title", 0, _HEAD_SIZE)) < 0:
        start = body[:_HEAD_SIZE].lower().find(b"<title")
    title = _text_at(start, body)
    ending = b""
    if len(body) > _SPARSE_SIZE:
        ending = _without_url_or_digits(url, body[-2 * _ENDING_SIZE :])[-_ENDING_SIZE:]
    size_class = round(math.log(len(body) + 1) * _SIZE_CLASSES)
    return Fingerprint(_DIGITS.sub("", title), crc32(ending), size_class)


def text_digest(url: str, body: bytes) -> int | None:
    """Hash a page's text, ignoring numbers and its own URL. Returns None for an empty page."""
    if len(body) > _SPARSE_SIZE:  # Extracting the text would cost as much as parsing.
        return crc32(_without_url_or_digits(url, body))
    url_words = set(_plain_words(url.lower().encode()))
    words = [w for w in _plain_words(_MARKUP.sub(b" ", body.lower())) if w not in url_words]
    return hash(tuple(words)) if len(words) > 2 else None


def _plain_words(text: bytes) -> list[bytes]:
    return [word for word in text.translate(_WORD_BYTES).split() if ord("0") not in word]


def _without_url_or_digits(url: str, markup: bytes) -> bytes:
    return markup.replace(path_of(url).encode(), b"/").translate(None, b"0123456789")


def _redirects_to_login(url: str, body: bytes) -> bool:
    """Whether a meta refresh or an unconditional script redirects to a login URL."""
    if not (found := _CLIENT_REDIRECT.search(body)) or re.search(
        rb"\b(if|function|onclick)\b", body
    ):
        return False
    with suppress(InvalidUrlError):
        target = resolve(url, found[1].decode(errors="replace"))
        return target is not None and is_login_url(target.url)
    return False


def _text_at(start: int, markup: bytes) -> str:
    """Return the first words of the title or heading at `start`, or "" if that is -1."""
    if start < 0:
        return ""
    element = markup[start : start + 300].partition(b"</" + markup[start + 1 : start + 3])[0]
    return _MARKUP.sub(b"", element)[:100].decode(errors="replace")


def _is_sparse(body: bytes) -> bool:
    return (
        len(body) < _SPARSE_SIZE
        and len(body.split(b"<a ", _SPARSE_ANCHORS + 1)) <= _SPARSE_ANCHORS + 1
    )


def _letters_of(text: str) -> str:
    return "".join(words_of(text))
