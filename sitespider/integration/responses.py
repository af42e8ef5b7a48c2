"""Turning a Scrapy response, or a download error, into a `FetchResult`."""

import logging
import sys
import time
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote_from_bytes

from scrapy.exceptions import IgnoreRequest, StopDownload
from scrapy.http import Response

from sitespider import limits
from sitespider.integration import meta
from sitespider.integration.errors import as_fetch_error
from sitespider.ipc.results import FetchResult
from sitespider.items import Reason, UrlRow
from sitespider.parse.barriers import detect_barrier
from sitespider.parse.css import read_stylesheet
from sitespider.parse.document import Document
from sitespider.parse.facts import PageFacts
from sitespider.parse.mime import HTML_TYPES, media_type
from sitespider.parse.page import Page
from sitespider.parse.sitemap import Sitemap, read_sitemap, sitemaps_named_in
from sitespider.policy import urls, verdicts
from sitespider.policy.robots import robots_text
from sitespider.policy.schemes import scheme_error
from sitespider.store.outside_cache import FROM_CACHE, CachedLink
from sitespider.store.queue import Claim
from sitespider.text import timestamp

logger = logging.getLogger(__name__)

SETS_A_COOKIE = "it sets a cookie"

_NOT_MODIFIED = 304
_PRINTABLE_ASCII = "".join(map(chr, range(0x20, 0x7F)))
_WHY_TRUNCATED = {
    meta.TOO_LARGE: "the body is over max_size",
    meta.TOO_SLOW: "the body did not end within the timeout",
    meta.CUT_SHORT: "the server closed the connection before the end of the body",
    meta.STOPPED: "a signal handler stopped the download",
}


class _KeptBody(NamedTuple):
    """What the crawl keeps of a body. More of it may have been read, for a user's code."""

    data: bytes | None
    why_truncated: str | None = None


def header(response: Response, name: bytes) -> str:
    return b", ".join(response.headers.getlist(name)).decode("latin-1")


def document_of(response: Response) -> Document:
    return Document(response.url, response.body, header(response, b"Content-Type"))


def redirect_target(response: Response) -> str | None:
    """Give the URL that a redirect leads to, if that is on the web. Raises InvalidUrlError."""
    if response.status not in verdicts.REDIRECTS or not (location := _location(response)):
        return None
    address = urls.resolve(response.url, location)
    return address.url if address else None


def target_of(response: Response) -> str | None:
    """Do as `redirect_target` does, but give None for a target that does not parse."""
    with suppress(urls.InvalidUrlError):
        return redirect_target(response)
    return None


def failure_reason(response: Response) -> Reason | None:
    """Return why a response is not the requested page. An error page may be a bot wall."""
    reason = verdicts.failure_reason(response.status, response.headers.__contains__)
    if reason == "http-error" and response.body and verdicts.may_be_barrier(response.status):
        content_type = header(response, b"Content-Type")
        is_html = media_type(content_type, response.body) in HTML_TYPES
        if is_html and detect_barrier(response.url, response.body, content_type):
            return "blocked"
    return reason


def from_response(claim: Claim, response: Response) -> FetchResult:
    """Build the result from the status and the headers. `read_body` adds the rest."""
    row = _row_of(claim)
    result = FetchResult(claim, row, content_type=header(response, b"Content-Type"))
    result.sets_cookie = b"Set-Cookie" in response.headers
    row.elapsed_ms = round(1000 * response.meta.get("download_latency", 0))
    if claim.kind == "request":  # Nothing of it is stored, and its body may be in a file.
        row.status, row.result = response.status, "ok"
        return result
    if response.status == _NOT_MODIFIED and (previous := claim.previous):
        row.status, row.result, result.is_unchanged = 200, "ok", True
        row.content_type, row.size, row.title = previous.content_type, previous.size, previous.title
        result.validator = _validator(response) or previous.validator
        result.headers = _stored_headers(response)
        return result
    if cached := response.meta.get(meta.CACHED):
        return _from_cache(result, cached)
    row.status = response.status
    row.content_type = media_type(result.content_type, response.body)
    kept = _kept_body(response, row.content_type)
    row.size = _size_of_unkept(response) if kept.data is None else len(kept.data)
    row.reason = failure_reason(response)
    row.result = verdicts.result_of(row.reason)
    if row.reason is None and (barrier := response.meta.get(meta.BARRIER)):
        row.result, row.reason, result.note = "unverified", "blocked", f"it gives {barrier}"
    elif response.status == _NOT_MODIFIED and not _is_conditional(response):
        row.result, row.reason = "broken", "http-error"
        result.note = "it answers 304, with no page, to a request that set no condition"
    elif response.status in verdicts.REDIRECTS:
        _read_redirect(result, response)
    elif meta.BROWSER_REDIRECT in response.meta:
        target, result.note = response.meta[meta.BROWSER_REDIRECT]
        row.result, row.redirect_to = "redirect", target.partition("#")[0]
        result.redirect_fragment = _fragment_of(target)
    elif row.result == "ok" and claim.internal:
        if why := kept.why_truncated or response.meta.get(meta.UNFINISHED):
            row.reason, result.note = "truncated", why
        if row.status == 200 and row.reason is None:
            result.validator = _validator(response)
    return result


def _from_cache(result: FetchResult, cached: CachedLink) -> FetchResult:
    row = result.row
    row.status, row.fetched_at, row.title = cached.status, cached.fetched_at, cached.title
    row.content_type, row.size, row.redirect_to = (
        cached.content_type,
        cached.size,
        cached.redirect_to,
    )
    row.result = "redirect" if cached.redirect_to else "ok"
    result.note, result.redirect_fragment = FROM_CACHE, cached.redirect_fragment
    if cached.anchors is not None:
        facts = PageFacts(has_scripts=cached.has_scripts, needs_scripts=cached.needs_scripts)
        result.page = Page(row.url, anchors=cached.anchors.split("\n")[1:-1], facts=facts)
    return result


def from_error(claim: Claim, error: BaseException) -> FetchResult:
    row = _row_of(claim)
    if failed := as_fetch_error(error):
        row.reason, note = failed.reason, str(failed)
    elif isinstance(error, StopDownload):
        row.reason, note = "excluded", _WHY_TRUNCATED[meta.STOPPED]
    elif isinstance(error, IgnoreRequest):
        row.reason, note = "excluded", str(error) or "a middleware dropped the request"
    else:
        logger.error("Error downloading %s", claim.url, exc_info=error)
        row.reason, note = "protocol", repr(error)
    row.result = verdicts.result_of(row.reason)
    if row.result == "skipped":
        row.fetched_at = None
    return FetchResult(claim, row, note or None)


def read_body(result: FetchResult, response: Response) -> None:
    """Add the body to the result. HTML is left unparsed, as either process may parse it."""
    claim, row = result.claim, result.row
    if claim.kind == "request":
        return
    if claim.kind == "robots":
        rules = robots_text(response.body) if row.result == "ok" else ""
        result.sitemap = Sitemap(sitemaps=sitemaps_named_in(urls.origin_of(claim.url), rules))
    # A login page in a page's place is stored too: it has links, and may be a forgery.
    is_page = row.result == "ok" or (row.status == 200 and row.result == "unverified")
    if not is_page or result.is_unchanged or result.note == FROM_CACHE:
        return
    body, why_truncated = _kept_body(response, row.content_type)
    if body is None:
        return
    if claim.kind == "sitemap":
        result.sitemap = read_sitemap(response.url, body, is_complete=not why_truncated)
    elif claim.kind == "row":
        if row.content_type in HTML_TYPES:
            is_cut = why_truncated or meta.UNFINISHED in response.meta
            result.unparsed = response.url, body, not is_cut
            result.is_anchors_only = response.meta.get(meta.ANCHORS_ONLY, False)
        elif row.content_type == "text/css" and claim.internal:
            result.set_page(read_stylesheet(response.url, body, result.content_type))
        if claim.internal:
            result.body, result.headers = body, _stored_headers(response)


def _kept_body(response: Response, content_type: str | None) -> _KeptBody:
    body_limit = response.meta.get(meta.BODY_LIMIT)
    limit = body_limit(response.status, content_type) if body_limit else sys.maxsize
    body, flags = response.body, response.flags
    if not limit or (meta.STOPPED in flags and not body):
        return _KeptBody(None)
    if len(body) > limit:
        return _KeptBody(body[:limit], _WHY_TRUNCATED[meta.TOO_LARGE])
    if not flags:
        return _KeptBody(body)
    return _KeptBody(body, next((why for f, why in _WHY_TRUNCATED.items() if f in flags), None))


def _row_of(claim: Claim) -> UrlRow:
    return UrlRow(
        claim.url,
        internal=bool(claim.internal),
        depth=claim.depth,
        found_on=claim.found_on,
        fetched_at=timestamp(time.time()),
    )


def _validator(response: Response) -> str | None:
    """Make the header line with which a later crawl asks whether the page has changed."""
    if tag := header(response, b"Etag"):
        return f"If-None-Match: {tag}"
    # A page that changed in the very second that we fetched it could change again unnoticed.
    changed = header(response, b"Last-Modified")
    is_settled = changed and changed != header(response, b"Date")
    return f"If-Modified-Since: {changed}" if is_settled else None


def _size_of_unkept(response: Response) -> int | None:
    if meta.INCOMPLETE.isdisjoint(response.flags):
        return len(response.body)
    length = header(response, b"Content-Length")
    is_encoded = b"Content-Encoding" in response.headers
    return int(length) if length.isdecimal() and len(length) < 18 and not is_encoded else None


def _read_redirect(result: FetchResult, response: Response) -> None:
    row, location = result.row, header(response, b"Location")[: limits.LINK_TEXT]
    try:
        row.redirect_to = redirect_target(response)
    except urls.InvalidUrlError:
        row.result, row.reason = "broken", "invalid-url"
        result.note = f"it redirects to '{location}', which does not parse"
        return
    if row.redirect_to:
        row.result, result.redirect_fragment = "redirect", _fragment_of(_location(response))
        result.note = SETS_A_COOKIE if result.sets_cookie else response.meta.get(meta.REDIRECT_NOTE)
    elif fault := scheme_error(location):
        row.result, row.reason = "broken", "invalid-url"
        result.note = f"it redirects to '{location}': {fault.cause}"
    elif location:
        row.result, result.note = "redirect", f"it leads off the web, to '{location}'"
    else:
        row.result, row.reason, result.note = "broken", "http-error", "it redirects to no Location"


def _location(response: Response) -> str:
    """Give the first `Location`. A browser escapes its bytes as they are, in any encoding."""
    return quote_from_bytes(
        next(iter(response.headers.getlist(b"Location")), b""), _PRINTABLE_ASCII
    )


def _fragment_of(url: str) -> str | None:
    _, mark, fragment = url.partition("#")
    return fragment if mark else None


def _is_conditional(response: Response) -> bool:
    sent = response.request.headers if response.request else {}
    return b"If-None-Match" in sent or b"If-Modified-Since" in sent


def _stored_headers(response: Response) -> str:
    lines = [
        name + b": " + value
        for name, values in dict.items(response.headers)
        if name.lower() != b"set-cookie"  # It may hold the session that a login began.
        for value in values
    ]
    return b"\r\n".join(lines).decode("latin-1")
