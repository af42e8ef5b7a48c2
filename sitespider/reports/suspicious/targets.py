"""The URLs by which a visitor can leave the site, each with the links that lead to it."""

from collections.abc import Iterator
from itertools import groupby, islice
from typing import NamedTuple

from sitespider.store.crawl import Crawl

_MOST_LINKS = 200


class Target(NamedTuple):
    """`page` is one that links to it. `links` has the kind, text and `rel` of each that differs."""

    id: int
    url: str
    redirects: bool
    title: str | None
    description: str | None
    is_ok: bool
    page: int | None
    links: list[tuple[str, str, str]]


def targets_of(crawl: Crawl, most: int | None = None) -> Iterator[Target]:
    """In the order found, so that the targets of one page come together."""
    everything = crawl.info().options.scope == "any"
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
        ORDER BY r.id {"" if most is None else f"LIMIT {most}"}""",
        int(everything),
    )
    for row, group in groupby(rows, lambda row: row[:7]):
        row_id, url, redirect_to, title, description, result, page = row
        links = [(x[7] or "a", x[8] or "", x[9] or "") for x in islice(group, _MOST_LINKS)]
        yield Target(
            row_id, url, bool(redirect_to), title, description, result == "ok", page, links
        )
