"""Building a stored crawl's policy from its options."""

from collections.abc import Sequence

from sitespider.policy.admission import Policy
from sitespider.policy.scope import Site
from sitespider.policy.urls import origin_of
from sitespider.store.crawl import Crawl, CrawlInfo
from sitespider.store.patterns import PatternStore


def load_policy(crawl: Crawl, info: CrawlInfo, listed: Sequence[str] = ()) -> Policy:
    """Build the policy. `listed` is the crawl's list of URLs, if that is not stored yet."""
    options = info.options
    is_list = info.source == "list"
    origins = set(map(origin_of, listed or crawl.listed_urls())) if is_list else ()
    site = Site(info.start_url, info.site_url, options.scope, options.allowed_domains, origins)
    policy = Policy(options, site, has_session=bool(info.has_session), follows_links=not is_list)
    policy.cut_patterns = PatternStore(crawl.db).cut()
    policy.heeds_noindex = not info.start_noindex
    # Members' areas say it on every page.
    policy.heeds_nofollow = not (info.start_nofollow or info.has_session)
    return policy
