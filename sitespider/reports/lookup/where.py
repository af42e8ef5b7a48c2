"""Finds the pages that have a given link, or a given piece of source."""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from sitespider.errors import UsageError
from sitespider.items import Link
from sitespider.policy.urls import absolute, origin_of, without_tracking
from sitespider.reports.core.listing import Entry, Listing
from sitespider.reports.core.parallel import map_pages
from sitespider.reports.core.sql import id_list, like_pattern, percent_encode, text_variants
from sitespider.reports.queries.inbound_links import INBOUND, JOIN_SOURCE_PAGES, PAGE_HAS_LINK
from sitespider.reports.queries.link_lines import locate_links
from sitespider.reports.queries.outbound_links import links_on
from sitespider.reports.queries.redirects import redirects_to
from sitespider.reports.queries.stored_pages import require_bodies, source_text
from sitespider.store.crawl import Crawl
from sitespider.store.database import Row
from sitespider.store.policy import load_policy

_CONTEXT_LENGTH = 60


def where_linked(crawl: Crawl, text: str) -> Listing:
    """List the links to each URL that contains `text`, or that redirects to such a URL."""
    INBOUND.refresh(crawl)
    return Listing(
        ("page", "line", "url", "fragment", "kind", "text", "leads_to"),
        _links(crawl, _require_text(text).strip()),
        main_columns=("page", "line", "url", "text", "leads_to"),
        if_empty=f"No page links to a URL that contains '{text}'. Try --source.",
    )


def where_in_source(crawl: Crawl, text: str) -> Listing:
    """List the lines of stored source that contain `text`. This reads every body."""
    require_bodies(crawl)
    entries = _source_lines(crawl, _require_text(text))
    if_empty = f"No page's source contains '{text}'."
    return Listing(("page", "line", "source"), entries, if_empty=if_empty)


def _require_text(text: str) -> str:
    if not text.strip():
        raise UsageError("There is nothing to look for: give a part of the link, such as casino.")
    return text


def _url_variants(text: str) -> set[str]:
    """Return `text` as typed and as a row would have it: encoded, normalised or in Punycode."""
    variants = set(text_variants(text))
    if url := absolute(text):
        variants |= {url, without_tracking(url)}
    elif not text.isascii() and (url := absolute(f"http://{text}")):
        variants.add((url if "/" in text else origin_of(url)).removeprefix("http://"))
    return {each.lower() for each in variants}


def _links(crawl: Crawl, text: str) -> Iterator[Entry]:
    """Yield an entry for each line on which a page has a matching link."""
    text, _, fragment = text.partition("#")
    variants, fragment = _url_variants(text), percent_encode(fragment).lower()
    url_matches = " OR ".join(["{contains:t.url}"] * len(variants))
    patterns = list(map(like_pattern, variants))
    redirect_targets = crawl.db.rows(
        "SELECT DISTINCT t.id, t.url FROM url_rows r CROSS JOIN url_rows t"
        f" WHERE r.redirect_to IS NOT NULL AND t.id = r.redirect_to AND ({url_matches})",
        *patterns,
    )
    leads_to = {source: url for end, url in redirect_targets for source in redirects_to(crawl, end)}
    # No ORDER BY or DISTINCT, so that the first pages come at once however many there are.
    pages = crawl.db.rows(
        f"SELECT s.id, s.url FROM url_rows t CROSS JOIN link_rows l {JOIN_SOURCE_PAGES}"
        f" WHERE ({url_matches} OR t.id IN ({id_list(leads_to)})) AND l.target = t.id"
        f" AND {{contains:l.fragment}} AND {PAGE_HAS_LINK}",
        *(*patterns, like_pattern(fragment)),
    )
    policy = load_policy(crawl, crawl.info())
    for row_id, page in _distinct_by_id(pages):
        wanted: dict[Link, str | None] = {}
        for _, target, link in links_on(crawl, row_id):
            is_match = any(each in link.url.lower() for each in variants)
            if (is_match or target in leads_to) and fragment in link.fragment.lower():
                wanted[link] = None if is_match else leads_to[target]
        for position, link in locate_links(crawl, policy, row_id, page, wanted):
            yield {
                "page": page,
                "line": position and position.line,
                "url": link.url,
                "fragment": link.fragment or None,
                "kind": link.kind,
                "text": link.text,
                "leads_to": wanted[link],
            }


def _distinct_by_id(rows: Iterator[Row]) -> Iterator[Row]:
    """Yield the first row for each id. A set of ids would take fifty times the memory."""
    seen = bytearray()
    for row in rows:
        seen += bytes(max(0, row[0] + 1 - len(seen)))
        if not seen[row[0]]:
            seen[row[0]] = True
            yield row


class _StoredBody(NamedTuple):
    id: int
    url: str
    size: int


def _source_lines(crawl: Crawl, text: str) -> Iterator[Entry]:
    rows = crawl.db.rows(
        "SELECT r.id, r.url, coalesce(r.size, 0) FROM bodies b CROSS JOIN url_rows r"
        " WHERE r.id = b.row_id ORDER BY b.row_id"
    )
    for entries in map_pages(crawl, partial(_lines_in_body, text), map(_StoredBody._make, rows)):
        yield from entries


def _lines_in_body(text: str, crawl: Crawl, stored: _StoredBody) -> list[Entry]:
    headers, body = crawl.body(stored.id) or ("", b"")
    # Searching the bytes first is a hundred times cheaper than decoding every page.
    # A NUL near the start means UTF-16, in which the bytes would not match.
    if text.isascii() and text.lower().encode() not in body.lower() and b"\0" not in body[:100]:
        return []
    source = source_text(stored.url, headers, body)
    entries: list[Entry] = []
    line, counted_to, shown_to = 1, 0, 0
    for found in re.finditer(re.escape(text), source, re.IGNORECASE):
        start = found.start()
        if start < shown_to:
            continue
        line += source.count("\n", counted_to, start)
        before = source[max(0, start - _CONTEXT_LENGTH) : start].rpartition("\n")[2]
        after = source[found.end() : found.end() + _CONTEXT_LENGTH].partition("\n")[0]
        counted_to, shown_to = start, found.end() + len(after)
        shown = " ".join((before + found[0] + after).split())
        entries.append({"page": stored.url, "line": line, "source": shown})
    return entries
