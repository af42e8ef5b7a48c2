"""The report `images`."""

from sitespider.reports.core.derived_tables import SnapshotTable
from sitespider.reports.core.report import Report
from sitespider.reports.queries.inbound_links import INBOUND
from sitespider.reports.queries.urls import url_columns

_EXTENSIONS = ("png", "jpg", "jpeg", "gif", "svg", "webp", "avif", "ico")
_IS_IMAGE = " OR ".join(
    [
        "r.id IN (SELECT target FROM index_inbound WHERE is_image = 1)",
        "substr(r.content_type, 1, 6) = 'image/'",
        "r.reason IN ('asset', 'external', 'http-error') AND ({})".format(
            " OR ".join(f"{{ends_with:r.url:.{extension}}}" for extension in _EXTENSIONS)
        ),
    ]
)
IMAGES = Report(
    name="images",
    title="Images",
    about="Images, and how many pages use each",
    columns=url_columns(
        "url", "status", "result", "reason", "internal", "content_type", "size", "pages"
    )
    | url_columns("found_on")
    | {"alt": "(SELECT max(text) FROM link_rows WHERE target = r.id AND kind = 'img')"},
    source="index_images i CROSS JOIN url_rows r WHERE r.id = i.row_id",
    order=("i.place",),
    filter_columns=("url", "status", "result", "reason", "alt"),
    main_columns=("url", "status", "size", "pages", "alt", "found_on"),
    needs=(
        SnapshotTable(
            "index_images",
            "row_id int",
            lambda crawl: crawl.db.rows(f"SELECT id FROM url_rows r WHERE {_IS_IMAGE} ORDER BY id"),
            needs=(INBOUND,),
        ),
    ),
    if_empty="No page has an image.",
)
