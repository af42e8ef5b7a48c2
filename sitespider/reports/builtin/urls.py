"""The reports `urls`, `internal` and `external`, which list the crawl's rows."""

from sitespider.items import ROW_FIELDS
from sitespider.reports.core.report import Report
from sitespider.reports.queries.inbound_links import INBOUND
from sitespider.reports.queries.urls import IS_EXTERNAL, url_columns

_FILTER_COLUMNS = ("url", "title", "status", "result", "reason")


URLS = Report(
    name="urls",
    title="URLs",
    about="Every URL found, with all its fields",
    columns=url_columns(*ROW_FIELDS),
    source="url_rows r WHERE true",
    order=("r.id",),
    filter_columns=_FILTER_COLUMNS,
    main_columns=("url", "status", "result", "reason", "depth", "title"),
    if_empty="The crawl has no URLs.",
    count_sql="SELECT sum(count) FROM counts",
)

INTERNAL = Report(
    name="internal",
    title="Internal URLs",
    about="The site's own URLs, and how many pages link to each",
    columns=url_columns(
        "url", "status", "result", "reason", "depth", "pages", "content_type", "size", "title"
    ),
    source="url_rows r WHERE r.internal = 1",
    order=("r.id",),
    filter_columns=_FILTER_COLUMNS,
    main_columns=("url", "status", "result", "depth", "pages", "title"),
    needs=(INBOUND,),
    if_empty="The crawl has no internal URLs.",
    count_sql="SELECT sum(count) FROM counts WHERE internal = 1",
)

EXTERNAL = Report(
    name="external",
    title="External URLs",
    about="URLs on other sites, and how many pages link to each",
    columns=url_columns(
        "url", "status", "result", "reason", "pages", "found_on", "redirect_to", "title"
    ),
    source=f"url_rows r WHERE {IS_EXTERNAL}",
    order=("r.url || ''",),  # `|| ''` sorts these few rows instead of scanning the URL index.
    filter_columns=_FILTER_COLUMNS,
    main_columns=("url", "status", "result", "pages", "found_on"),
    needs=(INBOUND,),
    if_empty="No page links to another site.",
)
