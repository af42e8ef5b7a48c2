"""Signals for spam terms whose topic is not the site's own. A casino may link to casinos."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from sitespider.parse.document import Document
from sitespider.policy.urls import origin_of
from sitespider.reports.queries.link_lines import href_of
from sitespider.reports.queries.stored_pages import document_of
from sitespider.reports.styles.cascade import ancestry
from sitespider.reports.suspicious.hidden_links import HidingDetector
from sitespider.reports.suspicious.signals import MODERATE, Signal
from sitespider.reports.suspicious.spam_terms import Term, find_spam, terms_in_url
from sitespider.store.crawl import Crawl

# Only the first pages are sampled, because pages that an intruder adds are found later.
_PAGES_SAMPLED = 24
_PROSE = ":is(h1, h2, h3, p, li, td, dd, div):not(:has(div, p, li, td, script, style))"


class _PageTopics(NamedTuple):
    """The spam topics on one page."""

    # In its title or description.
    titled: set[str]
    # The same if the title or description also has a sales word, and otherwise empty.
    sold: set[str]
    # The topics in its title, description and visible text that are not in `sold`.
    discussed: set[str]


class Topics:
    """Learns which spam topics the site itself covers, and reports terms of other topics.

    Where a method takes a `page`, the topics that this page discusses are excused too.
    """

    def __init__(self, crawl: Crawl) -> None:
        self._crawl = crawl
        self._page_topics = lru_cache(4096)(self._read_page)

    def link_signals(self, text: str, url: str, page: int | None) -> Iterator[Signal]:
        """Yield a signal for off-topic spam terms in a link's text or URL."""
        spam = find_spam(text)
        in_host, in_path = terms_in_url(url)
        # An article's path names its subject, so only a blatant term counts there.
        in_path = frozenset(term for term in in_path if term.weight >= MODERATE)
        excusing_page = None if spam.has_sales_word else page
        if terms := self._off_topic(spam.terms | in_host | in_path, excusing_page):
            weight = max(terms).weight
            if spam.has_sales_word and not terms.isdisjoint(spam.terms):
                weight += 1 if terms.isdisjoint(in_host) else 2
            yield Signal("words", weight, f"it has {_describe(terms)}")

    def landing_signals(
        self, title: str, is_unannounced: bool, page: int | None
    ) -> Iterator[Signal]:
        """Yield a signal for off-topic spam terms in a landing page's title.

        `is_unannounced` means that the link leads to a whole site and has no spam term itself.
        """
        spam = find_spam(title)
        if terms := self._off_topic(spam.terms, None if spam.has_sales_word else page):
            blatant = sum(term.weight >= MODERATE for term in terms)
            weight = max(terms).weight
            if spam.has_sales_word or blatant > 1:
                weight += 1
            if is_unannounced and blatant > 0:
                weight += 1
            yield Signal("words", weight, f"the page that it leads to has {_describe(terms)}")

    def _off_topic(self, terms: frozenset[Term], page: int | None) -> set[Term]:
        off_topic = {term for term in terms if term.topic not in self._site_topics}
        discussed = self._page_topics(page).discussed if off_topic and page else ()
        return {term for term in off_topic if term.topic not in discussed}

    @cached_property
    def _site_topics(self) -> set[str]:
        rows = self._crawl.db.rows(
            "SELECT r.id FROM url_rows r JOIN pages p ON p.row_id = r.id WHERE r.internal = 1"
            f" AND r.content_type LIKE '%html%' ORDER BY r.id LIMIT {_PAGES_SAMPLED}"
        )
        if not (pages := [self._page_topics(row_id) for (row_id,) in list(rows)]):
            return set()
        home = pages[0]
        # Pages that sell what the home page never mentions are an intruder's.
        uses = Counter(t for page in pages for t in page.discussed | (page.sold & home.discussed))
        usual = {topic for topic, count in uses.items() if count >= max(2, len(pages) / 4)}
        return usual | home.titled

    def _read_page(self, row_id: int) -> _PageTopics:
        db = self._crawl.db
        [(url, *heads)] = db.fetch("url, title, description", "url_rows WHERE id = ?", row_id)
        head = find_spam(" ".join(filter(None, heads)))
        titled = {term.topic for term in head.terms}
        sold = titled if head.has_sales_word else set()
        document = document_of(self._crawl, row_id, url)
        return _PageTopics(
            titled, sold, titled.union(_topics_in(document) if document else ()) - sold
        )


def _topics_in(document: Document) -> Iterator[str]:
    """Yield the spam topics of the visible passages that have no outbound link in or near them."""
    if not any(find_spam(body.text(separator=" ")).terms for body in document.select("body")):
        return
    detector = HidingDetector(document)
    linking = {
        holder.mem_id
        for link in document.select('a[href*="//"]')
        if origin_of(document.url) not in href_of(link)
        for holder in ancestry(link)[:3]
        if holder.tag not in ("body", "main", "article")
    }
    for node in document.select(_PROSE):
        terms = find_spam(node.text(separator=" ")).terms
        if (
            terms
            and linking.isdisjoint(x.mem_id for x in ancestry(node)[:2])
            and not detector.detect(node)
        ):
            yield from (term.topic for term in terms)


def _describe(terms: set[Term]) -> str:
    texts = [term.text for term in sorted(terms, key=lambda term: (-term.weight, term.text))]
    whole = [text for text in texts if not any(text in x and text != x for x in texts)]
    return f"spam words that the rest of the site does not use ({', '.join(whole[:3])})"
