"""SQL for the columns of a URL's row, and conditions that select kinds of URL.

Each fragment of SQL expects `url_rows` under the alias `r`.
"""

from sitespider.parse.mime import HTML_TYPES
from sitespider.policy.urls import origin_of, without_tracking
from sitespider.reports.queries.inbound_links import PAGES
from sitespider.store.crawl import Crawl

# Looked up for the rows that are shown, which a join would not be.
FOUND_ON = "(SELECT url FROM url_rows WHERE id = r.found_on)"
REDIRECT_TO = "(SELECT url FROM url_rows WHERE id = r.redirect_to)"
_NOT_A_URL = "r.reason = 'invalid-url' AND r.status IS NULL"
IS_EXTERNAL = f"r.internal = 0 AND NOT coalesce({_NOT_A_URL}, false)"

IS_FETCHED = "result NOT IN ('skipped', 'pending')"
_TYPES = ", ".join(f"'{each}'" for each in sorted(HTML_TYPES))
IS_PAGE = f"r.internal = 1 AND r.result = 'ok' AND r.content_type IN ({_TYPES})"


def own(*names: str) -> dict[str, str | None]:
    """Columns that are the row's own."""
    special = {"found_on": FOUND_ON, "redirect_to": REDIRECT_TO, "pages": PAGES}
    return {name: special.get(name, f"r.{name}") for name in names}


def site_origin(crawl: Crawl) -> str:
    info = crawl.info()
    return origin_of(info.site_url or info.start_url)


def points_elsewhere(url: str, canonical: str | None, is_folder: bool) -> bool:
    """In a folder, a page goes by its file's name, and may call itself by its folder's."""
    names = (url, url.removesuffix("index.html")) if is_folder else (url,)
    return canonical is not None and without_tracking(canonical) not in names
