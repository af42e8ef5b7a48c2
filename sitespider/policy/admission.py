"""Decides whether a URL is fetched and, if not, why. `Policy.why_skipped` is the entry point."""

import fnmatch
import re
from typing import Final

from sitespider import limits
from sitespider.items import PAGE_KINDS, Link, Reason
from sitespider.options import Options
from sitespider.policy import actions
from sitespider.policy.endpoints import is_endpoint
from sitespider.policy.patterns import Pattern
from sitespider.policy.regexes import UserRegexes
from sitespider.policy.robots import RobotsRules
from sitespider.policy.scope import Site
from sitespider.policy.urls import looks_like_asset, origin_of, without_tracking


class Role:
    """How a URL was found. Each link offers its target a role, and the row keeps the highest.

    These are plain integers because they are stored, and compared once for every link.
    """

    NONE: Final = -2  # Offers only a depth.
    ENDPOINT: Final = -1  # See `endpoints`.
    FORM: Final = 0  # A form's action.
    UNSAFE_LINK: Final = 1  # An action link, to a URL that may also be a page.
    MENTIONED: Final = 2  # A link that no rule follows.
    SUSPECT_ASSET: Final = 3  # An asset that only stale assets link to; see `patterns`.
    ASSET: Final = 4
    SUSPECT: Final = 5  # A page that may be machinery or a trap; see `patterns`.
    IN_SITEMAP: Final = 6
    PAGE: Final = 7
    ACTION: Final = 8  # One link marks the URL as an action, whatever other links say.
    SEED: Final = 9  # Requested explicitly, so scope and patterns do not apply.
    START: Final = 10  # The start URL, and each redirect from it.


def is_too_long(url: str) -> bool:
    return len(url) > limits.URL_LENGTH or len(origin_of(url)) > limits.HOST_LENGTH


class Policy:
    """Applies the crawl's options to URLs. `follows_links` is false for a list of URLs."""

    def __init__(
        self, options: Options, site: Site, *, has_session: bool = False, follows_links: bool = True
    ) -> None:
        self.options = options
        self.site = site
        self.has_session = has_session
        self.follows_links = follows_links
        self.robots: dict[str, RobotsRules] = {}
        self.cut_patterns: set[Pattern] = set()
        # Whether a page's noindex or nofollow sets it apart from the rest of the site.
        self.heeds_noindex = self.heeds_nofollow = True
        self._action_detector = actions.UrlActionDetector(site.start, site.home)
        self._include = UserRegexes(options.include, "include")
        self._exclude = UserRegexes(options.exclude, "exclude")
        self._follow = UserRegexes(options.follow, "follow")
        ignored = "|".join(map(fnmatch.translate, options.ignore_param))
        self._is_ignored = re.compile(ignored, re.IGNORECASE).match if ignored else None

    def row_url(self, url: str) -> str:
        """Return the URL under which a link's target is stored, without ignored parameters."""
        bare = without_tracking(url, self._is_ignored)
        return url if bare is url or not self.site.contains(url) else bare

    def redirect_row_url(self, url: str, role: int | None) -> str:
        """Like `row_url`, for the target of a redirect from a row with this role.

        A redirect from the start URL defines the site, so it counts as internal wherever it leads.
        """
        return without_tracking(url) if role == Role.START else self.row_url(url)

    def role_of(self, link: Link, cue: actions.Cue | None = None) -> tuple[int, str | None]:
        """Return the role that a link offers its target, and a note if the link is an action."""
        if link.kind == "form":
            return Role.FORM, None
        if is_endpoint(link):
            return Role.ENDPOINT, None
        if link.kind not in PAGE_KINDS:
            is_canonical = link.rel == "canonical" and self.follows_links
            return Role.PAGE if is_canonical else Role.ASSET, None
        if not link.valid or len(link.url) > limits.URL_LENGTH:  # Neither is ever requested.
            return Role.PAGE, None
        has_session = self.has_session and self._sends_session(link.url)
        evidence = actions.link_evidence(link, cue, has_session=has_session)
        if link.rel and not evidence and link.is_nofollow and self.site.contains(link.url):
            evidence = self._action_detector.nofollow_evidence(link)
        if evidence:
            return Role.ACTION if evidence.applies_to_url else Role.UNSAFE_LINK, evidence.note
        return Role.PAGE, None

    def why_skipped(
        self, url: str, role: int, depth: int | None, pattern: Pattern | None = None
    ) -> Reason | None:
        """Return the reason not to fetch a URL, or None if it is to be fetched."""
        if is_too_long(url):
            return "excluded"
        if role < Role.SEED and (reason := self._why_unwanted(url, role, depth)):
            return reason
        # A list may be an old crawl's export, which includes action links.
        if role == Role.SEED and not self.follows_links and self.why_action(url):
            return "action"
        rules = self.robots.get(origin_of(url)) if self.options.robots else None
        if rules and not rules.allows(url) and not self._is_in_folder(url):
            return "robots"
        return "trap" if pattern in self.cut_patterns and self.may_cut(pattern) else None

    def may_cut(self, pattern: Pattern | None) -> bool:
        """Whether the options allow a pattern to be cut off as a trap."""
        options = self.options
        return pattern is not None and options.traps and pattern.name not in options.fetch_pattern

    def _why_unwanted(self, url: str, role: int, depth: int | None) -> Reason | None:
        """Apply scope, exclusions, the asset and action rules, and the depth limit."""
        options = self.options
        internal = self.site.contains(url)
        wants_external = options.check in ("external", "all") and not options.offline
        if not internal and (not wants_external or role == Role.IN_SITEMAP):
            return "external"
        if role == Role.ENDPOINT and not self._follow.search(url):
            return "endpoint"
        if role == Role.MENTIONED or self.matches_exclude(url):
            return "excluded"
        is_asset = role in (Role.SUSPECT_ASSET, Role.ASSET) or looks_like_asset(url)
        wants_assets = options.check in ("assets", "all") or options.bodies == "all"
        if internal and is_asset and not wants_assets:
            return "asset"
        if self._is_action(url, role):
            return "action"
        if not internal or is_asset:
            return None
        if not self.follows_links or (self._include and not self._include.search(url)):
            return "excluded"
        if options.max_depth is not None and (depth is None or depth > options.max_depth):
            return "depth"
        return None

    def _is_action(self, url: str, role: int) -> bool:
        if role in (Role.SUSPECT_ASSET, Role.ASSET) and looks_like_asset(url):
            return False  # Any browser that shows the page loads it.
        if role == Role.FORM:
            return not self._follow.search(url)
        if role in (Role.UNSAFE_LINK, Role.ACTION):
            return not self._is_exempt(url)
        return self.why_action(url) is not None

    def why_action(self, url: str) -> str | None:
        """Return why a request for the URL might change something, judging by the URL alone."""
        why = self._action_detector.why_action(url, has_session=self._sends_session(url))
        return None if why is None or self._is_exempt(url) else why

    def matches_exclude(self, url: str) -> bool:
        return self._exclude.search(url)

    def is_off_limits(self, url: str) -> bool:
        """Whether the option `offline` forbids a request that is not for a row."""
        # In a folder crawl, URLs on the same host but outside the base URL need the network.
        is_owned = not self.options.folder and self.site.owns(origin_of(url))
        return self.options.offline and not (is_owned or self.site.contains(url))

    def _is_exempt(self, url: str) -> bool:
        return self._follow.search(url) or self._is_in_folder(url)

    def _is_in_folder(self, url: str) -> bool:
        return bool(self.options.folder) and self.site.contains(url)

    def _sends_session(self, url: str) -> bool:
        if not self.has_session:
            return False
        # A login form sets cookies wherever it leads.
        return self.site.trusts(origin := origin_of(url)) or self.site.owns(origin)
