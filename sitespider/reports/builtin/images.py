"""The report `images`."""

from sitespider.reports.core.derived_tables import Derived
from sitespider.reports.core.report import Report
from sitespider.reports.queries.inbound_links import INBOUND
from sitespider.reports.queries.urls import own

_IMAGE_ENDINGS = ("png", "jpg", "jpeg", "gif", "svg", "webp", "avif", "ico")
_IS_IMAGE = " OR ".join(
    [
        "r.id IN (SELECT target FROM index_inbound WHERE is_image = 1)",
        "substr(r.content_type, 1, 6) = 'image/'",
        "r.reason IN ('asset', 'external', 'http-error') AND ({})".format(
            " OR ".join(f"{{ends_with:r.url:.{ending}}}" for ending in _IMAGE_ENDINGS)
        ),
    ]
)
IMAGES = Report(
    "images",
    "Images, and how many pages use each",
    own("url", "status", "result", "reason", "internal", "content_type", "size", "pages")
    | own("found_on")
    | {"alt": "(SELECT max(text) FROM link_rows WHERE target = r.id AND kind = 'img')"},
    "index_images i CROSS JOIN url_rows r WHERE r.id = i.row_id",
    order=("i.place",),
    filtered=("url", "status", "result", "reason", "alt"),
    brief=("url", "status", "size", "pages", "alt", "found_on"),
    needs=(
        Derived(
            "index_images",
            "row_id int",
            lambda crawl: crawl.db.rows(f"SELECT id FROM url_rows r WHERE {_IS_IMAGE} ORDER BY id"),
            needs=(INBOUND,),
        ),
    ),
    if_empty="No page has an image.",
)
