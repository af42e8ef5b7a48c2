"""Finds and redacts tokens in URLs: CSRF tokens, and secrets that grant access."""

import re
from collections.abc import Iterator

# A parameter's name and value, in a URL that may be inside text or HTML. `>` may precede the name,
# because a table's cell may hold a fragment alone.
_PARAMETER = re.compile(r"(?<=[?&;#>])([\w.%\[\]-]{1,60})=([^&;#?\s\"'<>\\]+)")
_NESTED_PARAMETER = re.compile(r"(?is)(%3F|%26)([\w.-]{1,60})%3D(?!%26)(.+?)(?=%26|$)")
# `nonce` is also the end of several French words.
_CSRF_NAME = re.compile(
    r"(?i:csrf|xsrf|sectok|sesskey|sesc$|(form|post)_?(key|hash)|logouthash)"
    r"|(?<![a-z])(wp|wc|ajax)?nonce|Nonce"
)
_CSRF_IN_PATH = re.compile(r"/(form_key|_?csrf\w*|_?nonce)/(?=[a-z_-]*[A-Z\d])([\w-]{8,})")
# A cursor is often called a token too.
_TOKEN_NAME = re.compile(r"(?i)(?!.*(page|next|prev(?!iew)|continu|cursor)).*token.*")
_SECRET_NAME = re.compile(
    r"(?i)secret|passw|pwd|signature|credential|jwt|bypass|(api|access|auth)[_-]?key"
    r"|sess(ion)?[_-]?id|oscsid|zenid"
)
# These may also name a page, so the value decides.
_MAYBE_SECRET_NAME = re.compile(
    r"(?i)(.*[_.-])?(key|sig|pass|auth|sid|session|ticket|preview|share)"
)
_IDENTIFIER = re.compile(r"\d+|[A-Za-z]+-\d+|[A-Z]{1,4}\d+")
_SHORT_HASH = re.compile(r"[0-9a-f]{8}")
_RANDOM_HEX = re.compile(r"[0-9a-f]{32}")
REDACTED = "REDACTED"


def csrf_tokens(url: str) -> Iterator[tuple[str, str]]:
    """Yield the name and value of each CSRF token or nonce in a URL."""
    if "?" in url:
        yield from (pair for pair in _PARAMETER.findall(url) if _is_csrf(*pair))
    yield from _CSRF_IN_PATH.findall(url)


def has_secret(url: str) -> bool:
    return redact(url) != url


def redact(text: str) -> str:
    """Replace the value of each token in the text's URLs with `REDACTED`."""
    text = _CSRF_IN_PATH.sub(rf"/\1/{REDACTED}", text)
    return _PARAMETER.sub(_redacted, text) if "=" in text else text


def without_secrets(url: str) -> str:
    """Return the URL without the parameters that `redact` would change."""
    path, _, query = redact(url).partition("?")
    kept = "&".join(each for each in query.split("&") if REDACTED not in each)
    return f"{path}?{kept}" if kept else path


def _redacted(parameter: re.Match[str]) -> str:
    name, value = parameter.groups()
    if _RANDOM_HEX.fullmatch(name):
        return f"{REDACTED}={value}"
    if _is_csrf(name, value) or _grants_access(name, value):
        return f"{name}={REDACTED}"
    # A return URL in a parameter has its own parameters, percent-encoded.
    return f"{name}={_NESTED_PARAMETER.sub(_redacted_nested, value)}"


def _redacted_nested(parameter: re.Match[str]) -> str:
    separator, name, value = parameter.groups()
    is_secret = _is_csrf(name, value) or _grants_access(name, value)
    return f"{separator}{name}%3D{REDACTED}" if is_secret else parameter[0]


def _is_csrf(name: str, value: str) -> bool:
    if _CSRF_NAME.search(name) or (value == "1" and _RANDOM_HEX.fullmatch(name)):
        return True
    if name == "hash" and _SHORT_HASH.fullmatch(value):  # A commit's or a file's is longer.
        return True
    is_long_number = value.isdecimal() and len(value) > 4
    return bool(_TOKEN_NAME.fullmatch(name)) and (_looks_random(value, 4) or is_long_number)


def _grants_access(name: str, value: str) -> bool:
    if _SECRET_NAME.search(name):
        return True
    return bool(_MAYBE_SECRET_NAME.fullmatch(name)) and _looks_random(value, 8)


def _looks_random(value: str, min_length: int) -> bool:
    """Whether a value looks generated, unlike a word (`bitcoin`) or an id (`BUG-12`)."""
    is_word = value.isalpha() and value[1:].islower() and len(value) < 16
    return len(value) >= min_length and not (
        is_word or (len(value) < 12 and _IDENTIFIER.fullmatch(value))
    )
