"""A quick look for high findings, for the summary at the end of a crawl.

It sifts a bounded number of links and pages by their words and bytes, and judges in full only the
few that stand out. So what it finds, the report has too, but the report may have more.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice

from sitespider.limits import MiB
from sitespider.reports.suspicious.outside_html import with_strays_marked
from sitespider.reports.suspicious.signals import FAIR, level_of
from sitespider.reports.suspicious.targets import Target, targets_of
from sitespider.reports.suspicious.vocabulary import terms_in_url, wording_of
from sitespider.store.crawl import Crawl

# Each allowance is enough for all of a small site, grows with the pages fetched, and has a cap.
_LINKS = 500, 1, 50_000
_BYTES = MiB // 2, 500, 20 * MiB
_JUDGED = 150, 0.01, 500

_ODD_HOST = re.compile(r"https?://([^/]*xn--|\[|(?!127\.)[\d.]+[:/])")
_HIDES = re.compile(
    rb"-\d{3}|(?:height|width|size|font|opacity) ?: ?[01](?![\d.]*[1-9%e]|\d)"
    rb"|(?<!-)color ?: ?(?:#fff|white)"
)
_STYLE = re.compile(rb"""style=["']([^>"']{0,300})""")
_SMALL_FRAME = re.compile(
    rb"<(?:iframe|marquee)[^>]{0,600}(?:(?:width|height)=\D?\d\b|none|hidden)"
)


def high_findings(crawl: Crawl) -> list[str]:
    """The URL of each."""
    pages = crawl.counts().pages
    links, size, judged = (int(min(a + b * pages, c)) for a, b, c in (_LINKS, _BYTES, _JUDGED))
    if not (suspects := list(islice(_suspects(crawl, links, size), judged))):
        return []
    # Most crawls are spared these imports.
    from sitespider.reports.suspicious.scoring import Judge, earlier_crawl

    with earlier_crawl(crawl) as earlier:
        judge = Judge(crawl, lambda target: filter(None, [target.page]), earlier)
        found = [each for target in suspects for each in judge.findings(target)]
    found.sort(key=lambda each: -each.score)
    return [each.target.url for each in found if level_of(each.score) == "high"]


def _suspects(crawl: Crawl, links: int, size: int) -> Iterator[Target]:
    @cache
    def has_odd_markup(page: int) -> bool:
        nonlocal size
        if size <= 0 or (stored := crawl.body(page)) is None:
            return False
        size -= len(source := stored[1])
        styles = b" ".join(set(_STYLE.findall(source)))
        return bool(
            _HIDES.search(styles) or _SMALL_FRAME.search(source) or with_strays_marked(source)
        )

    # What a link says of itself is the best clue, and that it redirects is the poorest.
    by_markup, redirecting = [], []
    for target in targets_of(crawl, links):
        if _stands_out(target):
            yield target
        elif target.page and has_odd_markup(target.page):
            by_markup.append(target)
        elif target.redirects:
            redirecting.append(target)
    yield from by_markup + redirecting


def _stands_out(target: Target) -> bool:
    in_host, in_path = terms_in_url(target.url)
    texts = [target.title or "", *(text for _, text, _ in target.links)]
    return bool(
        in_host
        or any(term.weight >= FAIR for term in in_path)
        or wording_of(" ".join(texts)).terms
        or _ODD_HOST.match(target.url)
    )
