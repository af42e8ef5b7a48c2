"""What a site has: its URLs, links, images and the other sites that it names."""

from sitespider.items import ROW_FIELDS
from sitespider.reports.core.report import Report
from sitespider.reports.queries.inbound_links import INBOUND
from sitespider.reports.queries.urls import IS_EXTERNAL, own

_FILTER_COLUMNS = ("url", "title", "status", "result", "reason")


URLS = Report(
    "urls",
    "Every URL found, with all its fields",
    own(*ROW_FIELDS),
    "url_rows r WHERE true",
    order=("r.id",),
    filtered=_FILTER_COLUMNS,
    brief=("url", "status", "result", "reason", "depth", "title"),
    if_empty="The crawl has no URLs.",
    count_sql="SELECT sum(count) FROM counts",
)

INTERNAL = Report(
    "internal",
    "The site's own URLs, and how many pages link to each",
    own("url", "status", "result", "reason", "depth", "pages", "content_type", "size", "title"),
    "url_rows r WHERE r.internal = 1",
    order=("r.id",),
    filtered=_FILTER_COLUMNS,
    brief=("url", "status", "result", "depth", "pages", "title"),
    needs=(INBOUND,),
    if_empty="The crawl has no internal URLs.",
    count_sql="SELECT sum(count) FROM counts WHERE internal = 1",
)

EXTERNAL = Report(
    "external",
    "URLs on other sites, and how many pages link to each",
    own("url", "status", "result", "reason", "pages", "found_on", "redirect_to", "title"),
    f"url_rows r WHERE {IS_EXTERNAL}",
    order=("r.url || ''",),  # Sorting these few is quicker than walking the index of all URLs.
    filtered=_FILTER_COLUMNS,
    brief=("url", "status", "result", "pages", "found_on"),
    needs=(INBOUND,),
    if_empty="No page links to another site.",
)
