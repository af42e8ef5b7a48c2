"""The keys that our components share in `Request.meta`, and their flags for responses."""

PREFIX = "sitespider_"

# The frontier's task that this request serves.
TASK = f"{PREFIX}task"
# Set in the plain mode, to have the request skip the downloader's slots.
DIRECT = f"{PREFIX}direct"
# A function of (status, media type) that gives how many bytes of the body the crawl keeps.
BODY_LIMIT = f"{PREFIX}body_limit"
# How many redirects were followed without a row of their own.
ROWLESS_REDIRECTS = f"{PREFIX}rowless_redirects"
# Set once a body that was cut short has been asked for again.
REFETCHED = f"{PREFIX}refetched"
# The URL, with any fragment, to which a browser went instead, and a note on why.
BROWSER_REDIRECT = f"{PREFIX}browser_redirect"
# What makes a folder's URL redirect, in words for the row's note.
REDIRECT_NOTE = f"{PREFIX}redirect_note"
# Set if the page's links are not to be read.
ANCHORS_ONLY = f"{PREFIX}anchors_only"
# The entry of the option `cache` that the response was made from.
CACHED = f"{PREFIX}cached"
# Why the browser could not finish the page.
UNFINISHED = f"{PREFIX}unfinished"
# What turned the request away, such as a login page, in words for the row's note.
BARRIER = f"{PREFIX}barrier"
# Set on the requests that log in or check for a lockout.
NAVIGATION = f"{PREFIX}navigation"
# How many times the crawl had logged in when the request was sent.
SESSION = f"{PREFIX}session"
# The headers that secrets have replaced while the request is being sent.
REPLACED_HEADERS = f"{PREFIX}replaced_headers"
# The part of the `Cookie` header that came from the jar.
JAR_COOKIES = f"{PREFIX}jar_cookies"
# Set if the request's cookies are those that a page's script has set.
SCRIPT_COOKIES = f"{PREFIX}script_cookies"
# The state of a transfer by another download handler.
TRANSFER = f"{PREFIX}transfer"
# Set if the response, or a redirect before it, suggests that the request has logged in.
LOGS_IN = f"{PREFIX}logs_in"

# Scrapy's own flag for a connection that ended early.
CUT_SHORT = "dataloss"
TOO_LARGE = "too_large"
TOO_SLOW = "too_slow"
# Scrapy's own flag for a body that was not read to its end, by choice.
STOPPED = "download_stopped"
INCOMPLETE = frozenset({CUT_SHORT, TOO_LARGE, TOO_SLOW, STOPPED})
