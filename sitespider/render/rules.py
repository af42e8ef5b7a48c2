"""Which of the browser's requests are sent, and with which headers."""

import json
import re
from collections.abc import Collection

from sitespider.policy.admission import Policy, too_long
from sitespider.policy.urls import origin_of
from sitespider.render.messages import Ask

CODE = frozenset({"Script", "Stylesheet"})
_DATA = frozenset({"Fetch", "XHR", "Preflight"})
_READING = frozenset({"GET", "HEAD", "OPTIONS"})
_UNWANTED_TYPES = ("image/", "audio/", "video/", "font/", "text/event-stream")

_GRAPHQL_QUERY = re.compile(r"(\s|#[^\n]*\n)*(query\b|fragment\b|\{)")
_GRAPHQL_CHANGE = re.compile(r"\b(mutation|subscription)\b")
# The downloader has its own, or they ask for an answer that the browser could not be given.
_NOT_FORWARDED = re.compile(
    r"accept-(encoding|language)|connection|content-length|cookie|host|if-.*|proxy-.*|sec-ch-.*"
    r"|user-agent"
)


def why_refused(ask: Ask, page_url: str, policy: Policy, has_secrets: bool) -> str | None:
    """robots.txt and the address guard have their say later, in the downloader."""
    if not _is_needed(ask):
        return "unneeded"
    if ask.method not in _READING and not is_graphql_query(ask):
        return "method"
    if too_long(ask.url) or policy.matches_exclude(ask.url):
        return "excluded"
    # Whatever its name, code does nothing on the site, and the app may need it to start.
    if ask.kind not in CODE and policy.why_action(ask.url):
        return "action"
    trusts = policy.site.trusts
    # With `scope=any`, a stranger's script would otherwise read the site as the user.
    if has_secrets and trusts(origin_of(ask.url)) and not trusts(origin_of(page_url)):
        return "secrets"
    return None


def _is_needed(ask: Ask) -> bool:
    """Frames are not, since each is a page with a row of its own."""
    if "prefetch" in ask.headers.get("sec-purpose", "") or "service-worker" in ask.headers:
        return False
    accept = ask.headers.get("accept", "")
    if accept.startswith(_UNWANTED_TYPES):
        return False
    # A worker's script is of the kind "Other", and so is the site's icon.
    return ask.kind in CODE or ask.kind in _DATA or ask.kind == "Other"


def is_graphql_query(ask: Ask) -> bool:
    """The one kind of POST that says of itself that it changes nothing."""
    try:
        sent = json.loads(ask.body) if ask.method == "POST" else None
    except (ValueError, RecursionError):
        return False
    batch = sent if sent and isinstance(sent, list) else [sent]
    queries = [each.get("query") if isinstance(each, dict) else None for each in batch]
    return all(
        isinstance(query, str) and _GRAPHQL_QUERY.match(query) and not _GRAPHQL_CHANGE.search(query)
        for query in queries
    )


def forwarded_headers(ask: Ask, users_own: Collection[str]) -> dict[str, str]:
    return {
        name: value
        for name, value in ask.headers.items()
        if name not in users_own and not _NOT_FORWARDED.fullmatch(name)
    }


def is_worth_reading(media_type: str | None) -> bool:
    # Scripts fetch SVG to put it in the page, and it may hold links.
    return media_type in (None, "image/svg+xml") or not str(media_type).startswith(_UNWANTED_TYPES)
