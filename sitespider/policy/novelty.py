"""Telling a *fresh* page, which shows new text, pictures or figures, from a *stale* one."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import filterfalse
from urllib.parse import unquote

from sitespider.items import Link
from sitespider.policy.urls import folder_of, looks_like_asset, origin_of

_WORD = re.compile(r"[^\W_]+")
_FIGURE = re.compile(r"(?<![\d.,:])\d{1,3}[.,]\d{1,3}(?![\d.,])")
_CLOCKS = r"_|ts|time\w*|rnd|rand\w*|cb|\w*cache\w*|sess\w*"
_CACHE_BUSTER = re.compile(rf"(?<=[?&])(({_CLOCKS})=[^&]*|([rtv]=)?(\d{{10}}|\d*\.\d+)\d*(?=&|$))")
# On a file, though not on a script that serves pictures, these too only defeat caches.
_FILE_VERSION = re.compile(r"(?<=[?&])((v|ver|version|t|r|sid)=[^&]*|[^=&]*(?=&|$))")
_SHOWS_NOTHING = re.compile(
    r"captcha|/(pixel|beacon|counter|track(ing|er)?|piwik|matomo|__utm)(\.\w+)?\?", re.IGNORECASE
)
_NAMES_A_PICTURE = re.compile(r"[?&](id|url|src|im(g|age)|file|path)=", re.IGNORECASE)
_UUID = re.compile(r"[0-9a-f]{8}-[0-9a-f-]{27}")
_MACRO = 4
# Filter names in a new order make a few new phrases, and a clock a few new numbers.
_NEW_PHRASES = 16
_NEW_NUMBERS = 8
# A variant of a page adds a few words of its own, such as "Clear all filters".
_NEW_WORDS_IN_A_VARIANT = 5
_ENOUGH_PHRASES = 200
# An image whose URL has this many more parameters counts visits, and shows nothing.
_BEACON_PARAMETERS = 5
_MEMORY = 300_000


class Novelty:
    """A bounded memory of what pages have shown. Forgetting makes pages look fresh: it is safe."""

    def __init__(self) -> None:
        self._seen: set[int] = set()

    def at_a_glance(self, url: str, title: str, links: Collection[Link]) -> bool:
        """Whether the title or the new links show something new. Most real pages stop here."""
        # A title often repeats a query or a path. But a file is rightly named after its title.
        echo = _words_in(url if "?" in url or not url.endswith(".html") else folder_of(url))
        words = [word for word in _words(title) if word not in echo and word.isalpha()]
        news = self._learn(words)
        if "?" not in url:  # With a query, a title is often just the filters in another order.
            news += self._learn([tuple(words)])
        if news:  # What its links would have taught can make a later page look fresh, but once.
            return True
        has_new_media = self.in_media(url, links)
        words = _words(" ".join({link.text for link in links}))
        return self._learn(w for w in set(words) - echo if w.isalpha()) > 0 or has_new_media

    def in_media(self, url: str, links: Iterable[Link]) -> bool:
        return self.in_pictures(link.url for link in links if _is_shown(link, url))

    def in_pictures(self, urls: Iterable[str]) -> bool:
        return self._learn(map(_asset_key, urls)) > 0

    def is_unread(self, row_id: int) -> bool:
        """True the first time that it is asked of a row."""
        return self._learn([("row", row_id)]) > 0

    def learn_text(self, passages: Iterable[str]) -> None:
        """Remember a page's passages, but not their words, which would make real pages stale."""
        self._learn(("passage", passage) for passage in passages)

    def in_text(
        self, url: str, passages: Sequence[str], links: Iterable[Link], *, is_variant: bool = False
    ) -> bool:
        """Whether the page's text has a new word, a new sentence, or a table of new numbers."""
        echo = _words_in(url)
        new_words = new_phrases = 0
        numbers: set[str] = set()
        unseen = [passage for passage in passages if self._learn([("passage", passage)])]
        for passage in unseen:
            tokens = [word for word in _words(passage) if word not in echo]
            numbers.update(filterfalse(str.isalpha, tokens))
            words = list(filter(str.isalpha, tokens))
            new_words += self._learn(words)
            new_phrases += self._learn(zip(*(words[n:] for n in range(_MACRO)), strict=False))
            if new_phrases >= _ENOUGH_PHRASES:
                break
        least_words = _NEW_WORDS_IN_A_VARIANT if is_variant else 1
        if new_words >= least_words or new_phrases >= _NEW_PHRASES:
            return True
        # Measurements soon repeat one by one, but not in runs. Dates must not pass for them.
        figures = _FIGURE.findall(" ".join(unseen if is_variant else passages))[:_ENOUGH_PHRASES]
        if self._learn(zip(figures, figures[1:], figures[2:], strict=False)) >= _NEW_NUMBERS:
            return True
        return self._learn(numbers - _words_in(" ".join(x.url for x in links))) >= _NEW_NUMBERS

    def _learn(self, things: Iterable[object]) -> int:
        if len(self._seen) > _MEMORY:
            self._seen.clear()
        before = len(self._seen)
        self._seen.update(map(hash, things))
        return len(self._seen) - before


def _words(text: str) -> list[str]:
    return _WORD.findall(_UUID.sub("", text.lower()) if "-" in text else text.lower())


def _words_in(url: str) -> set[str]:
    return set(_words(unquote(url)))


def _is_shown(link: Link, page_url: str) -> bool:
    """Whether it is something that a reader may have come to the page for."""
    if link.kind == "iframe":
        return link.valid and origin_of(link.url) != origin_of(page_url)
    if link.kind != "a":
        return link.kind in ("img", "media", "css") and not _SHOWS_NOTHING.search(link.url)
    if not looks_like_asset(link.url):
        return False
    # "Print this month" is the page over again.
    path, _, query = link.url.partition("?")
    values = _words_in(" ".join(re.findall(r"=([^&]*)", query)))
    if query and path.rpartition(".")[0] == page_url.partition("?")[0]:
        return False
    return not (path.endswith(".pdf") and values and values <= _words_in(page_url))


def _asset_key(url: str) -> frozenset[str]:
    if "?" in url:
        if looks_like_asset(url):
            url = _FILE_VERSION.sub("", url)
        elif url.count("&") >= _BEACON_PARAMETERS and not _NAMES_A_PICTURE.search(url):
            url = url.partition("?")[0]
        url = _CACHE_BUSTER.sub("", url)
    # A relative image repeats down a growing path.
    return frozenset(url.split("/"))
