"""The report `titles`: problems with titles, descriptions, `noindex` and canonical URLs."""

from collections.abc import Iterator

from sitespider.reports.core.derived_tables import Derived
from sitespider.reports.core.report import Report
from sitespider.reports.queries.urls import IS_PAGE, points_elsewhere
from sitespider.store.crawl import Crawl
from sitespider.store.database import Row


def _title_problems(crawl: Crawl) -> Iterator[Row]:
    is_folder = crawl.info().source == "folder"
    # A page that is not to be indexed under its own URL competes with no other.
    names = "coalesce(canonical, url)" + ", canonical || 'index.html'" * is_folder
    competes = f"CASE WHEN noindex = 0 AND url IN ({names}) THEN 1 ELSE 0 END"
    rows = crawl.db.rows(
        f"""SELECT url, title, description, noindex, canonical,
            {competes} * sum({competes}) OVER (PARTITION BY title),
            {competes} * sum({competes}) OVER (PARTITION BY description)
        FROM url_rows r WHERE {IS_PAGE} ORDER BY id"""
    )
    for url, title, description, noindex, canonical, *uses in rows:
        for name, text, count in zip(
            ("title", "description"), (title, description), uses, strict=True
        ):
            if not text:
                yield url, f"missing {name}", None, None
            elif count > 1:
                yield url, f"repeated {name}", text, int(count)
        if noindex:
            yield url, "noindex", None, None
        if points_elsewhere(url, canonical, is_folder):
            yield url, "canonical elsewhere", canonical, None


TITLES = Report.of(
    Derived("index_titles", "url text, problem text, value text, pages int", _title_problems),
    "titles",
    "Missing or repeated titles and descriptions, noindex, canonicals",
    if_empty="Every page has a title and a description of its own.",
)
