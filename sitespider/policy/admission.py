"""The one function that says whether a URL is fetched and, if not, why."""

import fnmatch
import re
from collections.abc import Iterable
from typing import Final

from sitespider import limits
from sitespider.items import PAGE_KINDS, Link, Reason
from sitespider.options import Options
from sitespider.policy import actions
from sitespider.policy.patterns import Pattern
from sitespider.policy.robots import RobotsRules
from sitespider.policy.scope import Site
from sitespider.policy.urls import looks_like_asset, origin_of, without_tracking


class Role:
    """Why a URL is known. A row keeps the strongest role that it has been offered.

    These are plain integers because they are stored, and compared once for every link.
    """

    NONE: Final = -1  # An offer of a depth alone.
    FORM: Final = 0  # A form's action.
    UNSAFE_LINK: Final = 1  # A link that acts, to a URL that may be a page as well.
    MENTIONED: Final = 2  # A link that no rule follows.
    SUSPECT_ASSET: Final = 3  # One that only stale assets name; see `patterns`.
    ASSET: Final = 4
    SUSPECT: Final = 5  # A page that may be machinery or a trap; see `patterns`.
    IN_SITEMAP: Final = 6
    PAGE: Final = 7
    ACTION: Final = 8  # One link says that it acts, which no plain link to it can undo.
    SEED: Final = 9  # Asked for by name, so scope and patterns do not apply.
    START: Final = 10  # The start URL, and each redirect from it.


def too_long(url: str) -> bool:
    return len(url) > limits.URL_LENGTH or len(origin_of(url)) > limits.HOST_LENGTH


def _compiled(patterns: Iterable[str]) -> list[re.Pattern[str]]:
    return [re.compile(pattern) for pattern in patterns]


class Policy:
    """The options, applied to one site. `follows_links` is false for a list of URLs."""

    def __init__(
        self, options: Options, site: Site, *, has_session: bool = False, follows_links: bool = True
    ) -> None:
        self.options = options
        self.site = site
        self.has_session = has_session
        self.follows_links = follows_links
        self.robots: dict[str, RobotsRules] = {}
        self.cut_patterns: set[Pattern] = set()
        # Whether a page that says so differs from the rest of the site.
        self.heeds_noindex = self.heeds_nofollow = True
        self._guard = actions.UrlGuard(site.start, site.home)
        self._include = _compiled(options.include)
        self._exclude = _compiled(options.exclude)
        self._follow = _compiled(options.follow)
        ignored = "|".join(map(fnmatch.translate, options.ignore_param))
        self._is_ignored = re.compile(ignored, re.IGNORECASE).match if ignored else None

    def row_url(self, url: str) -> str:
        """The URL of the row that a link leads to."""
        bare = without_tracking(url, self._is_ignored)
        return url if bare is url or not self.site.contains(url) else bare

    def hop_url(self, url: str, role: int | None) -> str:
        """The same for a redirect from a row. Wherever the start URL leads will be the site."""
        return without_tracking(url) if role == Role.START else self.row_url(url)

    def role_of(self, link: Link, cue: actions.Cue | None = None) -> tuple[int, str | None]:
        """The role that a link offers its target and, if the link acts, why it seems to."""
        if link.kind == "form":
            return Role.FORM, None
        if link.kind not in PAGE_KINDS:
            is_canonical = link.rel == "canonical" and self.follows_links
            return Role.PAGE if is_canonical else Role.ASSET, None
        if not link.valid:
            return Role.PAGE, None
        evidence = actions.in_link(link, cue, has_session=self._sends_session(link.url))
        if not evidence and link.is_nofollow and self.site.contains(link.url):
            evidence = self._guard.in_nofollow_link(link)
        if evidence:
            return Role.ACTION if evidence.condemns_url else Role.UNSAFE_LINK, evidence.note
        return Role.PAGE, None

    def why_skipped(
        self, url: str, role: int, depth: int | None, pattern: Pattern | None = None
    ) -> Reason | None:
        if too_long(url):
            return "excluded"
        if role < Role.SEED and (reason := self._why_unwanted(url, role, depth)):
            return reason
        # A list may well be an old crawl's, with every link that it found.
        if role == Role.SEED and not self.follows_links and self.why_action(url):
            return "action"
        rules = self.robots.get(origin_of(url)) if self.options.robots else None
        if rules and not rules.allows(url) and not self._is_in_folder(url):
            return "robots"
        return "trap" if pattern in self.cut_patterns and self.may_cut(pattern) else None

    def may_cut(self, pattern: Pattern | None) -> bool:
        options = self.options
        return pattern is not None and options.traps and pattern.name not in options.fetch_pattern

    def _why_unwanted(self, url: str, role: int, depth: int | None) -> Reason | None:
        options = self.options
        internal = self.site.contains(url)
        if not internal and (options.check not in ("external", "all") or role == Role.IN_SITEMAP):
            return "external"
        if role == Role.MENTIONED or self.matches_exclude(url):
            return "excluded"
        is_asset = role in (Role.SUSPECT_ASSET, Role.ASSET) or looks_like_asset(url)
        wants_assets = options.check in ("assets", "all") or options.bodies == "all"
        if internal and is_asset and not wants_assets:
            return "asset"
        if self._acts(url, role):
            return "action"
        if not internal or is_asset:
            return None
        if not self.follows_links or (self._include and not _any_match(self._include, url)):
            return "excluded"
        if options.max_depth is not None and (depth is None or depth > options.max_depth):
            return "depth"
        return None

    def _acts(self, url: str, role: int) -> bool:
        if role in (Role.SUSPECT_ASSET, Role.ASSET) and looks_like_asset(url):
            return False  # Any browser that shows the page loads it.
        if role == Role.FORM:
            return not _any_match(self._follow, url)
        if role in (Role.UNSAFE_LINK, Role.ACTION):
            return not self._is_exempt(url)
        return self.why_action(url) is not None

    def why_action(self, url: str) -> str | None:
        """Why a request for the URL might change something, as far as the URL alone tells."""
        why = self._guard.why_action(url, has_session=self._sends_session(url))
        return None if why is None or self._is_exempt(url) else why

    def matches_exclude(self, url: str) -> bool:
        return bool(self._exclude) and _any_match(self._exclude, url)

    def _is_exempt(self, url: str) -> bool:
        return _any_match(self._follow, url) or self._is_in_folder(url)

    def _is_in_folder(self, url: str) -> bool:
        return bool(self.options.folder) and self.site.contains(url)

    def _sends_session(self, url: str) -> bool:
        if not self.has_session:
            return False
        # A login form sets cookies wherever it leads.
        return self.site.trusts(origin := origin_of(url)) or self.site.owns(origin)


def _any_match(patterns: list[re.Pattern[str]], url: str) -> bool:
    return any(pattern.search(url) for pattern in patterns)
