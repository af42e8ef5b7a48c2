"""Decides which of the browser's requests are sent, and with which headers."""

import json
import re
from collections.abc import Collection

from sitespider.policy.admission import Policy, is_too_long
from sitespider.policy.urls import origin_of
from sitespider.render.messages import BrowserRequest

# DevTools' resource types.
CODE_KINDS = frozenset({"Script", "Stylesheet"})
_DATA_KINDS = frozenset({"Fetch", "XHR", "Preflight"})
_SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
_UNWANTED_TYPES = ("image/", "audio/", "video/", "font/", "text/event-stream")

# The first token outside comments.
_GRAPHQL_START = re.compile(r"^[^\S\n]*(\{|[^\s#]\w*)", re.MULTILINE)
_GRAPHQL_MUTATION = re.compile(r"\b(mutation|subscription)\b")
# The downloader sets these itself, or they invite a response that the browser cannot be given.
_NOT_FORWARDED = re.compile(
    r"accept-(encoding|language)|connection|content-length|cookie|host|if-.*|proxy-.*|sec-ch-.*"
    r"|user-agent"
)


def why_refused(
    request: BrowserRequest, page_url: str, policy: Policy, has_secrets: bool
) -> str | None:
    """Return the reason not to send a request, or None if it may be sent.

    robots.txt and the private-address guard are applied later, in the downloader.
    """
    if not _is_needed(request):
        return "unneeded"
    if request.method not in _SAFE_METHODS and not is_graphql_query(request):
        return "method"
    if is_too_long(request.url) or policy.matches_exclude(request.url):
        return "excluded"
    # Loading code changes nothing on the site, whatever its URL, and the app may need it.
    if request.kind not in CODE_KINDS and policy.why_action(request.url):
        return "action"
    trusts = policy.site.trusts
    # With `scope=any`, a third party's page could otherwise read the site as the user.
    if has_secrets and trusts(origin_of(request.url)) and not trusts(origin_of(page_url)):
        return "secrets"
    return None


def _is_needed(request: BrowserRequest) -> bool:
    """Whether a request can affect the page's links or text.

    Frames are crawled as separate pages, so they are not needed.
    """
    if "prefetch" in request.headers.get("sec-purpose", "") or "service-worker" in request.headers:
        return False
    accept = request.headers.get("accept", "")
    if accept.startswith(_UNWANTED_TYPES):
        return False
    # A worker's script is of the kind "Other", and so is the site's icon.
    return request.kind in CODE_KINDS or request.kind in _DATA_KINDS or request.kind == "Other"


def is_graphql_query(request: BrowserRequest) -> bool:
    """Whether a request is a GraphQL query, the one kind of POST known to change nothing."""
    try:
        payload = json.loads(request.body) if request.method == "POST" else None
    except ValueError, RecursionError:
        return False
    batch = payload if payload and isinstance(payload, list) else [payload]
    queries = [each.get("query") if isinstance(each, dict) else None for each in batch]
    return all(
        isinstance(query, str)
        and (start := _GRAPHQL_START.search(query))
        and start[1] in ("query", "fragment", "{")
        and not _GRAPHQL_MUTATION.search(query)
        for query in queries
    )


def forwarded_headers(
    request: BrowserRequest, user_header_names: Collection[str]
) -> dict[str, str]:
    """Return the browser's headers that are sent on, leaving out any that the user has set."""
    return {
        name: value
        for name, value in request.headers.items()
        if name not in user_header_names and not _NOT_FORWARDED.fullmatch(name)
    }


def is_worth_reading(media_type: str | None) -> bool:
    """Whether a response's body is downloaded. Media, fonts and event streams are not."""
    # Scripts fetch SVG to put it in the page, and it may hold links.
    return media_type in (None, "image/svg+xml") or not str(media_type).startswith(_UNWANTED_TYPES)
