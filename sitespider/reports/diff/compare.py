"""Lists what changed between two crawls. Only URLs that both could have found are compared."""

from collections.abc import Callable, Collection, Iterator

from sitespider.policy.urls import host_and_port, origin_of
from sitespider.reports.core.listing import Entry, Listing
from sitespider.reports.diff.describe import change_in_text, outcome
from sitespider.reports.diff.pairing import Pairing, Seen
from sitespider.reports.queries.urls import IS_EXTERNAL, IS_PAGE
from sitespider.store.crawl import Crawl

# The URL, its row in the old crawl and in the new, and a remark.
_Change = tuple[str, Seen | None, Seen | None, str | None]
_Finder = Callable[[Pairing], Iterator[_Change]]
_IS_BROKEN = "r.result = 'broken'"
_IS_REDIRECT = "r.redirect_to IS NOT NULL AND r.result = 'redirect'"


def _newly_broken(pairing: Pairing) -> Iterator[_Change]:
    for new, old in pairing.pairs(_IS_BROKEN):
        if (old.was_fetched and old.result != "broken") if old else pairing.is_news(new):
            yield new.url, old, new, None if old else "a new link"
    # A redirect to what was broken already breaks its own links, and changes no other row.
    for new, old in pairing.pairs(_IS_REDIRECT):
        end = pairing.ours.end_of(new)
        if end.result != "broken" or not (known := pairing.match(end)) or known.result != "broken":
            continue
        if pairing.theirs.end_of(old).result == "ok" if old else pairing.is_news(new):
            yield new.url, old, new, f"to {end.url}, which is broken"


def _new_domains(pairing: Pairing) -> Iterator[_Change]:
    origins = {origin_of(row.url) for row in pairing.theirs.rows(IS_EXTERNAL)}
    known = {host_and_port(origin)[0] for origin in origins}
    for new in pairing.ours.rows(IS_EXTERNAL):
        if origin_of(new.url) not in origins:
            host = host_and_port(new.url)[0]
            if host not in known and pairing.is_news(new):
                known.add(host)
                yield new.url, None, new, host


def _gone(pairing: Pairing) -> Iterator[_Change]:
    for old in pairing.reversed().pages_only_here():
        yield old.url, old, None, "nothing leads to it now"


def _redirected(pairing: Pairing) -> Iterator[_Change]:
    for new, old in pairing.pairs(_IS_REDIRECT):
        target = str(new.redirect_to)
        if old and old.result == "ok":
            yield new.url, old, new, f"to {target}"
        # Not on other sites, which put a fresh token in many a redirect.
        elif old and new.internal and old.redirect_to not in (None, pairing.translated(target)):
            yield new.url, old, new, f"to {target}, and before to {old.redirect_to}"


def _fixed(pairing: Pairing) -> Iterator[_Change]:
    backwards = pairing.reversed()
    for old, new in backwards.pairs(f"{_IS_BROKEN} OR {_IS_REDIRECT}"):
        if (end := pairing.theirs.end_of(old)).result != "broken":
            continue
        # If it is the end of a redirect that was mended, that row says so.
        if end != old and (now := backwards.match(end)) and pairing.ours.end_of(now).result == "ok":
            continue
        if new and pairing.ours.end_of(new).result == "ok":
            yield new.url, old, new, new.redirect_to and f"to {new.redirect_to}"
        elif not new and backwards.is_only_here(old):
            yield old.url, old, None, "nothing leads to it now"


def _added(pairing: Pairing) -> Iterator[_Change]:
    for new in pairing.pages_only_here():
        yield new.url, None, new, new.title


def _changed(pairing: Pairing) -> Iterator[_Change]:
    for new, old in pairing.pairs(IS_PAGE):
        if not (old and old.is_read and new.is_read) or old.digest == new.digest:
            continue
        if remark := change_in_text(pairing.theirs.crawl, old, pairing.ours.crawl, new):
            yield new.url, old, new, remark


# The most pressing first.
_FINDERS: dict[str, _Finder] = {
    "newly-broken": _newly_broken,
    "new-domain": _new_domains,
    "gone": _gone,
    "redirected": _redirected,
    "fixed": _fixed,
    "added": _added,
    "changed": _changed,
}
KINDS = tuple(_FINDERS)
COLUMNS = ("change", "url", "before", "after", "detail", "found_on")


def diff(new: Crawl, old: Crawl, kinds: Collection[str] = KINDS) -> Listing:
    """The entries come kind by kind, and are worked out as they are read."""
    if_empty = "Nothing has changed." if set(kinds) == set(KINDS) else "No change of that kind."
    return Listing(COLUMNS, _entries(Pairing.of(new, old), kinds), if_empty=if_empty)


def caveats(new: Crawl, old: Crawl) -> Iterator[str]:
    """What to bear in mind when reading their `diff`."""
    pairing = Pairing.of(new, old)
    if pairing.is_by_path:
        yield f"Pages of {pairing.ours.origin} and {pairing.theirs.origin} are paired by path."
    if not pairing.ours.is_whole:
        yield "The new crawl did not reach the whole site, so no page is called gone."
    if not pairing.theirs.is_whole:
        yield "The old crawl did not reach the whole site, so no page is called added."


def _entries(pairing: Pairing, kinds: Collection[str]) -> Iterator[Entry]:
    for kind in filter(kinds.__contains__, KINDS):
        for url, old, new, remark in _FINDERS[kind](pairing):
            row = new or old
            values = kind, url, outcome(old), outcome(new), remark, row and row.found_on
            yield dict(zip(COLUMNS, values, strict=True))
