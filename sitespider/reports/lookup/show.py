"""One URL: its row, its body, and its links in and out."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches

from sitespider.errors import UsageError
from sitespider.items import ROW_FIELDS
from sitespider.policy import urls
from sitespider.reports.core.listing import Entry
from sitespider.reports.core.sql import like
from sitespider.reports.queries.inbound_links import HOLDERS, HOLDING, INBOUND, PAGES
from sitespider.reports.queries.outbound_links import LINKS_ON_A_PAGE
from sitespider.reports.queries.urls import own
from sitespider.store.crawl import Crawl

LINK_COLUMNS = ("direction", "url", "status", "result", "fragment", "kind", "text", "rel")
_FIELDS = own(*ROW_FIELDS, "description", "canonical") | {"detail": "r.note"}


@dataclass(frozen=True)
class Shown:
    crawl: Crawl
    id: int
    fields: Entry

    def body(self) -> tuple[str, bytes]:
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
        INBOUND.refresh(self.crawl)
        return int(self.crawl.db.value(f"SELECT {PAGES} FROM url_rows r WHERE id = ?", self.id))

    def links_in(self) -> Iterator[Entry]:
        INBOUND.refresh(self.crawl)
        yield from self._links(
            "in",
            "SELECT url, status, result, NULL, 'redirect', '', NULL FROM url_rows"
            " WHERE redirect_to = ?",
        )
        yield from self._links(
            "in",
            f"SELECT s.url, s.status, s.result, {_LINK} FROM link_rows l {HOLDERS}"
            f" WHERE l.target = ? AND {HOLDING} AND s.id != l.target",
        )

    def links_out(self) -> Iterator[Entry]:
        return self._links(
            "out",
            f"SELECT t.url, t.status, t.result, {_LINK} FROM {LINKS_ON_A_PAGE}",
        )

    def _links(self, direction: str, sql: str) -> Iterator[Entry]:
        for row in self.crawl.db.rows(sql, self.id):
            yield dict(zip(LINK_COLUMNS, (direction, *row), strict=True))


_LINK = "NULLIF(l.fragment, ''), l.kind, l.text, NULLIF(l.rel, '')"


def show(crawl: Crawl, typed: str) -> Shown:
    """`typed` may leave out the scheme, or be a path on the site."""
    info = crawl.info()
    meant = _meanings(typed.replace("\0", ""), info.site_url or info.start_url)
    columns = ", ".join(map(str, _FIELDS.values()))
    for url in meant:
        if row := crawl.db.row(f"SELECT r.id, {columns} FROM url_rows r WHERE r.url = ?", url):
            fields = dict(zip(_FIELDS, row[1:], strict=True))
            return Shown(crawl, row[0], fields | {"internal": bool(fields["internal"])})
    nearest = _nearest(crawl, meant[1] if len(meant) > 1 else meant[0])
    advice = (
        f"did you mean {nearest}?" if nearest else "'sitespider report urls' lists those that are."
    )
    raise UsageError(f"'{typed}' is not in the crawl: {advice}")


def _meanings(typed: str, site: str) -> list[str]:
    """As written, and then each URL that it may stand for, the likeliest first."""
    typed = typed.strip()
    whole = [] if typed.startswith("/") else [typed, *(f"{s}://{typed}" for s in ("https", "http"))]
    host = urls.origin_of(site).partition("//")[2]
    if "://" not in typed:
        whole.insert(0, f"{site.partition(':')[0]}://{typed}")
        on_site = (urls.origin_of(site) if typed.startswith("/") else urls.folder_of(site)) + typed
        whole.insert(len(whole) if typed.startswith(host) else 0, on_site)
    found = list(filter(None, map(urls.absolute, whole[:1] if "://" in typed else whole)))
    return [typed, *found, *map(urls.without_tracking, found)]


def _nearest(crawl: Crawl, url: str) -> str | None:
    """Among its neighbours in the index, and URLs that end alike."""
    ending = url.rstrip("/").rpartition("/")[2]
    candidates = [
        each
        for test, parameter in (
            ("url >= ? ORDER BY url", url),
            ("url < ? ORDER BY url DESC", url),
            ("{contains:url}", like(ending)),
        )
        for (each,) in crawl.db.rows(f"SELECT url FROM url_rows WHERE {test} LIMIT 100", parameter)
    ]
    # The start that all of a site's URLs share would make any two look alike.
    origin = "/".join(url.split("/")[:3])
    by_rest = {each.removeprefix(origin)[:300].lower(): each for each in candidates}
    best = get_close_matches(url.removeprefix(origin)[:300].lower(), by_rest, n=1, cutoff=0.6)
    if best:
        return str(by_rest[best[0]])
    same_name = [each for each in candidates if ending and each.rstrip("/").endswith(f"/{ending}")]
    return min(same_name, key=len, default=None)
