"""Looks up one URL: its row, its body, and its inbound and outbound links."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches

from sitespider.errors import UsageError
from sitespider.items import ROW_FIELDS
from sitespider.parse.facts import PageFacts
from sitespider.policy import urls
from sitespider.reports.core.listing import Entry
from sitespider.reports.core.sql import like_pattern
from sitespider.reports.queries.inbound_links import (
    INBOUND,
    INBOUND_PAGES,
    JOIN_SOURCE_PAGES,
    PAGE_HAS_LINK,
)
from sitespider.reports.queries.outbound_links import LINKS_ON_A_PAGE
from sitespider.reports.queries.urls import url_columns
from sitespider.store.crawl import Crawl

LINK_COLUMNS = ("direction", "url", "status", "result", "fragment", "kind", "text", "rel")
_LINK_FIELDS = "NULLIF(l.fragment, ''), l.kind, l.text, NULLIF(l.rel, '')"
_FACTS = [fact.name for fact in dataclasses.fields(PageFacts) if fact.type is not bool]
_FIELDS = url_columns(*ROW_FIELDS, *_FACTS) | {"detail": "r.note"}


@dataclass(frozen=True)
class UrlDetails:
    """One URL of a crawl. `fields` has the columns of its row."""

    crawl: Crawl
    id: int
    fields: Entry

    def body(self) -> tuple[str, bytes]:
        """Return the stored headers and body, or raise a `UsageError` that says why not."""
        if stored := self.crawl.body(self.id):
            return stored
        url, result = self.fields["url"], self.fields["result"]
        if self.fields["redirect_to"]:
            raise UsageError(f"{url} has no body: it redirects to {self.fields['redirect_to']}.")
        if result != "ok" or not self.fields["internal"]:
            why = result if result != "ok" else "on another site"
            raise UsageError(f"{url} has no stored body, because it is {why}.")
        raise UsageError(f"The body of {url} was not stored: crawl with bodies=all to keep it.")

    def count_pages_in(self) -> int:
        """Count the other pages that link to the URL."""
        INBOUND.refresh(self.crawl)
        return int(
            self.crawl.db.value(f"SELECT {INBOUND_PAGES} FROM url_rows r WHERE id = ?", self.id)
        )

    def links_in(self) -> Iterator[Entry]:
        """Yield the redirects to the URL, and then the links to it from other pages."""
        INBOUND.refresh(self.crawl)
        yield from self._links(
            "in",
            "SELECT url, status, result, NULL, 'redirect', '', NULL FROM url_rows"
            " WHERE redirect_to = ?",
        )
        yield from self._links(
            "in",
            f"SELECT s.url, s.status, s.result, {_LINK_FIELDS}"
            f" FROM link_rows l {JOIN_SOURCE_PAGES}"
            f" WHERE l.target = ? AND {PAGE_HAS_LINK} AND s.id != l.target",
        )

    def links_out(self) -> Iterator[Entry]:
        return self._links(
            "out",
            f"SELECT t.url, t.status, t.result, {_LINK_FIELDS} FROM {LINKS_ON_A_PAGE}",
        )

    def _links(self, direction: str, sql: str) -> Iterator[Entry]:
        for row in self.crawl.db.rows(sql, self.id):
            yield dict(zip(LINK_COLUMNS, (direction, *row), strict=True))


def look_up_url(crawl: Crawl, text: str) -> UrlDetails:
    """Find a URL, which may lack its scheme or be a path on the site.

    If it is not in the crawl, raise a `UsageError` that suggests a similar one.
    """
    info = crawl.info()
    candidates = _candidate_urls(text.replace("\0", ""), info.home_url)
    columns = ", ".join(map(str, _FIELDS.values()))
    for url in candidates:
        if row := crawl.db.row(f"SELECT r.id, {columns} FROM url_rows r WHERE r.url = ?", url):
            fields = dict(zip(_FIELDS, row[1:], strict=True))
            return UrlDetails(crawl, row[0], fields | {"internal": bool(fields["internal"])})
    nearest = _nearest_url(crawl, candidates[1] if len(candidates) > 1 else candidates[0])
    advice = (
        f"did you mean {nearest}?" if nearest else "'sitespider report urls' lists those that are."
    )
    raise UsageError(f"'{text}' is not in the crawl: {advice}")


def _candidate_urls(text: str, site: str) -> list[str]:
    """Return the text as written, and then each URL that it may stand for, the likeliest first."""
    text = text.strip()
    if "://" in text:
        guesses = [text]
    else:
        guesses = [f"{site.partition(':')[0]}://{text}"]
        if text.startswith("/"):
            as_path = urls.origin_of(site) + text
        else:
            as_path = urls.folder_of(site) + text
            guesses += [text, f"https://{text}", f"http://{text}"]
        site_host = urls.origin_of(site).partition("//")[2]
        guesses = [*guesses, as_path] if text.startswith(site_host) else [as_path, *guesses]
    valid = list(filter(None, map(urls.absolute, guesses)))
    return [text, *valid, *map(urls.without_tracking, valid)]


def _nearest_url(crawl: Crawl, url: str) -> str | None:
    """Return the most similar URL, of those that sort next to `url` or have its last segment."""
    last_segment = url.rstrip("/").rpartition("/")[2]
    candidates = [
        each
        for condition, parameter in (
            ("url >= ? ORDER BY url", url),
            ("url < ? ORDER BY url DESC", url),
            ("{contains:url}", like_pattern(last_segment)),
        )
        for (each,) in crawl.db.rows(
            f"SELECT url FROM url_rows WHERE {condition} LIMIT 100", parameter
        )
    ]
    # The origin is left out, because it would make any two URLs of the site look alike.
    origin = "/".join(url.split("/")[:3])
    by_path = {each.removeprefix(origin)[:300].lower(): each for each in candidates}
    best = get_close_matches(url.removeprefix(origin)[:300].lower(), by_path, n=1, cutoff=0.6)
    if best:
        return str(by_path[best[0]])
    same_name = [
        each
        for each in candidates
        if last_segment and each.rstrip("/").endswith(f"/{last_segment}")
    ]
    return min(same_name, key=len, default=None)
