"""The project's Scrapy settings. The spider installs its components itself, in any project."""

from sitespider import __version__

BOT_NAME = "sitespider"
SPIDER_MODULES = ["sitespider.spiders"]
NEWSPIDER_MODULE = "sitespider.spiders"

USER_AGENT = f"Mozilla/5.0 (compatible; sitespider/{__version__})"
ROBOTSTXT_OBEY = True
DOWNLOAD_VERIFY_CERTIFICATES = True

# Each of these opens a port that runs Python.
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False

LOG_LEVEL = "INFO"

FEED_EXPORT_ENCODING = "utf-8"
FEED_MODE = "overwrite"

ASYNCIO_EVENT_LOOP = "uvloop.Loop"

# Seconds for which a site that is down is waited for, before the crawl stops.
SITESPIDER_OUTAGE_WAIT = 120
