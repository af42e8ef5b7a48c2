"""The report `orphans`: URLs that only a sitemap leads to."""

from sitespider.reports.core.report import HtmlSection, Report
from sitespider.reports.queries.urls import url_columns

ORPHANS = Report(
    name="orphans",
    title="Orphan pages",
    about="URLs that are in the sitemap, and linked from nowhere",
    severity="warning",
    advice="These are in the sitemap, but no page links to them.",
    tile_caption="Only in the sitemap",
    html_section=HtmlSection(order=80, columns=("url", "status", "title")),
    columns=url_columns("url", "status", "result", "title"),
    source="url_rows r"
    " WHERE in_sitemap = 1 AND internal = 1 AND depth IS NULL AND found_on IS NULL",
    order=("r.id",),
    filter_columns=("url", "title", "status", "result"),
    if_empty="No URL is only in a sitemap.",
)
