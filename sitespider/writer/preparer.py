"""The work on results that needs no lock: copying, parsing and compressing them."""

import hashlib
from collections.abc import Iterable, Iterator

from sitespider.ipc.results import FetchResult
from sitespider.limits import MiB
from sitespider.parse.facts import read_robots_directives
from sitespider.parse.headers import header_in, updated_headers
from sitespider.parse.html import differ_for_page
from sitespider.parse.mime import HTML_TYPES
from sitespider.store.bodies import BodyCompressor
from sitespider.store.previous import PreviousCrawl

# A transaction takes results until they weigh this much: their bytes, and so many for each URL.
_PART_WEIGHT = 6 * MiB
_URL_WEIGHT = 500


class Preparer:
    """Makes results ready to record. `previous` is the crawl that `since` names."""

    def __init__(self, previous: PreviousCrawl | None) -> None:
        self._previous = previous
        self._compressor = BodyCompressor()

    def in_parts(self, results: Iterable[FetchResult]) -> Iterator[tuple[list[FetchResult], bool]]:
        """Yield prepared results for one transaction at a time, and whether they are the last."""
        part: list[FetchResult] = []
        weight = 0
        for result in results:
            if weight >= _PART_WEIGHT:
                yield part, False
                part.clear()
                weight = 0
            self.prepare(result)
            part.append(result)
            weight += _weight_of(result)
        yield part, True

    def prepare(self, result: FetchResult) -> None:
        if result.is_unchanged:
            self._copy_unchanged(result)
        result.parse()
        if result.body is not None:
            result.digest = result.digest or hashlib.sha256(result.body).hexdigest()[:24]
            is_page = result.row.content_type in HTML_TYPES
            result.compressed_body = self._compressor.compress(result.body, is_page=is_page)

    def _copy_unchanged(self, result: FetchResult) -> None:
        """Give an unchanged page's result what the previous crawl has of the page."""
        assert self._previous and result.claim.previous
        if (content := self._previous.content(result.claim.previous.id)) is None:
            return
        result.page, result.previous_link_ids = content.page, content.link_ids
        result.digest, result.body = content.digest, content.body
        stored = content.headers or ""
        result.headers = updated_headers(stored, result.headers)
        result.content_type = header_in(result.headers, "Content-Type")
        if not (result.page and result.row.content_type in HTML_TYPES):
            return
        if not result.body:  # Then no headers were stored either.
            read_robots_directives(header_in(result.headers, "X-Robots-Tag"), result.page.facts)
        elif content.is_outdated or differ_for_page(stored, result.headers):
            result.is_unchanged = False
            result.unparsed = result.claim.url, result.body, True


def _weight_of(result: FetchResult) -> int:
    """Estimate the bytes that recording the result holds in memory."""
    urls = len(result.requests) + len(result.sitemap.pages if result.sitemap else ())
    weight = len(result.body or b"") + urls * _URL_WEIGHT
    if result.page:
        weight += result.link_count * (_URL_WEIGHT + len(result.page.base))
    return weight
