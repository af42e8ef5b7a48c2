"""Fixed limits on what a site can make the crawler read. docs/crawling.md describes each."""

MiB = 2**20

URL_LENGTH = 16_384
HOST_LENGTH = 300
LINKS_PER_PAGE = 200_000
# What resolving may add to a page's hrefs: a MiB and this many times its size, up to a cap.
LINK_EXPANSION = 16
LINK_EXPANSION_SIZE = 32 * MiB
LINK_TEXT = 300
TITLE = 2_000
REDIRECTS = 20
ROBOTS_SIZE = MiB
SITEMAP_SIZE = 50 * MiB
SITEMAP_NESTING = 5
EXTERNAL_PAGE_SIZE = 4 * MiB
URL_LIST_SIZE = 500 * MiB

# The longest that an external host, and the site, may make the crawl wait, in seconds.
EXTERNAL_WAIT = 60
SITE_WAIT = 3600

# Seconds of CPU time for a user's patterns on one URL. They are stopped within twice that.
PATTERN_TIME = 2.0
