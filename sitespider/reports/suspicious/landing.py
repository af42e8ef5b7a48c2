"""Signals from a link's landing page, and from changes to it since the previous crawl."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple
from urllib.parse import unquote

from sitespider.parse.words import words_of
from sitespider.reports.queries.redirects import chain_from
from sitespider.reports.suspicious.domains import DOMAIN_MARKETS, FORWARDERS, Owner, owner_of
from sitespider.reports.suspicious.signals import ACTIVE_KINDS, MODERATE, STRONG, WEAK, Signal
from sitespider.store.crawl import Crawl

_DOMAIN_WORDS = r"(?:domain(?: name)?|web ?site|[\w-]{1,63}\.[a-z]{2,12})"
_PARKED = re.compile(
    rf"""\b{_DOMAIN_WORDS} (?:is|may be|might be) (?:now |available )?for (?:sale|purchase)"""
    r"|\bdomain (?:name )?(?:for sale|(?:is )?parked|(?:has |is )expired)\b"
    r"|\b(?:buy|purchase) this domain\b|\bparked (?:domain|free)\b|^domain expired"
    r"|^[\w.-]+ - (?:.{0,60} )?resources and information\.?$"
    r"|\bdomain (?:steht zum verkauf|kaufen)|\bdomaine (?:est )?à vendre"
    r"|\bdominio (?:está )?(?:en venta|a la venta|in vendita)|домен прода[её]тся",
    re.IGNORECASE,
)
_OUTBOUND_REDIRECT_PATH = re.compile(
    r"/(go|goto|out|r|link|links|redirect|recommends|refer|visit)\b"
)
_STOP_WORDS = frozenset(words_of("a and com for in of org the to www"))


class Landing(NamedTuple):
    """The page at which a link ends, after any redirects.

    `hops` are the URLs after the first. `title` and `description` are None unless `is_reached`,
    which means that the last URL's result is `ok`.
    """

    url: str
    hops: tuple[str, ...] = ()
    title: str | None = None
    description: str | None = None
    is_reached: bool = False


def landing_of(crawl: Crawl, row_id: int) -> Landing:
    """Follow a row's stored redirects to its landing page."""
    chain = chain_from(crawl, row_id)
    last, hops = chain[-1], tuple(hop.url for hop in chain[1:])
    if last.result != "ok":
        return Landing(last.url, hops)
    [row] = crawl.db.fetch("title, description", "url_rows WHERE id = ?", last.id)
    return Landing(last.url, hops, row[0], row[1], is_reached=True)


def landing_signals(url: str, landing: Landing, *, is_own: bool) -> Iterator[Signal]:
    """Yield signals for a parked domain, and for a redirect to an unrelated one.

    `is_own` means that `url` is on the crawled site.
    """
    linked, landed = owner_of(url), owner_of(landing.url)
    if landed.domain in DOMAIN_MARKETS and landed.domain != linked.domain:
        yield Signal("parked", STRONG, f"its domain is for sale at {landed.domain}")
    elif found := _PARKED.search(landing.title or "") or _PARKED.search(landing.description or ""):
        # A deep page with such words is probably an article about domain sales.
        is_article = (
            landing.url.count("/") > 3
            and not landing.hops
            and not _mentions_domain(landing, landed)
        )
        reason = f"it leads to a parked or for-sale page ('{found[0]}')"
        yield Signal("parked", MODERATE if is_article else STRONG, reason)
    if landed.is_well_known or landed.is_related_to(linked) or linked.domain in FORWARDERS:
        return
    is_named_in_url = landed.name and landed.name in unquote(url).lower()
    if is_own:
        weight = WEAK if is_named_in_url or _OUTBOUND_REDIRECT_PATH.search(url) else MODERATE
        yield Signal("landing", weight, f"the site redirects it to another domain, {landed.domain}")
    elif not is_named_in_url:
        yield Signal("landing", WEAK, f"it redirects to an unrelated domain, {landed.domain}")


def _mentions_domain(landing: Landing, owner: Owner) -> bool:
    return owner.domain in f"{landing.title} {landing.description}".lower()


class History:
    """Compares links with a previous crawl of the same site."""

    def __init__(self, previous: Crawl) -> None:
        self._previous = previous

    def signals(self, url: str, kind: str, landing: Landing, *, is_own: bool) -> Iterator[Signal]:
        linked, landed = owner_of(url), owner_of(landing.url)
        if landed.is_well_known:
            return
        if row_id := self._previous.db.value("SELECT id FROM url_rows WHERE url = ?", url):
            yield from _change_signals(landing_of(self._previous, row_id), landing)
        owner = landed if is_own else linked
        is_known = linked.is_well_known or self._domains is None or owner.domain in self._domains
        if not is_known:
            reason = f"{owner.domain} is new since the last crawl"
            yield Signal("change", MODERATE if kind in ACTIVE_KINDS else WEAK, reason)

    @cached_property
    def _domains(self) -> set[str] | None:
        """The domains that the previous crawl saw, or None if it was unfinished."""
        if self._previous.has_tasks():
            return None
        is_any_scope = self._previous.info().options.scope == "any"
        rows = self._previous.db.rows(
            "SELECT url FROM url_rows WHERE (internal = 0 OR depth = 0 OR 1 = ?)"
            " AND (reason IS NULL OR reason != 'invalid-url')",
            int(is_any_scope),
        )
        return {owner_of(url).domain for (url,) in rows}


def _change_signals(then: Landing, now: Landing) -> Iterator[Signal]:
    before, after = owner_of(then.url), owner_of(now.url)
    if then.is_reached and (now.is_reached or now.hops) and not before.is_related_to(after):
        reason = f"it led to {before.domain} in the last crawl, and now leads to {after.domain}"
        yield Signal("change", MODERATE, reason)
    # Titles are often reworded, but one that keeps no word suggests a new owner.
    elif (old := _words(then.title)) and (new := _words(now.title)) and old.isdisjoint(new):
        reason = f"its title has changed from '{then.title:.60}' to '{now.title:.60}'"
        yield Signal("change", WEAK, reason)


def _words(title: str | None) -> set[str]:
    return set(words_of(title or "")) - _STOP_WORDS
