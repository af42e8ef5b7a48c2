"""A quick search for high findings, for the summary at the end of a crawl.

Cheap tests of words and markup pick a few candidates from a bounded number of links and pages, and
only the candidates are scored. The full report has every finding made here, and may have more.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

from sitespider.limits import MiB
from sitespider.parse.document import HTML_IN_UTF_8, Document
from sitespider.reports.queries.link_lines import href_of
from sitespider.reports.styles.scripts import apply_document_writes
from sitespider.reports.suspicious.domains import WELL_KNOWN
from sitespider.reports.suspicious.outside_html import AFTER, BEFORE, mark_outside_html
from sitespider.reports.suspicious.signals import MODERATE, level_of
from sitespider.reports.suspicious.spam_terms import find_spam, terms_in_url
from sitespider.reports.suspicious.targets import Target, targets_of
from sitespider.store.crawl import Crawl
lazy from sitespider.reports.suspicious.scoring import Scorer, open_previous_crawl


class _Limit(NamedTuple):
    """A limit on work that covers all of a small site, and grows with the crawl up to a cap."""

    base: int
    per_page: float
    cap: int

    def for_pages(self, pages: int) -> int:
        return int(min(self.base + self.per_page * pages, self.cap))


_MAX_LINKS = _Limit(base=500, per_page=1, cap=50_000)
_MAX_BYTES = _Limit(base=MiB // 2, per_page=500, cap=20 * MiB)
_MAX_CANDIDATES = _Limit(base=150, per_page=0.01, cap=500)

_ODD_HOST = re.compile(r"https?://([^/]*xn--|\[|(?!127\.)[\d.]+[:/])")
_STYLE = re.compile(rb"""style=\\?["']([^>"']{0,300})""")
_HIDING_STYLE = re.compile(
    rb"[:(] ?-\d{3}|(?:height|width|size|font|opacity) ?: ?[01](?![\d.]*[1-9%e]|\d)"
    rb"|(?<!-)color ?: ?(?:#fff|white)"
)
_SMALL_FRAME = re.compile(
    rb"<(?:iframe|marquee)[^>]{0,600}"
    rb"(?:\s(?:width|height)=\D?\d\b|display: ?none|(?:visibility: ?|\s)hidden)"
)
_HOST = re.compile(r"//(?:[^/@]*@)?([\w.-]+)")


def high_findings(crawl: Crawl) -> list[str]:
    """Return the URL of each high finding, the highest score first."""
    pages = crawl.counts().pages
    candidates = _candidates(crawl, _MAX_LINKS.for_pages(pages), _MAX_BYTES.for_pages(pages))
    if not (chosen := list(islice(candidates, _MAX_CANDIDATES.for_pages(pages)))):
        return []

    with open_previous_crawl(crawl) as previous:
        scorer = Scorer(crawl, lambda target: filter(None, [target.page]), previous)
        found = [each for target in chosen for each in scorer.findings(target)]
    found.sort(key=lambda each: -each.score)
    return [each.target.url for each in found if level_of(each.score) == "high"]


def _candidates(crawl: Crawl, max_links: int, bytes_left: int) -> Iterator[Target]:
    """Yield the targets that are worth scoring, the most suspicious first."""

    @cache
    def odd_hosts(page: int) -> set[str]:
        nonlocal bytes_left
        if bytes_left <= 0 or (stored := crawl.body(page)) is None:
            return set()
        bytes_left -= len(stored[1])
        hosts = {
            x for url in _urls_in_odd_markup(stored[1]) for x in _HOST.findall(url.lower())[:1]
        }
        return {host for host in hosts if ".".join(host.split(".")[-2:]) not in WELL_KNOWN}

    # A link's own words are the best evidence, and a redirect is the weakest.
    by_markup, redirecting = [], []
    for target in targets_of(crawl, max_links):
        if _has_odd_words_or_host(target):
            yield target
        elif target.page and not odd_hosts(target.page).isdisjoint(_HOST.findall(target.url)):
            by_markup.append(target)
        elif target.redirects:
            redirecting.append(target)
    yield from by_markup + redirecting


def _urls_in_odd_markup(source: bytes) -> Iterator[str]:
    """Yield the URL of each link that an inline style may hide, or that is outside the `html`."""
    marked, styles = mark_outside_html(source), b" ".join(set(_STYLE.findall(source)))
    if not (marked or _HIDING_STYLE.search(styles) or _SMALL_FRAME.search(source)):
        return
    document = Document("", apply_document_writes(marked or source), HTML_IN_UTF_8)
    seen: set[int] = set()
    for node in document.select(f"[style], iframe, marquee, {BEFORE}, {AFTER}"):
        tag = f"<{node.tag} {' '.join(f'{x}={y}' for x, y in node.attributes.items())}".encode()
        style = (node.attrs.get("style") or "").encode()
        is_odd = (
            node.tag in (BEFORE, AFTER) or _HIDING_STYLE.search(style) or _SMALL_FRAME.match(tag)
        )
        if is_odd and node.mem_id not in seen:
            # A link may also be hidden by an element that it holds.
            for each in (node.parent or node, *node.traverse()):
                seen.add(each.mem_id)
                yield href_of(each)


def _has_odd_words_or_host(target: Target) -> bool:
    in_host, in_path = terms_in_url(target.url)
    spam = find_spam(" ".join([target.title or "", *(text for _, text, _ in target.links)]))
    is_blatant = any(term.weight >= MODERATE for term in in_path | spam.terms)
    return bool(in_host or is_blatant or spam.has_sales_word or _ODD_HOST.match(target.url))
