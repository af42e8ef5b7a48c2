"""The requests, responses and results that pass between a tab and the rest of the crawl."""

from dataclasses import dataclass, field

from scrapy.http import Response

# Response headers that are not passed to the browser.
_DROPPED_HEADERS = frozenset(
    {
        # These describe a transfer that the downloader has already completed.
        b"connection", b"content-encoding", b"content-length", b"transfer-encoding",
        # These would have the browser save, fetch, report or forget something.
        b"alt-svc", b"clear-site-data", b"content-disposition", b"link", b"nel", b"refresh",
        b"report-to", b"reporting-endpoints", b"speculation-rules", b"www-authenticate",
        b"content-security-policy-report-only",
        # The browser would rewrite URLs that the crawl is to request as written.
        b"strict-transport-security",
        # Each page would get a new process, with nothing in its cache.
        b"cross-origin-opener-policy",
    }
)  # fmt: skip


@dataclass(frozen=True)
class BrowserRequest:
    """A request that the browser made.

    `kind` is DevTools' resource type, such as "Script". Header names are in lower case.
    """

    url: str
    kind: str
    method: str = "GET"
    headers: dict[str, str] = field(default_factory=dict)
    body: str = ""

    def __str__(self) -> str:
        """Return the method and URL, without the query, which may hold a token."""
        return f"{self.method} {self.url.partition('?')[0]}"


@dataclass(frozen=True)
class BrowserResponse:
    """A response to give to the browser. Header names are in lower case."""

    status: int
    headers: list[tuple[str, str]]
    body: bytes

    @classmethod
    def from_scrapy(cls, response: Response) -> BrowserResponse:
        headers = [
            (name.decode("latin-1").lower(), value.decode("latin-1"))
            for name, values in response.headers.items()
            if name.lower() not in _DROPPED_HEADERS
            for value in values
        ]
        return cls(response.status, headers, response.body)

    def with_header(self, name: str, value: str) -> BrowserResponse:
        others = [each for each in self.headers if each[0] != name]
        return BrowserResponse(self.status, [*others, (name, value)], self.body)

    def header(self, name: str) -> str:
        return ", ".join(value for each, value in self.headers if each == name)


@dataclass
class RenderResult:
    """The result of rendering a page. `html` is None if the tab could not be read."""

    html: str | None = None
    # The URL that a script set with the History API.
    history_url: str | None = None
    # The URL to which a script tried to navigate.
    navigated_to: str | None = None
    # Seconds of virtual time before either happened.
    navigation_delay: float = 0
    # Why the page is incomplete, for the row's note.
    problem: str | None = None
