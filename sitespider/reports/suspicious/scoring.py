"""Collects the signals against each outbound URL, and scores them as findings."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from functools import cached_property, lru_cache
from typing import NamedTuple

from sitespider.items import Link
from sitespider.parse.spa import SCRIPT_INSERTED
from sitespider.policy.scope import Domains
from sitespider.policy.urls import origin_of, path_of
from sitespider.reports.queries.stored_pages import document_of
from sitespider.reports.styles.stylesheets import StoredSheets
from sitespider.reports.suspicious import deception
from sitespider.reports.suspicious.blocklists import Blocklist
from sitespider.reports.suspicious.domains import FORWARDERS, owner_of
from sitespider.reports.suspicious.landing import History, Landing, landing_of, landing_signals
from sitespider.reports.suspicious.lookalikes import Lookalikes
from sitespider.reports.suspicious.placement import Placements, read_placements
from sitespider.reports.suspicious.signals import (
    ACTIVE_KINDS,
    CLICKED_KINDS,
    CRITICAL,
    HINT,
    MODERATE,
    STRONG,
    WEAK,
    Signal,
    heaviest,
    score_of,
)
from sitespider.reports.suspicious.spam_terms import find_spam
from sitespider.reports.suspicious.targets import Target
from sitespider.reports.suspicious.topics import Topics
from sitespider.store.catalog import Catalog
from sitespider.store.crawl import Crawl
from sitespider.store.policy import load_policy


class Finding(NamedTuple):
    """The score of one kind of link to a target. `page` is the row with the worst markup."""

    target: Target
    kind: str
    is_redirect: bool
    text: str
    lands_on: str | None
    score: int
    reasons: list[str]
    page: int | None


def open_previous_crawl(crawl: Crawl) -> AbstractContextManager[Crawl | None]:
    """Open the previous crawl of the same site, as a context that gives None if there is none."""
    previous = Catalog().previous(crawl)
    return closing(previous) if previous else nullcontext()


class Scorer:
    """Scores a crawl's targets. `pages_of` gives the row ids of the pages to read for one."""

    def __init__(
        self,
        crawl: Crawl,
        pages_of: Callable[[Target], Iterable[int]],
        previous: Crawl | None,
        blocklists: Sequence[Blocklist] = (),
        trusted: Domains | None = None,
    ) -> None:
        self._crawl = crawl
        self._pages_of = pages_of
        self._history = History(previous) if previous else None
        self._blocklists = blocklists
        self._trusted = trusted
        self._site = site = load_policy(crawl, crawl.info()).site
        self._home = owner_of(site.home)
        self._own_domains = {
            owner_of(f"{url}/").domain for url in (site.start, site.home, *site.listed)
        }
        self._lookalikes = Lookalikes([self._home.domain] if self._home.name else [])
        self._topics = Topics(crawl)
        self._sheets = StoredSheets(crawl) if crawl.info().options.bodies == "all" else None
        self._is_own_origin = lru_cache(16384)(self._owns)
        self._placements = lru_cache(8192)(self._read_page)

    def findings(self, target: Target) -> Iterator[Finding]:
        """Yield a finding for each kind of link to the target that scores above 0."""
        url = target.url
        if target.redirects:
            landing = landing_of(self._crawl, target.id)
        else:
            landing = Landing(url, (), target.title, target.description, target.is_ok)
        is_redirect = target.redirects and self._is_own(url)
        lands_on = landing.url if landing.hops else None
        for kind in sorted({kind for kind, _, _ in target.links}):
            page, text, signals = self._collect_signals(target, kind, landing)
            signals = heaviest([*self._blocklist_signals([url, *landing.hops]), *signals])
            if score := score_of(signals):
                reasons = [
                    x.reason for x in signals if x.weight > HINT or signals[0].weight >= STRONG
                ]
                yield Finding(
                    target=target,
                    kind=kind,
                    is_redirect=is_redirect,
                    text=text,
                    lands_on=lands_on,
                    score=score,
                    reasons=reasons,
                    page=page,
                )

    def _collect_signals(
        self, target: Target, kind: str, landing: Landing
    ) -> tuple[int | None, str, list[Signal]]:
        """Return the page and the link text that score worst, and the signals."""
        url = target.url
        links = [(text, rel) for each, text, rel in target.links if each == kind]
        if self._is_trusted(url) or self._is_trusted(landing.url):
            return target.page, links[0][0], []
        page, placement = self._placement_signals(target, kind)
        # A page that discusses a topic may link to it, but that does not excuse a hidden link.
        excusing_page = None if any(signal.weight > WEAK for signal in placement) else page
        signals = [*placement, *self._address_signals(url, kind, landing, links, excusing_page)]
        if self._is_own(landing.url):
            return page, links[0][0], signals
        by_text = {
            text: list(self._link_signals(text, rel, url, kind, landing, excusing_page))
            for text, rel in links
        }
        text = max(by_text, key=lambda each: score_of(by_text[each]))
        return page, text, signals + by_text[text]

    def _blocklist_signals(self, urls: Sequence[str]) -> Iterator[Signal]:
        for blocklist in self._blocklists:
            for url in urls:
                if (entry := blocklist.entry_for(url)) and not self._is_exempt(url):
                    yield Signal("listed", CRITICAL + 1, f"{entry} is in {blocklist.name}")

    def _placement_signals(self, target: Target, kind: str) -> tuple[int | None, list[Signal]]:
        """Return the linking page whose markup scores worst, and its signals."""
        has_markup = kind in CLICKED_KINDS | ACTIVE_KINDS and self._is_third_party(target.url)
        pages = self._pages_of(target) if has_markup else ()
        seen = [(page, self._placements(page).get((target.url, kind), [])) for page in pages]
        return max(seen, key=lambda each: score_of(each[1]), default=(target.page, []))

    def _address_signals(
        self, url: str, kind: str, landing: Landing, links: list[tuple[str, str]], page: int | None
    ) -> Iterator[Signal]:
        """Yield the signals from a link's hosts, its landing page and the previous crawl."""
        for each in (url, *landing.hops):
            if self._is_third_party(each):
                yield from deception.host_signals(owner_of(each), kind)
                yield from self._lookalikes.signals(owner_of(each), kind in ACTIVE_KINDS)
        # The site's subdomains are checked too, since one can be abandoned and taken over.
        if self._site.owns(origin_of(landing.url)) or (landing.hops and self._is_own(landing.url)):
            return
        is_own = self._is_own(url)
        yield from landing_signals(url, landing, is_own=is_own)
        if landing.title and not owner_of(landing.url).is_well_known:
            link_spam = find_spam(" ".join([url, *(text for text, _ in links)]))
            is_whole_site = path_of(landing.url) == "/" or owner_of(landing.url) != owner_of(url)
            is_unannounced = (
                is_whole_site and not link_spam.terms and owner_of(url).domain not in FORWARDERS
            )
            title = f"{landing.title} {landing.description or ''}"
            yield from self._topics.landing_signals(title, is_unannounced, page)
        if self._history:
            yield from self._history.signals(url, kind, landing, is_own=is_own)

    def _link_signals(
        self, text: str, rel: str, url: str, kind: str, landing: Landing, page: int | None
    ) -> Iterator[Signal]:
        """Yield the signals from one link's text, `rel` and kind."""
        landed = owner_of(landing.url)
        if kind in CLICKED_KINDS | ACTIVE_KINDS:
            for each in {url, landing.url}:
                for signal in self._topics.link_signals(text, each, page):
                    # An encyclopedia has an entry for every such word.
                    if signal.weight >= STRONG or not landed.is_well_known:
                        yield signal
        if kind in CLICKED_KINDS and not self._is_own(url):
            yield from deception.text_signals(text, url, landing=landed, home=self._home)
        if landed.is_well_known or landed.is_related_to(self._home):
            return
        if kind in CLICKED_KINDS and SCRIPT_INSERTED in rel.split() and self._is_mostly_static:
            yield Signal("inserted", WEAK, "a script inserted it")
        if kind == "refresh":
            yield Signal("landing", MODERATE, f"the page sends its visitors on to {landed.domain}")

    @cached_property
    def _is_mostly_static(self) -> bool:
        """Whether most links are in the server's HTML. If not, a script's link is no signal."""
        rels = self._crawl.db.fetch("rel", "link_rows WHERE id <= 2000 AND kind = 'a'")
        return 2 * sum(SCRIPT_INSERTED in rel for (rel,) in rels) <= len(rels)

    def _read_page(self, row_id: int) -> Placements:
        url = self._crawl.db.value("SELECT url FROM url_rows WHERE id = ?", row_id)
        document = document_of(self._crawl, row_id, url)
        if document is None:
            return {}

        def is_spam(link: Link) -> bool:
            signals = self._topics.link_signals(link.text, link.url, None)
            return score_of(signals) >= MODERATE

        return read_placements(document, self._is_third_party, is_spam, self._sheets)

    def _is_third_party(self, url: str) -> bool:
        """Whether a URL belongs neither to the site nor to a well-known domain."""
        return not (self._is_own(url) or owner_of(url).is_well_known)

    def _is_own(self, url: str) -> bool:
        return self._is_own_origin(origin_of(url))

    def _owns(self, origin: str) -> bool:
        return self._site.owns(origin) or owner_of(f"{origin}/").domain in self._own_domains

    def _is_trusted(self, url: str) -> bool:
        return bool(self._trusted and url in self._trusted)

    def _is_exempt(self, url: str) -> bool:
        return self._is_trusted(url) or self._site.owns(origin_of(url))
