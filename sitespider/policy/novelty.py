"""Near-duplicate detection for crawler traps.

A page is *fresh* if it shows text, images or numbers that the crawl has not seen, and otherwise
*stale*.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import filterfalse
from urllib.parse import unquote

from sitespider.items import Link
from sitespider.policy.urls import folder_of, looks_like_asset, origin_of

_WORD = re.compile(r"[^\W_]+")
_FIGURE = re.compile(r"(?<![\d.,:])\d{1,3}[.,]\d{1,3}(?![\d.,])")
_CACHE_BUSTER_NAMES = r"_|ts|time\w*|rnd|rand\w*|cb|(?=\w*cache)\w+|sess\w*"
_CACHE_BUSTER = re.compile(
    rf"(?<=[?&])(({_CACHE_BUSTER_NAMES})=[^&]*|([rtv]=)?(\d{{10,}}|\d*\.\d+)(?=&|$))"
)
# These are cache busters on a static file, though not on a script that serves images.
_FILE_VERSION = re.compile(r"(?<=[?&])((v|ver|version|t|r|sid)=[^&]*|[^=&]*(?=&|$))")
_TRACKER_OR_CAPTCHA = re.compile(
    r"captcha|/(pixel|beacon|counter|track(ing|er)?|piwik|matomo|__utm)(\.\w+)?\?", re.IGNORECASE
)
_IMAGE_PARAMETER = re.compile(r"[?&](id|url|src|im(g|age)|file|path)=", re.IGNORECASE)
_UUID = re.compile(r"[0-9a-f]{8}-[0-9a-f-]{27}")
# A shingle is a run of this many consecutive words.
_SHINGLE_WORDS = 4
# How many must be new to make a page fresh. Reordered filter names make a few new shingles, and a
# clock makes a few new numbers.
_MIN_NEW_SHINGLES = 16
_MIN_NEW_NUMBERS = 8
# A variant of a page adds a few words of its own, such as "Clear all filters".
_MIN_NEW_WORDS_IN_VARIANT = 5
_MAX_SHINGLES = 200
# An image whose URL has more parameters than this is a tracking beacon.
_BEACON_PARAMETERS = 5
_MAX_HASHES = 300_000


class Novelty:
    """Remembers hashes of what pages have shown. Each check also records what it was given.

    When it is full it forgets everything, which is safe, because pages then only look fresh.
    """

    def __init__(self) -> None:
        self._seen: set[int] = set()

    def has_new_title_or_links(self, url: str, title: str, links: Collection[Link]) -> bool:
        """Whether the title or the new links show something new.

        This needs no parsing, and settles most real pages.
        """
        # A title often repeats a query or a path. But a file is rightly named after its title.
        url_words = _words_in(url if "?" in url or not url.endswith(".html") else folder_of(url))
        words = [word for word in _words(title) if word not in url_words and word.isalpha()]
        new_count = self._learn(words)
        if "?" not in url:  # With a query, a title is often just the filters in another order.
            new_count += self._learn([tuple(words)])
        if new_count:  # The links go unrecorded, so one later page may wrongly look fresh.
            return True
        is_new_media = self.has_new_media(url, links)
        words = _words(" ".join({link.text for link in links}))
        return self._learn(w for w in set(words) - url_words if w.isalpha()) > 0 or is_new_media

    def has_new_media(self, url: str, links: Iterable[Link]) -> bool:
        """Whether a page's links include a new image, video, embed or download."""
        words = _words_in(url)
        return self.has_new_images(link.url for link in links if _is_content(link, url, words))

    def has_new_images(self, urls: Iterable[str]) -> bool:
        """Whether any of these URLs is new, ignoring cache busters."""
        return self._learn(map(_asset_key, urls)) > 0

    def is_first_read(self, row_id: int) -> bool:
        """Return True the first time that it is called with a row's id, and False after that."""
        return self._learn([("row", row_id)]) > 0

    def learn_text(self, passages: Iterable[str]) -> None:
        """Record a page's passages, but not their words, which would make real pages stale."""
        self._learn(("passage", passage) for passage in passages)

    def has_new_text(
        self, url: str, passages: Sequence[str], links: Iterable[Link], *, is_variant: bool = False
    ) -> bool:
        """Whether the page's text has a new word, a new sentence, or a table of new numbers."""
        url_words = _words_in(url)
        new_words = new_shingles = 0
        numbers: set[str] = set()
        unseen = [passage for passage in passages if self._learn([("passage", passage)])]
        for passage in unseen:
            tokens = [word for word in _words(passage) if word not in url_words]
            numbers.update(filterfalse(str.isalpha, tokens))
            words = list(filter(str.isalpha, tokens))
            new_words += self._learn(words)
            new_shingles += self._learn(
                zip(*(words[n:] for n in range(_SHINGLE_WORDS)), strict=False)
            )
            if new_shingles >= _MAX_SHINGLES:
                break
        min_new_words = _MIN_NEW_WORDS_IN_VARIANT if is_variant else 1
        if new_words >= min_new_words or new_shingles >= _MIN_NEW_SHINGLES:
            return True
        # Single measurements soon repeat, but runs of three do not. `_FIGURE` excludes dates.
        figures = _FIGURE.findall(" ".join(unseen if is_variant else passages))[:_MAX_SHINGLES]
        if self._learn(zip(figures, figures[1:], figures[2:], strict=False)) >= _MIN_NEW_NUMBERS:
            return True
        return self._learn(numbers - _words_in(" ".join(x.url for x in links))) >= _MIN_NEW_NUMBERS

    def _learn(self, items: Iterable[object]) -> int:
        """Record items, and return how many were new."""
        if len(self._seen) > _MAX_HASHES:
            self._seen.clear()
        before = len(self._seen)
        self._seen.update(map(hash, items))
        return len(self._seen) - before


def _words(text: str) -> list[str]:
    return _WORD.findall(_UUID.sub("", text.lower()) if "-" in text else text.lower())


def _words_in(url: str) -> set[str]:
    return set(_words(unquote(url)))


def _is_content(link: Link, page_url: str, page_url_words: set[str]) -> bool:
    """Whether a link is to content, such as a photo or a download, and not to a tracker."""
    if link.kind == "iframe":
        return link.valid and origin_of(link.url) != origin_of(page_url)
    if link.kind != "a":
        return link.kind in ("img", "media", "css") and not _TRACKER_OR_CAPTCHA.search(link.url)
    if not looks_like_asset(link.url):
        return False
    # A link such as "Print this month" leads to a copy of the page.
    path, _, query = link.url.partition("?")
    values = _words_in(" ".join(re.findall(r"=([^&]*)", query)))
    if query and path.rpartition(".")[0] == page_url.partition("?")[0]:
        return False
    return not (path.endswith(".pdf") and values and values <= page_url_words)


def _asset_key(url: str) -> frozenset[str]:
    """Return a key that is equal for URLs that probably serve the same file."""
    if "?" in url:
        if looks_like_asset(url):
            url = _FILE_VERSION.sub("", url)
        elif url.count("&") >= _BEACON_PARAMETERS and not _IMAGE_PARAMETER.search(url):
            url = url.partition("?")[0]
        url = _CACHE_BUSTER.sub("", url)
    # A set of segments, because in a trap a relative image repeats under an ever longer path.
    return frozenset(url.split("/"))
