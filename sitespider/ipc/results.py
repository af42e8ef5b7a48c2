"""The result of one task, which the spider builds and the writer records."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sitespider.items import UrlRow
from sitespider.parse.document import Document
from sitespider.parse.html import read_headers, read_leading_title, read_page
from sitespider.parse.page import Page
from sitespider.parse.sitemap import Sitemap
from sitespider.parse.spa import needs_scripts
from sitespider.policy.tokens import redact
from sitespider.store.bodies import CompressedBody
from sitespider.store.queue import Claim
from sitespider.text import printable

logger = logging.getLogger(__name__)


class UserRequest(NamedTuple):
    """A request that a subclass made."""

    url: str
    # The request as JSON, or None if it is a bare GET of the URL.
    serialized: str | None
    fingerprint: str
    can_serve_row: bool
    # Whether it is sent even if an equal request has been.
    is_repeat: bool
    # The `Role` that it offers its URL's row: SEED, PAGE, or SUSPECT if it comes from a rule that
    # follows every link, and so leaves it to trap detection whether the URL is fetched.
    role: int
    priority: int = 0
    # Whether it has depth 0, wherever it was made.
    resets_depth: bool = False
    ignores_robots: bool = False
    # Whether its callback is the one that every page gets, so that one fetch of the URL is enough.
    is_for_page_hook: bool = False


@dataclass
class FetchResult:
    """Everything that came of one task. It is committed whole or not at all."""

    claim: Claim
    row: UrlRow
    # The detail behind the row's reason.
    note: str | None = None
    # A redirect's own `#fragment`, if it has one.
    redirect_fragment: str | None = None
    sets_cookie: bool = False
    headers: str = ""
    content_type: str = ""
    # The header line for a conditional request, such as `If-None-Match: "1"`.
    validator: str | None = None

    # The URL that answered, its HTML, and whether that is complete. `parse` turns it into `page`.
    unparsed: tuple[str, bytes, bool] | None = None
    page: Page | None = None
    # Set for a page of the site that is read only so that links to it can be judged.
    is_anchors_only: bool = False
    # Whether the row got its title before the parse, and so a pipeline may have changed it.
    has_title: bool = False
    # The URLs among the page's links that the spider's rules follow. None means all.
    followed: set[str] | None = None
    sitemap: Sitemap | None = None

    body: bytes | None = None
    # The writer adds these two.
    compressed_body: CompressedBody | None = None
    digest: str | None = None

    # Set for a 304 to `claim.previous`. The writer copies the rest from the previous crawl.
    is_unchanged: bool = False
    previous_link_ids: Sequence[int] = ()

    # What a subclass's callbacks yielded. Items are JSON.
    requests: list[UserRequest] = field(default_factory=list)
    items: list[str] = field(default_factory=list)

    @property
    def link_count(self) -> int:
        if self.is_unchanged:
            return len(self.previous_link_ids)
        return len(self.page.hrefs) if self.page else 0

    def describe(self) -> str:
        """Give the outcome in a few words, for the log."""
        row = self.row
        code = 304 if self.is_unchanged else row.status
        status = f"HTTP {code}" if code else None
        parts = status, row.result, row.reason, self.note
        return printable(redact(", ".join(filter(None, parts))))

    def read_title(self) -> None:
        """Give the row its title, and leave the rest of the page for `parse` if possible."""
        if self.unparsed is not None:
            url, body, _ = self.unparsed
            self.row.title = read_leading_title(url, body, self.content_type)
            self.has_title = self.row.title is not None
            if not self.has_title:
                self.parse()

    def parse(self) -> Page | None:
        """Read the HTML, if any is unparsed, into `page` and the title, in either process."""
        if self.unparsed is None:
            return self.page
        (url, body, is_complete), self.unparsed = self.unparsed, None
        with_links = bool(self.claim.internal) and not self.is_anchors_only
        try:
            document = Document(url, body, self.content_type)
            page = read_page(document, with_links=with_links)
            if not self.claim.internal:
                page.facts.needs_scripts = needs_scripts(document)
        except Exception:  # One page must not be able to stop a crawl, and every resume of it.
            logger.exception("Cannot parse %s: please report this", url)
            self._mark_truncated("it could not be parsed")
            return None
        if not self.has_title:
            self.row.title = page.title
        if not is_complete:
            page.anchors = None
        if with_links:
            read_headers(page, url, self.headers)
        self.set_page(page)
        return page

    def set_page(self, page: Page) -> None:
        """Keep a parsed page or style sheet, and mark the row if some of its links were cut."""
        self.page = page
        if page.too_many_links:
            self._mark_truncated(f"only the first {len(page.hrefs):,} links are read")

    def _mark_truncated(self, note: str) -> None:
        self.row.reason, self.note, self.validator = "truncated", note, None
