"""The crawl's scope: which hosts and URLs count as the site."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache

from sitespider.errors import UsageError
from sitespider.policy import urls

_DEFAULT_PORTS = {80, 443}


class Domains:
    """A set of domains. Each matches its subdomains, and any port unless it names one."""

    def __init__(self, entries: Iterable[str]) -> None:
        self._entries = [self._parse(entry) for entry in entries]

    @staticmethod
    def _parse(entry: str) -> tuple[str, int | None]:
        authority = entry.rpartition("://")[2].partition("/")[0].lstrip("*.")
        url = urls.absolute(f"http://{authority}")
        if url is None:
            raise UsageError(
                f"'{entry}' is not a host: allowed_domains takes names such as example.com:8080."
            )
        host, port = urls.host_and_port(url)
        return host, port if re.search(r":\d+$", authority) else None

    def __bool__(self) -> bool:
        return bool(self._entries)

    def __contains__(self, url: str) -> bool:
        host, port = urls.host_and_port(url)
        return any(
            f".{host}".endswith(f".{domain}") and wanted in (None, port)
            for domain, wanted in self._entries
        )


class Site:
    """The site's own hosts, and the URLs on them that are in scope.

    `start` is the URL that the user gave, and `home` is where its redirects ended. `listed` holds
    the origins of a list of URLs. `owns` and `trusts` are cached forms of `_owns` and `_trusts`.
    """

    def __init__(
        self,
        start: str,
        home: str | None = None,
        scope: str = "host",
        allowed_domains: Iterable[str] = (),
        listed: Collection[str] = (),
    ) -> None:
        self.start = start
        self.home = home or start
        self.is_home_known = home is not None
        self._scope = scope
        self._allowed = Domains(allowed_domains)
        self.listed = frozenset(listed)
        self._folder = self._home_folder() if scope == "path" else None
        self.is_one_site = all(self._is_same_site(origin, start) for origin in self.listed)
        self.owns = lru_cache(4096)(self._owns)
        self.trusts = lru_cache(4096)(self._trusts)

    def contains(self, url: str) -> bool:
        """Whether a URL is internal."""
        if self._scope == "any" or url == self.start:
            return True
        origin = urls.origin_of(url)
        if not self.owns(origin):
            return False
        if self._folder is None or not self._is_same_site(origin, self.home):
            return True
        return f"{urls.path_of(url)}/".startswith(self._folder)

    def _owns(self, origin: str) -> bool:
        """Whether a host is the site's own: it gets the site's throttle and outage handling."""
        if self.listed:
            return origin in self.listed or origin in self._allowed
        return self._is_same_site(origin, self.home) or origin in self._allowed

    def _trusts(self, origin: str) -> bool:
        """Whether a host is sent the user's credentials. No redirect can make a host trusted."""
        downgraded = self.start.startswith("https:") and origin.startswith("http:")
        is_the_start = self.is_one_site and self._is_same_site(origin, self.start)
        return not downgraded and (is_the_start or origin in self._allowed)

    def _is_same_site(self, origin: str, anchor: str) -> bool:
        """Whether an origin is `anchor`'s host, with or without `www.`, or in its domain scope."""
        host, port = urls.host_and_port(origin)
        anchor_host, anchor_port = urls.host_and_port(anchor)
        if port != anchor_port and {port, anchor_port} != _DEFAULT_PORTS:
            return False
        bare = anchor_host.removeprefix("www.")
        if self._scope == "domain":
            return f".{host}".endswith(f".{bare}")
        return host.removeprefix("www.") == bare

    def _home_folder(self) -> str:
        # A start URL of `/docs` that redirects to `/docs/intro/` still means all of `/docs/`.
        home_path = urls.path_of(self.home)
        start_path = urls.path_of(self.start).removesuffix("/") + "/"
        return (
            start_path
            if home_path.startswith(start_path)
            else home_path[: home_path.rindex("/") + 1]
        )
