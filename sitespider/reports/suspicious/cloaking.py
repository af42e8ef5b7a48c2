"""Detects cloaking: links that a page shows only to a search engine or to its visitors.

Each sampled page is requested as several *clients*: a plain one and two disguises. The requests are
repeated in rounds, so that content that merely rotates is not reported.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from sitespider.items import Link
from sitespider.parse.document import Document
from sitespider.parse.hrefs import LinkResolver
from sitespider.parse.html import links_with_elements
from sitespider.policy.urls import origin_of, without_tracking
from sitespider.reports.core.listing import Entry
from sitespider.reports.suspicious.domains import owner_of
from sitespider.reports.suspicious.signals import ACTIVE_KINDS, CLICKED_KINDS
from sitespider.store.crawl import Crawl
from sitespider.text import counted

PLAIN = "plain"
BOT = "a search engine's bot"
VISITOR = "a visitor from a search result"
DISGUISES = (BOT, VISITOR)
HEADERS = {
    PLAIN: {},
    BOT: {"User-Agent": "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"},
    # Not a phone, since honest sites send those elsewhere too.
    VISITOR: {
        "User-Agent": "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36"
        " (KHTML, like Gecko) Chrome/130.0.0.0 Safari/537.36",
        "Referer": "https://www.google.com/",
    },
}
# A random advert is unlikely to appear for only one disguise in this many rounds.
ROUNDS = 5
# For each round, by how many places the order of the clients is rotated.
_ROTATIONS = 0, 1, 1, 0, 2

_FIRST_PAGES = 10
_SPREAD_PAGES = 20
_SETS_LOCATION = re.compile(
    r"""\blocation(?:\.href)?\s*(?:=|\.(?:replace|assign)\s*\()\s*["']((?:https?:)?//[^"'\s]+)"""
)


class LinkInfo(NamedTuple):
    """Where and how a response links to a URL."""

    line: int | None
    kind: str
    text: str = ""


# The links and redirects in one response, by target URL.
ResponseLinks = dict[str, LinkInfo]


def sample_pages(crawl: Crawl) -> list[str]:
    """Return the URLs to test: the first pages found, and others spread over the site."""
    source = "url_rows WHERE internal = 1 AND result = 'ok' AND content_type LIKE '%html%'"
    pages = crawl.db.value(f"SELECT count(*) FROM {source}")
    step = max(1, math.ceil((pages - _FIRST_PAGES) / _SPREAD_PAGES))
    rows = crawl.db.rows(
        f"SELECT url FROM (SELECT url, row_number() OVER (ORDER BY id) AS n FROM {source}) AS r"
        f" WHERE n <= {_FIRST_PAGES} OR (n - {_FIRST_PAGES}) / {step} * {step} = n - {_FIRST_PAGES}"
        " ORDER BY n"
    )
    return [url for (url,) in rows]


def links_in_response(url: str, body: bytes, content_type: str) -> ResponseLinks:
    """Return the links of an HTML response that matter for cloaking, and its script redirects."""
    document = Document(url, body, content_type, numbered="*")
    links: ResponseLinks = {}
    for link, _, node in links_with_elements(document):
        if link.valid and _is_compared(link, url):
            links.setdefault(
                link.url, LinkInfo(document.line_of(node) or None, link.kind, link.text)
            )
    make_link = LinkResolver(url)
    for script in document.select("script"):
        for href in _SETS_LOCATION.findall(script.text()):
            if (redirect := make_link((href, "refresh", "", ""))) and redirect.valid:
                links[redirect.url] = LinkInfo(document.line_of(script), "refresh")
    return links


def _is_compared(link: Link, page: str) -> bool:
    """Whether a link is compared between clients.

    Assets are not, nor scripts, frames and forms of the site or of a well-known domain: honest
    sites vary these by client.
    """
    owner = owner_of(link.url)
    if link.kind in CLICKED_KINDS or link.kind == "refresh":
        return True
    return (
        link.kind in ACTIVE_KINDS
        and not owner.is_well_known
        and owner.domain != owner_of(page).domain
    )


@dataclass
class PageComparison:
    """The responses for one page, by client. None stands for a failed request."""

    responses: defaultdict[str, list[ResponseLinks | None]] = field(
        default_factory=lambda: defaultdict(list)
    )

    def links_shown_to(self, client: str) -> list[ResponseLinks]:
        """Return the links of each successful response to a client."""
        return [links for links in self.responses[client] if links is not None]

    def extra_links(self, client: str) -> list[ResponseLinks]:
        """Return, for each response to a client, the links that no plain request was shown."""
        if not (plain := self.links_shown_to(PLAIN)):
            return []
        usual = set().union(*plain)
        return [
            {u: s for u, s in links.items() if u not in usual}
            for links in self.links_shown_to(client)
        ]

    def next_round(self) -> list[str]:
        """Return the clients that request the page next, or nothing if the test is over.

        The order changes between rounds, so as not to keep step with rotating content.
        """
        rounds_done = len(self.responses[PLAIN])
        disguises = [
            client for client in DISGUISES if not rounds_done or any(self.extra_links(client))
        ]
        if not disguises or rounds_done >= ROUNDS:
            return []
        rotation = _ROTATIONS[rounds_done] % (len(disguises) + 1)
        clients = [PLAIN, *disguises]
        return clients[rotation:] + clients[:rotation]

    def cloaked_links(self, client: str) -> ResponseLinks:
        """Return the links that are judged to be shown only to this client."""
        extra_links, plain = self.extra_links(client), self.links_shown_to(PLAIN)
        origins = [set(map(origin_of, links)) for links in plain]
        is_stable = all(each == origins[0] for each in origins)
        is_repeated = is_stable or len(extra_links) > ROUNDS // 2
        # Spam may rotate too, but then the plain page does not change.
        new_origins = [{*map(origin_of, links)}.difference(*origins) for links in extra_links]
        always_has_new_origins = is_stable and all(new_origins)
        never_redirects = not any(x.kind == "redirect" for links in plain for x in links.values())
        return {
            url: link_info
            for links, new_here in zip(extra_links, new_origins, strict=True)
            for url, link_info in links.items()
            if (is_repeated and all(url in each for each in extra_links))
            or (always_has_new_origins and origin_of(url) in new_here)
            # Many hacks redirect each visitor only once, so that the owner cannot reproduce them.
            or (link_info.kind == "redirect" and never_redirects and origin_of(url) in new_here)
        }


class Cloaking:
    """The cloaking tests of all the sampled pages, by URL."""

    def __init__(self) -> None:
        self.comparisons: dict[str, PageComparison] = {}

    def note(self, page: str, client: str, links: ResponseLinks | None) -> None:
        """Record a response's links, or None for a failed request."""
        cleaned = links and {without_tracking(url): link_info for url, link_info in links.items()}
        self.comparisons[page].responses[client].append(cleaned)

    def entries(self, is_ignored: Callable[[str], bool]) -> Iterator[Entry]:
        """Yield a row with a link check's columns for each cloaked URL on each page."""
        found: defaultdict[tuple[str, str], dict[str, LinkInfo]] = defaultdict(dict)
        for page, trial in self.comparisons.items():
            for client in DISGUISES:
                for url, link_info in trial.cloaked_links(client).items():
                    found[page, url][client] = link_info
        pages = Counter(url for _, url in found)
        for (page, url), by_client in found.items():
            (line, kind, text), *_ = by_client.values()
            what = "a redirect" if kind in ("redirect", "refresh") else "shown"
            ignored = is_ignored(url)
            yield {
                "page": page,
                "file": None,
                "line": line,
                "where": f"{page} line {line}" if line else page,
                "problem": "cloaked (ignored)" if ignored else "cloaked",
                "url": url,
                "link": url,
                "status": None,
                "detail": f"{what} only for {' and '.join(by_client)}",
                "text": text,
                "pages": pages[url],
                "fails": not ignored,
            }

    def account(self) -> str:
        """Say how many pages were compared, since a page that refused a disguise is not cleared."""
        tested = counted(len(self.comparisons), "page")
        gaps = [
            f" {counted(missed, 'page')} gave no answer to compare for {client}."
            for client in DISGUISES
            if (missed := sum(not trial.extra_links(client) for trial in self.comparisons.values()))
        ]
        return f"Asked for {tested} again as {BOT} and as {VISITOR}.{''.join(gaps)}"
