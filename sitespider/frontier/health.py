"""Choosing the page to ask for, to tell an outage from broken links."""


def probe_url(url: str) -> str:
    """A query gets past caches, and says in the site's log why the page is asked for again."""
    return f"{url}{'&' if '?' in url else '?'}sitespider=probe"


class Probes:
    def __init__(self) -> None:
        # The host's first page that worked, and the latest. Either may have broken since.
        self.first_page: str | None = None
        self.latest_page: str | None = None
        self._tries_latest = False
        self._is_plain = False

    def url(self) -> str:
        url = (self._tries_latest and self.latest_page) or self.first_page
        assert url
        return url if self._is_plain else probe_url(url)

    def failed(self) -> None:
        """The site may only dislike the query, or that page."""
        self._tries_latest ^= self._is_plain
        self._is_plain = True

    def is_fooled(self, from_cache: bool) -> bool:
        """Whether a good answer proves nothing, as a cache's does once the query has failed."""
        if is_fooled := from_cache and self._is_plain:
            self._is_plain = False
        return is_fooled
