"""Noting each host's first page that works, that sets a cookie, and that shows a session."""

from sitespider import log
from sitespider.ipc.results import FetchResult
from sitespider.parse.barriers import is_login_url
from sitespider.parse.mime import HTML_TYPES
from sitespider.policy import logout
from sitespider.policy.admission import Policy
from sitespider.policy.urls import origin_of
from sitespider.store.queue import QueueStore
from sitespider.writer.aux_requests import queue_sitemaps


class HostPages:
    """Fills the URL columns of `hosts`, each once. `StoredHost` says what they are for."""

    def __init__(self, queue: QueueStore) -> None:
        self._queue = queue
        self._filled: set[tuple[str, str]] = set()

    def note(self, results: list[FetchResult], policy: Policy) -> None:
        for result in results:
            row, origin = result.row, origin_of(result.row.url)
            is_page = row.content_type in HTML_TYPES or result.claim.depth == 0
            if not (is_page and row.result == "ok" and policy.site.owns(origin)):
                continue
            # The first page proves that the host is up, so its sitemaps are worth asking for.
            if self._save_if_first(origin, "probe_url", row.url):
                queue_sitemaps(self._queue, policy, origin)
                self._note_session(result, policy)
            if result.sets_cookie:
                self._save_if_first(origin, "cookie_url", row.url)

    def _note_session(self, result: FetchResult, policy: Policy) -> None:
        page, body, url = result.page, result.body, result.row.url
        # A rendered page may show a session that its HTML does not.
        if not (policy.has_session and page and body) or policy.options.render:
            return
        if logout.in_markup(body):
            self._save_if_first(origin_of(url), "session_url", url)
        elif any(x.kind == "a" and x.valid and is_login_url(x.url) for x in page.links()):
            log.notice(
                "The first page offers to log in and not to log out, so the crawl may be seeing "
                "only what any visitor does."
            )

    def _save_if_first(self, origin: str, column: str, url: str) -> bool:
        if (origin, column) in self._filled:
            return False
        self._filled.add((origin, column))
        if getattr(self._queue.host(origin), column):
            return False
        self._queue.save_host(origin, **{column: url})
        return True
