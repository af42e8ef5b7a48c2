"""Copies the cookies that scripts set into the crawl's cookie jar."""

from scrapy import Request

from sitespider.integration import meta
from sitespider.policy.urls import absolute, origin_of
from sitespider.render.messages import BrowserResponse


class ScriptCookies:
    """Tracks the cookies that scripts have set, by origin.

    A cookie whose name a server has set is ignored, because the browser's copy may be stale.
    """

    def __init__(self) -> None:
        self._server_names: set[str] = set()
        # By origin and name: every script cookie seen, and the ones not yet in the jar.
        self._known: dict[str, dict[str, str]] = {}
        self._new: dict[str, dict[str, str]] = {}

    def record_response(self, response: BrowserResponse) -> None:
        """Record the names of the cookies that a server's response sets."""
        lines = (value for name, value in response.headers if name == "set-cookie")
        self._server_names.update(line.partition("=")[0].strip() for line in lines)

    def record_browser_cookies(self, url: str, header: str) -> None:
        """Record new or changed cookies from `document.cookie` or a `Cookie` header."""
        origin = origin_of(url)
        for pair in header.split("; "):
            name, equals, value = pair.partition("=")
            if equals and name not in self._server_names and pair.isprintable():
                known = self._known.setdefault(origin, {})
                if known.get(name) != value:
                    known[name] = self._new.setdefault(origin, {})[name] = value

    def has_any(self, url: str) -> bool:
        return origin_of(url) in self._known

    def attach_to(self, request: Request) -> None:
        """Put new cookies on a request to their origin. A middleware adds them to the jar."""
        if self._new and not request.cookies and (url := absolute(request.url)):
            new = self._new.pop(origin_of(url), {})
            request.cookies = [
                {"name": name, "value": value, "path": "/"} for name, value in new.items()
            ]
            request.meta[meta.SCRIPT_COOKIES] = True
