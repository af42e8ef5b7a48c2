"""A page's source, with the links to one URL marked."""

import html
import re
from collections.abc import Iterator
from contextlib import suppress

from sitespider.policy.urls import InvalidUrlError, resolve
from sitespider.reports.lookup.show import UrlDetails
from sitespider.reports.queries.link_lines import lines_of_links
from sitespider.reports.queries.redirects import redirects_to
from sitespider.reports.queries.stored_pages import source_text
from sitespider.store.policy import load_policy

# An attribute's value, or the argument of `url()`.
_VALUE = re.compile(r"""[=(]\s*(?:"([^"]+)"|'([^']+)'|([^\s"'<>()]+))""")


class SourceView:
    """A stored body as `lines`. `marked` has the numbers of the lines that link to `target`.

    A link that redirects to `target` counts too. If `fragment` is given, only links with that
    fragment count.
    """

    def __init__(
        self, page: UrlDetails, target: UrlDetails | None = None, fragment: str = ""
    ) -> None:
        crawl, self._url = page.crawl, page.fields["url"]
        self.lines = source_text(self._url, *page.body()).removesuffix("\n").split("\n")
        self._policy = load_policy(crawl, crawl.info())
        self._fragment = fragment
        self._targets: set[str] = set()
        self.marked: list[int] = []
        if target:
            self._targets = {target.fields["url"], *redirects_to(crawl, target.id).values()}
            links = lines_of_links(crawl, self._policy, page.id, self._url)
            wanted = (links[link] for link in links if self._is_wanted(link.url, link.fragment))
            self.marked = sorted({number for numbers in wanted for number in numbers if number})

    def spans(self, line: str) -> Iterator[tuple[int, int]]:
        """Yield the start and end of each such link's href, since a line can be a whole page."""
        for found in _VALUE.finditer(line):
            assert found.lastindex
            href = html.unescape(found[found.lastindex])
            url, fragment = href, ""
            with suppress(InvalidUrlError):
                if address := resolve(self._url, href):
                    url, fragment = self._policy.row_url(address.url), address.fragment
            if self._is_wanted(url, fragment):
                yield found.span(found.lastindex)

    def _is_wanted(self, url: str, fragment: str) -> bool:
        return url in self._targets and self._fragment in ("", fragment)
