"""Gathering every sign against a target into findings."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from functools import cached_property, lru_cache
from typing import NamedTuple

from sitespider.items import Link
from sitespider.parse.spa import SCRIPT_INSERTED
from sitespider.policy.scope import Domains
from sitespider.policy.urls import origin_of, path_of
from sitespider.reports.queries.stored_pages import document_of
from sitespider.reports.suspicious import deception
from sitespider.reports.suspicious.domains import FORWARDERS, owner_of
from sitespider.reports.suspicious.landing import History, Landing, landing_of, signs_in_landing
from sitespider.reports.suspicious.lists import Blocklist
from sitespider.reports.suspicious.lookalikes import Lookalikes
from sitespider.reports.suspicious.placement import Placements, read_placements
from sitespider.reports.suspicious.sheets import StoredSheets
from sitespider.reports.suspicious.signals import (
    ACTIVE,
    CLICKED,
    DAMNING,
    FAIR,
    HINT,
    STRONG,
    WEAK,
    Sign,
    heaviest,
    score_of,
)
from sitespider.reports.suspicious.targets import Target
from sitespider.reports.suspicious.topics import Topics
from sitespider.reports.suspicious.vocabulary import wording_of
from sitespider.store.catalog import Catalog
from sitespider.store.crawl import Crawl
from sitespider.store.policy import load_policy


class Finding(NamedTuple):
    """`page` is the one whose markup tells most against it."""

    target: Target
    kind: str
    is_redirect: bool
    text: str
    lands_on: str | None
    score: int
    reasons: list[str]
    page: int | None


def earlier_crawl(crawl: Crawl) -> AbstractContextManager[Crawl | None]:
    earlier = Catalog().earlier(crawl)
    return closing(earlier) if earlier else nullcontext()


class Judge:
    """`pages_of` gives the pages on which to look at a target's links."""

    def __init__(
        self,
        crawl: Crawl,
        pages_of: Callable[[Target], Iterable[int]],
        earlier: Crawl | None,
        blocklists: Sequence[Blocklist] = (),
        trusted: Domains | None = None,
    ) -> None:
        self._crawl = crawl
        self._pages_of = pages_of
        self._history = History(earlier) if earlier else None
        self._blocklists = blocklists
        self._trusted = trusted
        self._site = site = load_policy(crawl, crawl.info()).site
        self._home = owner_of(site.home)
        self._own = {owner_of(f"{url}/").domain for url in (site.start, site.home, *site.listed)}
        self._lookalikes = Lookalikes([self._home.domain] if self._home.name else [])
        self._topics = Topics(crawl)
        self._sheets = StoredSheets(crawl) if crawl.info().options.bodies == "all" else None
        self._is_own_origin = lru_cache(16384)(self._owns)
        self._placements = lru_cache(8192)(self._read_page)

    def findings(self, target: Target) -> Iterator[Finding]:
        """One for each kind of link to it that has anything against it."""
        url = target.url
        if target.redirects:
            landing = landing_of(self._crawl, target.id)
        else:
            landing = Landing(url, (), target.title, target.description, target.is_ok)
        is_redirect = target.redirects and self._is_own(url)
        lands_on = landing.url if landing.hops else None
        for kind in sorted({kind for kind, _, _ in target.links}):
            page, text, signs = self._case_against(target, kind, landing)
            if score := score_of(signs := heaviest([*self._listed([url, *landing.hops]), *signs])):
                reasons = [x.reason for x in signs if x.weight > HINT or signs[0].weight >= STRONG]
                yield Finding(target, kind, is_redirect, text, lands_on, score, reasons, page)

    def _case_against(
        self, target: Target, kind: str, landing: Landing
    ) -> tuple[int | None, str, list[Sign]]:
        """The page and the link text that tell most against it, and the signs."""
        url = target.url
        links = [(text, rel) for each, text, rel in target.links if each == kind]
        if self._is_trusted(url) or self._is_trusted(landing.url):
            return target.page, links[0][0], []
        page, placed = self._placed(target, kind)
        # A page that discusses a subject may link to it, but has no cause to hide the link.
        context = None if any(sign.weight > WEAK for sign in placed) else page
        signs = [*placed, *self._in_addresses(url, kind, landing, links, context)]
        if self._is_own(landing.url):
            return page, links[0][0], signs
        by_text = {x[0]: [*self._in_link(*x, url, kind, landing, context)] for x in links}
        text = max(by_text, key=lambda each: score_of(by_text[each]))
        return page, text, signs + by_text[text]

    def _listed(self, urls: Sequence[str]) -> Iterator[Sign]:
        for blocklist in self._blocklists:
            for url in urls:
                if (entry := blocklist.entry_for(url)) and not self._is_exempt(url):
                    yield Sign("listed", DAMNING + 1, f"{entry} is in {blocklist.name}")

    def _placed(self, target: Target, kind: str) -> tuple[int | None, list[Sign]]:
        has_markup = kind in CLICKED | ACTIVE and self._is_stranger(target.url)
        pages = self._pages_of(target) if has_markup else ()
        seen = [(page, self._placements(page).get((target.url, kind), [])) for page in pages]
        return max(seen, key=lambda each: score_of(each[1]), default=(target.page, []))

    def _in_addresses(
        self, url: str, kind: str, landing: Landing, links: list[tuple[str, str]], page: int | None
    ) -> Iterator[Sign]:
        for each in (url, *landing.hops):
            if self._is_stranger(each):
                yield from deception.signs_in_host(owner_of(each), kind)
                yield from self._lookalikes.signs(owner_of(each), kind in ACTIVE)
        # A subdomain of the site's can be abandoned and taken over, like any other host.
        if self._site.owns(origin_of(landing.url)) or (landing.hops and self._is_own(landing.url)):
            return
        is_own = self._is_own(url)
        yield from signs_in_landing(url, landing, is_own=is_own)
        if landing.title and not owner_of(landing.url).is_well_known:
            said = wording_of(" ".join([url, *(text for text, _ in links)]))
            is_whole_site = path_of(landing.url) == "/" or owner_of(landing.url) != owner_of(url)
            is_unannounced = (
                is_whole_site and not said.terms and owner_of(url).domain not in FORWARDERS
            )
            title = f"{landing.title} {landing.description or ''}"
            yield from self._topics.signs_in_landing(title, is_unannounced, page)
        if self._history:
            yield from self._history.signs(url, kind, landing, is_own=is_own)

    def _in_link(
        self, text: str, rel: str, url: str, kind: str, landing: Landing, page: int | None
    ) -> Iterator[Sign]:
        landed = owner_of(landing.url)
        if kind in CLICKED | ACTIVE:
            for each in {url, landing.url}:
                for sign in self._topics.signs_in_link(text, each, page):
                    # An encyclopedia has an entry for every such word.
                    if sign.weight >= STRONG or not landed.is_well_known:
                        yield sign
        if kind in CLICKED and not self._is_own(url):
            yield from deception.signs_in_text(text, url, landing=landed, home=self._home)
        if landed.is_well_known or landed.is_akin_to(self._home):
            return
        if kind in CLICKED and SCRIPT_INSERTED in rel.split() and self._is_mostly_static:
            yield Sign("inserted", WEAK, "a script inserted it")
        if kind == "refresh":
            yield Sign("landing", FAIR, f"the page sends its visitors on to {landed.domain}")

    @cached_property
    def _is_mostly_static(self) -> bool:
        """On a site that scripts build, they insert the honest links too."""
        rels = self._crawl.db.fetch("rel", "link_rows WHERE id <= 2000 AND kind = 'a'")
        return 2 * sum(SCRIPT_INSERTED in rel for (rel,) in rels) <= len(rels)

    def _read_page(self, row_id: int) -> Placements:
        url = self._crawl.db.value("SELECT url FROM url_rows WHERE id = ?", row_id)
        document = document_of(self._crawl, row_id, url)
        if document is None:
            return {}

        def is_spam(link: Link) -> bool:
            signs = self._topics.signs_in_link(link.text, link.url, None)
            return score_of(signs) >= FAIR

        return read_placements(document, self._is_stranger, is_spam, self._sheets)

    def _is_stranger(self, url: str) -> bool:
        return not (self._is_own(url) or owner_of(url).is_well_known)

    def _is_own(self, url: str) -> bool:
        return self._is_own_origin(origin_of(url))

    def _owns(self, origin: str) -> bool:
        return self._site.owns(origin) or owner_of(f"{origin}/").domain in self._own

    def _is_trusted(self, url: str) -> bool:
        return bool(self._trusted and url in self._trusted)

    def _is_exempt(self, url: str) -> bool:
        return self._is_trusted(url) or self._site.owns(origin_of(url))
