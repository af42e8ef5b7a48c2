"""Spam words that are out of place: a casino may link to casinos, and a chemist to pills."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from sitespider.parse.document import Document
from sitespider.policy.urls import origin_of
from sitespider.reports.queries.stored_pages import document_of
from sitespider.reports.suspicious.hidden_links import Hiding
from sitespider.reports.suspicious.signals import FAIR, Sign
from sitespider.reports.suspicious.styles import ancestry
from sitespider.reports.suspicious.vocabulary import Term, terms_in_url, wording_of
from sitespider.store.crawl import Crawl

# The first pages are the site's own. Pages that an intruder adds are found later.
_PAGES_SAMPLED = 24
_PROSE = ":is(h1, h2, h3, p, li, td, dd, div):not(:has(div, p, li, td, script, style))"


class _Subjects(NamedTuple):
    """A page's topics: all in its title, those that its title sells, and the others."""

    titled: set[str]
    sold: set[str]
    discussed: set[str]


class Topics:
    def __init__(self, crawl: Crawl) -> None:
        self._crawl = crawl
        self._of_page = lru_cache(4096)(self._read_page)

    def signs_in_link(self, text: str, url: str, page: int | None) -> Iterator[Sign]:
        wording = wording_of(text)
        in_host, in_path = terms_in_url(url)
        # An article's address says what it is about, so only a blatant word counts there.
        in_path = frozenset(term for term in in_path if term.weight >= FAIR)
        if terms := self._foreign(
            wording.terms | in_host | in_path, None if wording.sells else page
        ):
            sells = wording.sells and not terms.isdisjoint(wording.terms)
            weight = max(terms).weight + sells + (sells and not terms.isdisjoint(in_host))
            yield Sign("words", weight, f"it has {_named(terms)}")

    def signs_in_landing(
        self, title: str, is_unannounced: bool, page: int | None
    ) -> Iterator[Sign]:
        """`is_unannounced` is for a whole site that the link gave no warning of."""
        wording = wording_of(title)
        if terms := self._foreign(wording.terms, None if wording.sells else page):
            blatant = sum(term.weight >= FAIR for term in terms)
            weight = (
                max(terms).weight
                + (wording.sells or blatant > 1)
                + (is_unannounced and blatant > 0)
            )
            yield Sign("words", weight, f"the page that it leads to has {_named(terms)}")

    def _foreign(self, terms: frozenset[Term], page: int | None) -> set[Term]:
        foreign = {term for term in terms if term.topic not in self._of_site}
        discussed = self._of_page(page).discussed if foreign and page else ()
        return {term for term in foreign if term.topic not in discussed}

    @cached_property
    def _of_site(self) -> set[str]:
        rows = self._crawl.db.rows(
            "SELECT r.id FROM url_rows r JOIN pages p ON p.row_id = r.id WHERE r.internal = 1"
            f" AND r.content_type LIKE '%html%' ORDER BY r.id LIMIT {_PAGES_SAMPLED}"
        )
        if not (pages := [self._of_page(row_id) for (row_id,) in list(rows)]):
            return set()
        home = pages[0]
        # Pages that sell what the home page never mentions are an intruder's.
        uses = Counter(t for page in pages for t in page.discussed | (page.sold & home.discussed))
        usual = {topic for topic, count in uses.items() if count >= max(2, len(pages) / 4)}
        return usual | home.titled

    def _read_page(self, row_id: int) -> _Subjects:
        db = self._crawl.db
        [(url, *heads)] = db.fetch("url, title, description", "url_rows WHERE id = ?", row_id)
        head = wording_of(" ".join(filter(None, heads)))
        titled = {term.topic for term in head.terms}
        sold = titled if head.sells else set()
        document = document_of(self._crawl, row_id, url)
        return _Subjects(
            titled, sold, titled.union(_topics_in(document) if document else ()) - sold
        )


def _topics_in(document: Document) -> Iterator[str]:
    """Those of the visible passages that have no link to another site in or beside them."""
    if not any(wording_of(body.text(separator=" ")).terms for body in document.select("body")):
        return
    hiding = Hiding(document)
    linking = {
        holder.mem_id
        for link in document.select('a[href*="//"]')
        if origin_of(document.url) not in (link.attributes["href"] or "")
        for holder in ancestry(link)[:3]
        if holder.tag not in ("body", "main", "article")
    }
    for node in document.select(_PROSE):
        terms = wording_of(node.text(separator=" ")).terms
        if (
            terms
            and linking.isdisjoint(x.mem_id for x in ancestry(node)[:2])
            and not hiding.of(node)
        ):
            yield from (term.topic for term in terms)


def _named(terms: set[Term]) -> str:
    texts = [term.text for term in sorted(terms, key=lambda term: (-term.weight, term.text))]
    whole = [text for text in texts if not any(text in other != text for other in texts)]
    return f"spam words that the rest of the site does not use ({', '.join(whole[:3])})"
