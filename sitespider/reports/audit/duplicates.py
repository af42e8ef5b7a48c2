"""The report `duplicates`: URLs whose bodies are identical."""

from collections.abc import Iterator

from sitespider.reports.core.derived_tables import SnapshotTable
from sitespider.reports.core.listing import Entry, ValueList
from sitespider.reports.core.report import HtmlSection, Report, View
from sitespider.reports.queries.urls import url_columns
from sitespider.store.crawl import Crawl
from sitespider.store.database import Row


def _duplicate_rows(crawl: Crawl) -> Iterator[Row]:
    """Yield each set of duplicates: its first URL, which alone has `copies`, and then the rest."""
    has_content = "r.internal = 1 AND r.result = 'ok' AND r.digest IS NOT NULL AND r.size > 0"
    return crawl.db.rows(
        f"""SELECT r.url, CASE WHEN r.id = sets.id THEN sets.copies END, r.title, r.size
        FROM url_rows r CROSS JOIN (
            SELECT digest, min(id) AS id, count(*) AS copies FROM url_rows r WHERE {has_content}
            GROUP BY digest HAVING count(*) > 1) AS sets
        WHERE {has_content} AND sets.digest = r.digest
        ORDER BY sets.copies DESC, sets.id, r.id != sets.id, r.url"""
    )


def _add_same_as(crawl: Crawl, entry: Entry, view: View) -> None:
    others = entry["copies"] - 1
    rows = crawl.db.rows(
        "SELECT url FROM index_duplicates WHERE place > ? ORDER BY place LIMIT ?",
        entry["_place"],
        min(others, view.max_cell_values or others),
    )
    entry["same_as"] = ValueList((url for (url,) in rows), others)


DUPLICATES = Report(
    name="duplicates",
    title="Duplicate pages",
    about="Pages that have the very same content under several URLs",
    severity="warning",
    advice="The very same content is at several addresses, which compete in search results.",
    tile_caption="One page, several URLs",
    html_section=HtmlSection(order=70, columns=("url", "title", "same_as")),
    columns={"_place": "r.place"}
    | url_columns("url", "copies", "title", "size")
    | {"same_as": None},
    source="index_duplicates r WHERE r.copies IS NOT NULL",
    order=("r.place",),
    filter_columns=(
        "title",
        "EXISTS (SELECT 1 FROM index_duplicates"
        " WHERE place >= r.place AND place < r.place + r.copies AND {contains:url})",
    ),
    main_columns=("url", "copies", "same_as", "title"),
    needs=(
        SnapshotTable(
            "index_duplicates", "url text, copies int, title text, size int", _duplicate_rows
        ),
    ),
    fill_entry=_add_same_as,
    if_empty="No two URLs have the same content.",
)
