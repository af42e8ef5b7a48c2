"""Where a link ends up, and how that has changed since an earlier crawl."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple
from urllib.parse import unquote

from sitespider.parse.words import words_of
from sitespider.reports.queries.redirects import chain_from
from sitespider.reports.suspicious.domains import DOMAIN_MARKETS, FORWARDERS, Owner, owner_of
from sitespider.reports.suspicious.signals import ACTIVE, FAIR, STRONG, WEAK, Sign
from sitespider.store.crawl import Crawl

_A_DOMAIN = r"(?:domain(?: name)?|web ?site|[\w-]{1,63}\.[a-z]{2,12})"
_PARKED = re.compile(
    rf"""\b{_A_DOMAIN} (?:is|may be|might be) (?:now |available )?for (?:sale|purchase)"""
    r"|\bdomain (?:name )?(?:for sale|(?:is )?parked|(?:has |is )expired)\b"
    r"|\b(?:buy|purchase) this domain\b|\bparked (?:domain|free)\b|^domain expired"
    r"|^[\w.-]+ - (?:.{0,60} )?resources and information\.?$"
    r"|\bdomain (?:steht zum verkauf|kaufen)|\bdomaine (?:est )?à vendre"
    r"|\bdominio (?:está )?(?:en venta|a la venta|in vendita)|домен прода[её]тся",
    re.IGNORECASE,
)
_MEANT_TO_LEAVE = re.compile(r"/(go|goto|out|r|link|links|redirect|recommends|refer|visit)\b")
_FILLERS = frozenset(words_of("a and com for in of org the to www"))


class Landing(NamedTuple):
    """`hops` are the URLs after the first. `title` is None unless the last one answered well."""

    url: str
    hops: tuple[str, ...] = ()
    title: str | None = None
    description: str | None = None
    is_reached: bool = False


def landing_of(crawl: Crawl, row_id: int) -> Landing:
    chain = chain_from(crawl, row_id)
    last, hops = chain[-1], tuple(hop.url for hop in chain[1:])
    if last.result != "ok":
        return Landing(last.url, hops)
    [row] = crawl.db.fetch("title, description", "url_rows WHERE id = ?", last.id)
    return Landing(last.url, hops, row[0], row[1], is_reached=True)


def signs_in_landing(url: str, landing: Landing, *, is_own: bool) -> Iterator[Sign]:
    linked, landed = owner_of(url), owner_of(landing.url)
    if landed.domain in DOMAIN_MARKETS and landed.domain != linked.domain:
        yield Sign("parked", STRONG, f"its domain is for sale at {landed.domain}")
    elif found := _PARKED.search(landing.title or "") or _PARKED.search(landing.description or ""):
        # A page deep in a site that says so is an article about it.
        is_article = landing.url.count("/") > 3 and not landing.hops and not _names(landing, landed)
        reason = f"it leads to a parked or for-sale page ('{found[0]}')"
        yield Sign("parked", FAIR if is_article else STRONG, reason)
    if landed.is_well_known or landed.is_akin_to(linked) or linked.domain in FORWARDERS:
        return
    is_meant = landed.name and landed.name in unquote(url).lower()
    if is_own:
        weight = WEAK if is_meant or _MEANT_TO_LEAVE.search(url) else FAIR
        yield Sign("landing", weight, f"the site redirects it to another domain, {landed.domain}")
    elif not is_meant:
        yield Sign("landing", WEAK, f"it redirects to an unrelated domain, {landed.domain}")


def _names(landing: Landing, owner: Owner) -> bool:
    return owner.domain in f"{landing.title} {landing.description}".lower()


class History:
    """An earlier crawl of the same site."""

    def __init__(self, earlier: Crawl) -> None:
        self._earlier = earlier

    def signs(self, url: str, kind: str, landing: Landing, *, is_own: bool) -> Iterator[Sign]:
        linked, landed = owner_of(url), owner_of(landing.url)
        if landed.is_well_known:
            return
        if row_id := self._earlier.db.value("SELECT id FROM url_rows WHERE url = ?", url):
            yield from _changes(landing_of(self._earlier, row_id), landing)
        owner = landed if is_own else linked
        is_known = linked.is_well_known or self._domains is None or owner.domain in self._domains
        if not is_known:
            reason = f"{owner.domain} is new since the last crawl"
            yield Sign("change", FAIR if kind in ACTIVE else WEAK, reason)

    @cached_property
    def _domains(self) -> set[str] | None:
        """None if that crawl stopped short, and so may have missed any of them."""
        if self._earlier.has_tasks():
            return None
        everything = self._earlier.info().options.scope == "any"
        rows = self._earlier.db.rows(
            "SELECT url FROM url_rows WHERE (internal = 0 OR depth = 0 OR 1 = ?)"
            " AND (reason IS NULL OR reason != 'invalid-url')",
            int(everything),
        )
        return {owner_of(url).domain for (url,) in rows}


def _changes(then: Landing, now: Landing) -> Iterator[Sign]:
    before, after = owner_of(then.url), owner_of(now.url)
    if then.is_reached and (now.is_reached or now.hops) and not before.is_akin_to(after):
        reason = f"it led to {before.domain} in the last crawl, and now leads to {after.domain}"
        yield Sign("change", FAIR, reason)
    # Titles are reworded all the time. One with no word left may have a new owner.
    elif (old := _words(then.title)) and (new := _words(now.title)) and old.isdisjoint(new):
        reason = f"its title has changed from '{then.title:.60}' to '{now.title:.60}'"
        yield Sign("change", WEAK, reason)


def _words(title: str | None) -> set[str]:
    return set(words_of(title or "")) - _FILLERS
