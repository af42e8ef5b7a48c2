"""The report `titles`: problems with titles, descriptions, `noindex` and canonical URLs."""

from collections.abc import Iterator

from sitespider.reports.core.derived_tables import SnapshotTable
from sitespider.reports.core.report import HtmlSection, Report
from sitespider.reports.queries.urls import IS_PAGE, has_other_canonical
from sitespider.store.crawl import Crawl
from sitespider.store.database import Row


def _title_problems(crawl: Crawl) -> Iterator[Row]:
    """Yield a row for each problem of each page."""
    is_folder = crawl.info().source == "folder"
    canonical_urls = "coalesce(canonical, url)"
    if is_folder:
        canonical_urls += ", canonical || 'index.html'"
    # A page that is not indexed under its own URL does not count as a repeat.
    indexable = f"CASE WHEN noindex = 0 AND url IN ({canonical_urls}) THEN 1 ELSE 0 END"
    rows = crawl.db.rows(
        f"""SELECT url, title, description, noindex, canonical,
            {indexable} * sum({indexable}) OVER (PARTITION BY title),
            {indexable} * sum({indexable}) OVER (PARTITION BY description)
        FROM url_rows r WHERE {IS_PAGE} ORDER BY id"""
    )
    for url, title, description, noindex, canonical, title_uses, description_uses in rows:
        for name, text, count in (
            ("title", title, title_uses),
            ("description", description, description_uses),
        ):
            if not text:
                yield url, f"missing {name}", None, None
            elif count > 1:
                yield url, f"repeated {name}", text, int(count)
        if noindex:
            yield url, "noindex", None, None
        if has_other_canonical(url, canonical, is_folder):
            yield url, "canonical elsewhere", canonical, None


TITLES = Report.from_table(
    SnapshotTable("index_titles", "url text, problem text, value text, pages int", _title_problems),
    name="titles",
    title="Title problems",
    about="Missing or repeated titles and descriptions, noindex, canonicals",
    severity="warning",
    advice="Search engines show a page's title and description, so each page needs its own. A page "
    "marked noindex, or whose canonical address is elsewhere, is left out of their results.",
    html_section=HtmlSection(order=60),
    if_empty="Every page has a title and a description of its own.",
)
