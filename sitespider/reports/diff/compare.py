"""Lists what changed between two crawls. Only URLs that both could have found are compared."""

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from sitespider.policy.urls import host_and_port, origin_of
from sitespider.reports.core.listing import Entry, Listing
from sitespider.reports.diff.describe import describe_outcome, describe_text_change
from sitespider.reports.diff.pairing import DiffRow, Pairing
from sitespider.reports.queries.urls import IS_EXTERNAL, IS_PAGE
from sitespider.store.crawl import Crawl


class _Change(NamedTuple):
    url: str
    old: DiffRow | None
    new: DiffRow | None
    detail: str | None


_Finder = Callable[[Pairing], Iterator[_Change]]
_IS_BROKEN = "r.result = 'broken'"
_IS_REDIRECT = "r.redirect_to IS NOT NULL AND r.result = 'redirect'"


def _newly_broken(pairing: Pairing) -> Iterator[_Change]:
    for new, old in pairing.pairs(_IS_BROKEN):
        if old and old.was_fetched and old.result != "broken":
            yield _Change(new.url, old, new, None)
        elif not old and pairing.is_new(new):
            yield _Change(new.url, None, new, "a new link")
    # A new redirect to a URL that was already broken breaks links, but adds no broken row.
    for new, old in pairing.pairs(_IS_REDIRECT):
        end = pairing.ours.redirect_end(new)
        if end.result != "broken" or not (known := pairing.match(end)) or known.result != "broken":
            continue
        used_to_work = old is not None and pairing.theirs.redirect_end(old).result == "ok"
        if used_to_work or (old is None and pairing.is_new(new)):
            yield _Change(new.url, old, new, f"to {end.url}, which is broken")


def _new_domains(pairing: Pairing) -> Iterator[_Change]:
    origins = {origin_of(row.url) for row in pairing.theirs.rows(IS_EXTERNAL)}
    known = {host_and_port(origin)[0] for origin in origins}
    for new in pairing.ours.rows(IS_EXTERNAL):
        if origin_of(new.url) not in origins:
            host = host_and_port(new.url)[0]
            if host not in known and pairing.is_new(new):
                known.add(host)
                yield _Change(new.url, None, new, host)


def _gone(pairing: Pairing) -> Iterator[_Change]:
    for old in pairing.reversed().pages_only_here():
        yield _Change(old.url, old, None, "nothing leads to it now")


def _redirected(pairing: Pairing) -> Iterator[_Change]:
    for new, old in pairing.pairs(_IS_REDIRECT):
        target = str(new.redirect_to)
        if old and old.result == "ok":
            yield _Change(new.url, old, new, f"to {target}")
        # External redirects are left out, because many carry a fresh token each time.
        elif old and new.internal and old.redirect_to not in (None, pairing.translated(target)):
            yield _Change(new.url, old, new, f"to {target}, and before to {old.redirect_to}")


def _fixed(pairing: Pairing) -> Iterator[_Change]:
    backwards = pairing.reversed()
    for old, new in backwards.pairs(f"{_IS_BROKEN} OR {_IS_REDIRECT}"):
        if (end := pairing.theirs.redirect_end(old)).result != "broken":
            continue
        # If the redirect's target was fixed, only the target is listed.
        end_now = backwards.match(end) if end != old else None
        if end_now and pairing.ours.redirect_end(end_now).result == "ok":
            continue
        if new and pairing.ours.redirect_end(new).result == "ok":
            yield _Change(new.url, old, new, new.redirect_to and f"to {new.redirect_to}")
        elif not new and backwards.is_only_here(old):
            yield _Change(old.url, old, None, "nothing leads to it now")


def _added(pairing: Pairing) -> Iterator[_Change]:
    for new in pairing.pages_only_here():
        yield _Change(new.url, None, new, new.title)


def _changed(pairing: Pairing) -> Iterator[_Change]:
    for new, old in pairing.pairs(IS_PAGE):
        if not (old and old.links_are_known and new.links_are_known) or old.digest == new.digest:
            continue
        if detail := describe_text_change(pairing.theirs.crawl, old, pairing.ours.crawl, new):
            yield _Change(new.url, old, new, detail)


# By kind of change, the most serious first.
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
    """List the changes from `old` to `new`, kind by kind. They are computed as they are read."""
    if_empty = "Nothing has changed." if set(kinds) == set(KINDS) else "No change of that kind."
    return Listing(COLUMNS, _entries(Pairing.of(new, old), kinds), if_empty=if_empty)


def caveats(new: Crawl, old: Crawl) -> Iterator[str]:
    """Yield a sentence for each thing that limits the diff of these crawls."""
    pairing = Pairing.of(new, old)
    if pairing.is_by_path:
        yield f"Pages of {pairing.ours.origin} and {pairing.theirs.origin} are paired by path."
    if not pairing.ours.is_complete:
        yield "The new crawl did not reach the whole site, so no page is called gone."
    if not pairing.theirs.is_complete:
        yield "The old crawl did not reach the whole site, so no page is called added."


def _entries(pairing: Pairing, kinds: Collection[str]) -> Iterator[Entry]:
    for kind, find in _FINDERS.items():
        if kind not in kinds:
            continue
        for url, old, new, detail in find(pairing):
            row = new or old
            yield {
                "change": kind,
                "url": url,
                "before": describe_outcome(old),
                "after": describe_outcome(new),
                "detail": detail,
                "found_on": row.found_on if row else None,
            }
