"""The report `duplicates`: URLs whose bodies are identical."""

from collections.abc import Iterator

from sitespider.reports.core.derived_tables import Derived
from sitespider.reports.core.listing import Entry, Several
from sitespider.reports.core.report import Report, View
from sitespider.reports.queries.urls import own
from sitespider.store.crawl import Crawl
from sitespider.store.database import Row


def _copies(crawl: Crawl) -> Iterator[Row]:
    """The first URL of each set, which alone has a count, and after it the others."""
    has_content = "r.internal = 1 AND r.result = 'ok' AND r.digest IS NOT NULL AND r.size > 0"
    return crawl.db.rows(
        f"""SELECT r.url, CASE WHEN r.id = alike.id THEN alike.copies END, r.title, r.size
        FROM url_rows r CROSS JOIN (
            SELECT digest, min(id) AS id, count(*) AS copies FROM url_rows r WHERE {has_content}
            GROUP BY digest HAVING count(*) > 1) AS alike
        WHERE {has_content} AND alike.digest = r.digest
        ORDER BY alike.copies DESC, alike.id, r.id != alike.id, r.url"""
    )


def _add_others(crawl: Crawl, entry: Entry, view: View) -> None:
    others = entry["copies"] - 1
    rows = crawl.db.rows(
        "SELECT url FROM index_duplicates WHERE place > ? ORDER BY place LIMIT ?",
        *(entry["_place"], min(others, view.in_a_cell or others)),
    )
    entry["same_as"] = Several((url for (url,) in rows), others)


DUPLICATES = Report(
    "duplicates",
    "Pages that have the very same content under several URLs",
    {"_place": "r.place"} | own("url", "copies", "title", "size") | {"same_as": None},
    "index_duplicates r WHERE r.copies IS NOT NULL",
    order=("r.place",),
    filtered=(
        "title",
        "EXISTS (SELECT 1 FROM index_duplicates"
        " WHERE place >= r.place AND place < r.place + r.copies AND {contains:url})",
    ),
    brief=("url", "copies", "same_as", "title"),
    needs=(Derived("index_duplicates", "url text, copies int, title text, size int", _copies),),
    complete=_add_others,
    if_empty="No two URLs have the same content.",
)
