"""What a site has: its URLs, links, images and the other sites that it names."""

import shlex
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from sitespider.items import ROW_FIELDS
from sitespider.policy.patterns import narrow_pattern_of, pattern_of, regex_for, regex_for_narrow
from sitespider.policy.urls import host_and_port, origin_of
from sitespider.reports.core.derived_tables import INBOUND, Derived
from sitespider.reports.core.report import Report
from sitespider.store.crawl import Crawl
from sitespider.store.database import Row

# Looked up for the rows that are shown, which a join would not be.
FOUND_ON = "(SELECT url FROM url_rows WHERE id = r.found_on)"
REDIRECT_TO = "(SELECT url FROM url_rows WHERE id = r.redirect_to)"
PAGES = "coalesce((SELECT pages FROM index_inbound WHERE target = r.id), 0)"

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
_OUTCOME = ("url", "title", "status", "result", "reason")
_MOST_PATTERNS = 20_000
_FETCHING_FLAGS = {
    "external": "--check external",
    "asset": "--check assets",
    "robots": "--no-robots",
    "depth": "--max-depth none",
}
_NOT_A_URL = "r.reason = 'invalid-url' AND r.status IS NULL"
IS_EXTERNAL = f"r.internal = 0 AND NOT coalesce({_NOT_A_URL}, false)"


def site_origin(crawl: Crawl) -> str:
    info = crawl.info()
    return origin_of(info.site_url or info.start_url)


def own(*names: str) -> dict[str, str | None]:
    """Columns that are the row's own."""
    special = {"found_on": FOUND_ON, "redirect_to": REDIRECT_TO, "pages": PAGES}
    return {name: special.get(name, f"r.{name}") for name in names}


URLS = Report(
    "urls",
    "Every URL found, with all its fields",
    own(*ROW_FIELDS),
    "url_rows r WHERE true",
    order=("r.id",),
    filtered=_OUTCOME,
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
    filtered=_OUTCOME,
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
    filtered=_OUTCOME,
    brief=("url", "status", "result", "pages", "found_on"),
    needs=(INBOUND,),
    if_empty="No page links to another site.",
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


def _hosts(crawl: Crawl) -> Iterator[Row]:
    urls, links, broken = Counter[str](), Counter[str](), Counter[str]()
    examples: dict[str, tuple[str, str]] = {}
    rows = crawl.db.rows(
        f"SELECT url, {PAGES}, result, {FOUND_ON} FROM url_rows r WHERE {IS_EXTERNAL}"
        " ORDER BY r.url || ''"
    )
    for origin, group in groupby(rows, lambda row: origin_of(row[0])):
        host = host_and_port(origin)[0]
        for url, pages, result, found_on in group:
            urls[host] += 1
            links[host] += pages
            broken[host] += result == "broken"
            examples.setdefault(host, (url, found_on))
    for host, count in sorted(links.items(), key=lambda pair: (-pair[1], pair[0])):
        yield host, urls[host], count, broken[host], *examples[host]


DOMAINS = Report.of(
    Derived(
        "index_domains",
        "domain text, urls int, links int, broken int, example text, found_on text",
        _hosts,
        needs=(INBOUND,),
    ),
    "domains",
    "The other sites that are linked to, the most linked first",
    brief=("domain", "urls", "links", "broken", "found_on"),
    if_empty="No page links to another site.",
)


def _skipped(crawl: Crawl) -> Iterator[Row]:
    counts = Counter[tuple[str, str]]()
    examples: dict[tuple[str, str], tuple[str, str | None]] = {}
    sql = "SELECT reason, url, note, pattern FROM url_rows WHERE result = 'skipped' ORDER BY id"
    for reason, url, note, suspect_in in crawl.db.rows(sql):
        if reason == "external":
            pattern = f"{origin_of(url)}/*"
        elif reason == "action":  # So that following one pattern follows no other action.
            pattern = narrow_pattern_of(url)
        else:
            pattern = suspect_in if reason == "trap" and suspect_in else pattern_of(url)
        if len(counts) > _MOST_PATTERNS and (reason, pattern) not in counts:
            pattern = "*"
        counts[reason, pattern] += 1
        examples.setdefault((reason, pattern), (url, note))
    # Outside links and assets are skipped as a matter of course, so the others come first.
    for key in sorted(counts, key=lambda k: (k[0] in ("external", "asset"), k[0], -counts[k], k)):
        yield *key, counts[key], *examples[key], *_flags_for(*key)


def _flags_for(reason: str, pattern: str) -> tuple[str | None, str | None]:
    """The flag that has such URLs fetched, and the one that excludes them from the start."""
    if reason not in ("trap", "action") or "://" not in pattern:
        return _FETCHING_FLAGS.get(reason), None
    if reason == "action":
        return f"--follow {shlex.quote(regex_for_narrow(pattern))}", None
    # A pattern with no parameter of its own may cover real pages as well.
    exclude = f"--exclude {shlex.quote(regex_for(pattern))}" if "=" in pattern else None
    return f"--fetch-pattern {shlex.quote(pattern)}", exclude


SKIPPED = Report.of(
    Derived(
        "index_skipped",
        "reason text, pattern text, urls int, example text, detail text, to_fetch text,"
        " to_exclude text",
        _skipped,
    ),
    "skipped",
    "What was not requested, by reason and pattern",
    brief=("reason", "pattern", "urls", "detail", "to_fetch"),
    if_empty="Nothing was skipped.",
)
