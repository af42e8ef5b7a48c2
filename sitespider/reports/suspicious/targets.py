"""Lists the *targets* to score: the URLs that are outside the site or redirect out of it."""

from collections.abc import Iterator
from itertools import groupby, islice
from typing import NamedTuple

from sitespider.store.crawl import Crawl

_MAX_LINKS_PER_TARGET = 200


class Target(NamedTuple):
    """An outbound URL's row, with the links to it.

    `page` is the row id of one page that links to it. `links` has the kind, text and `rel` of each
    distinct link.
    """

    id: int
    url: str
    redirects: bool
    title: str | None
    description: str | None
    is_ok: bool
    page: int | None
    links: list[tuple[str, str, str]]


def targets_of(crawl: Crawl, max_links: int | None = None) -> Iterator[Target]:
    """Yield the targets in the order found, which keeps one page's targets together."""
    is_any_scope = crawl.info().options.scope == "any"
    rows = crawl.db.rows(
        f"""SELECT r.id, r.url, r.redirect_to, r.title, r.description, r.result, p.row_id,
                   l.kind, l.text, l.rel
        FROM url_rows r
        LEFT JOIN url_rows t ON t.id = r.redirect_to
        LEFT JOIN pages p ON p.row_id = r.found_on
        LEFT JOIN link_rows l ON l.target = r.id
        WHERE (r.internal = 0 OR 1 = ? OR t.internal = 0 OR t.redirect_to IS NOT NULL)
          AND (l.id IS NOT NULL OR (r.internal = 1 AND r.hops = 0 AND t.id IS NOT NULL))
          AND (r.reason IS NULL OR r.reason != 'invalid-url' OR r.status IS NOT NULL)
        ORDER BY r.id {"" if max_links is None else f"LIMIT {max_links}"}""",
        int(is_any_scope),
    )
    for row, group in groupby(rows, lambda row: row[:7]):
        row_id, url, redirect_to, title, description, result, page = row
        links = [
            (kind or "a", text or "", rel or "")
            for *_, kind, text, rel in islice(group, _MAX_LINKS_PER_TARGET)
        ]
        yield Target(
            id=row_id,
            url=url,
            redirects=bool(redirect_to),
            title=title,
            description=description,
            is_ok=result == "ok",
            page=page,
            links=links,
        )
