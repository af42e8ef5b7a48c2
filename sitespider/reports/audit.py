"""What a search engine would hold against a site."""

from collections.abc import Iterator

from sitespider.parse.mime import HTML_TYPES
from sitespider.policy.urls import without_tracking
from sitespider.reports.builtin.inventory import own
from sitespider.reports.core.derived_tables import Derived
from sitespider.reports.core.listing import Entry, Several
from sitespider.reports.core.report import Report, View
from sitespider.store.crawl import Crawl
from sitespider.store.database import Row

_TYPES = ", ".join(f"'{each}'" for each in sorted(HTML_TYPES))
IS_PAGE = f"r.internal = 1 AND r.result = 'ok' AND r.content_type IN ({_TYPES})"


def points_elsewhere(url: str, canonical: str | None, is_folder: bool) -> bool:
    """In a folder, a page goes by its file's name, and may call itself by its folder's."""
    names = (url, url.removesuffix("index.html")) if is_folder else (url,)
    return canonical is not None and without_tracking(canonical) not in names


ORPHANS = Report(
    "orphans",
    "URLs that are in the sitemap, and linked from nowhere",
    own("url", "status", "result", "title"),
    "url_rows r WHERE in_sitemap = 1 AND internal = 1 AND depth IS NULL AND found_on IS NULL",
    order=("r.id",),
    filtered=("url", "title", "status", "result"),
    if_empty="No URL is only in a sitemap.",
)


def _copies(crawl: Crawl) -> Iterator[Row]:
    """The first URL of each set, which alone has a count, and after it the others."""
    has_content = "r.internal = 1 AND r.result = 'ok' AND r.digest IS NOT NULL AND r.size > 0"
    return crawl.db.rows(
        f"""SELECT r.url, CASE WHEN r.id = alike.id THEN alike.copies END, r.title, r.size
        FROM url_rows r CROSS JOIN (
            SELECT digest, min(id) AS id, count(*) AS copies FROM url_rows r WHERE {has_content}
            GROUP BY digest HAVING count(*) > 1) AS alike
        WHERE {has_content} AND alike.digest = r.digest
        ORDER BY alike.copies DESC, alike.id, r.id != alike.id, r.url"""
    )


def _add_others(crawl: Crawl, entry: Entry, view: View) -> None:
    others = entry["copies"] - 1
    rows = crawl.db.rows(
        "SELECT url FROM index_duplicates WHERE place > ? ORDER BY place LIMIT ?",
        *(entry["_place"], min(others, view.in_a_cell or others)),
    )
    entry["same_as"] = Several((url for (url,) in rows), others)


DUPLICATES = Report(
    "duplicates",
    "Pages that have the very same content under several URLs",
    {"_place": "r.place"} | own("url", "copies", "title", "size") | {"same_as": None},
    "index_duplicates r WHERE r.copies IS NOT NULL",
    order=("r.place",),
    filtered=(
        "title",
        "EXISTS (SELECT 1 FROM index_duplicates"
        " WHERE place >= r.place AND place < r.place + r.copies AND {contains:url})",
    ),
    brief=("url", "copies", "same_as", "title"),
    needs=(Derived("index_duplicates", "url text, copies int, title text, size int", _copies),),
    complete=_add_others,
    if_empty="No two URLs have the same content.",
)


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
