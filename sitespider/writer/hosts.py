"""The pages by which each host of the site is known: the first to work, and to set a cookie."""

from collections.abc import Iterator

from sitespider.compression import zstd
from sitespider.ipc.messages import FetchResult
from sitespider.parse.barriers import is_login_url
from sitespider.parse.mime import HTML_TYPES
from sitespider.policy import logout
from sitespider.policy.admission import Policy
from sitespider.policy.urls import origin_of
from sitespider.store.queue import QueueStore, StoredHost
from sitespider.writer import aux_requests


class FirstPages:
    def __init__(self, queue: QueueStore) -> None:
        self._queue = queue
        self._stored: set[tuple[str, str]] = set()

    def forget(self) -> None:
        self._stored.clear()

    def note(self, visits: list[FetchResult], policy: Policy) -> Iterator[str]:
        """Yields notices for the user."""
        for visit in visits:
            row, origin = visit.row, origin_of(visit.row.url)
            is_page = row.content_type in HTML_TYPES or visit.claim.depth == 0
            if not (is_page and row.result == "ok" and policy.site.owns(origin)):
                continue
            # It proves that the host is up, and makes its sitemaps worth seeking.
            if self._keep_if_first(origin, "probe_url", row.url):
                aux_requests.seek_sitemaps(self._queue, policy, origin)
                yield from self._note_session(visit, policy)
            if visit.sets_cookie:
                self._keep_if_first(origin, "cookie_url", row.url)

    def _note_session(self, visit: FetchResult, policy: Policy) -> Iterator[str]:
        # A rendered page may show a session that its HTML does not.
        if not (policy.has_session and visit.page and visit.packed_body) or policy.options.render:
            return
        url = visit.row.url
        if logout.in_markup(zstd.decompress(visit.packed_body)):
            self._keep_if_first(origin_of(url), "session_url", url)
        elif any(x.kind == "a" and x.valid and is_login_url(x.url) for x in visit.page.links()):
            yield (
                "The first page offers to log in and not to log out, so the crawl may be seeing "
                "only what any visitor does."
            )

    def _keep_if_first(self, origin: str, column: str, url: str) -> bool:
        if (origin, column) in self._stored:
            return False
        self._stored.add((origin, column))
        if getattr(self._queue.hosts([origin]).get(origin, StoredHost()), column):
            return False
        self._queue.save_host(origin, **{column: url})
        return True
