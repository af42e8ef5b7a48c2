"""SQL for the columns of a URL's row, and conditions that select kinds of URL.

Each fragment of SQL expects `url_rows` under the alias `r`.
"""

from sitespider.parse.mime import HTML_TYPES
from sitespider.policy.urls import origin_of, without_tracking
from sitespider.reports.queries.inbound_links import INBOUND_PAGES
from sitespider.store.crawl import Crawl

# Subqueries run only for the rows that are shown, whereas a join would run for all.
FOUND_ON = "(SELECT url FROM url_rows WHERE id = r.found_on)"
REDIRECT_TO = "(SELECT url FROM url_rows WHERE id = r.redirect_to)"
_NOT_A_URL = "r.reason = 'invalid-url' AND r.status IS NULL"
IS_EXTERNAL = f"r.internal = 0 AND NOT coalesce({_NOT_A_URL}, false)"

IS_FETCHED = "r.result NOT IN ('skipped', 'pending')"
_HTML_TYPES_SQL = ", ".join(f"'{each}'" for each in sorted(HTML_TYPES))
# An HTML page of the site that was fetched successfully.
IS_PAGE = f"r.internal = 1 AND r.result = 'ok' AND r.content_type IN ({_HTML_TYPES_SQL})"


def url_columns(*names: str) -> dict[str, str | None]:
    """Return the SQL for these columns of a URL's row. The column `pages` needs `INBOUND`."""
    computed = {"found_on": FOUND_ON, "redirect_to": REDIRECT_TO, "pages": INBOUND_PAGES}
    return {name: computed.get(name, f"r.{name}") for name in names}


def site_origin(crawl: Crawl) -> str:
    """Return the origin at which the start URL ended up."""
    info = crawl.info()
    return origin_of(info.home_url)


def has_other_canonical(url: str, canonical: str | None, is_folder: bool) -> bool:
    """Return whether a page names another URL as canonical.

    In a crawl of a folder, `guide/index.html` may name `guide/`, which is the same page.
    """
    names = (url, url.removesuffix("index.html")) if is_folder else (url,)
    return canonical is not None and without_tracking(canonical) not in names
