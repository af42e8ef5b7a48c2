"""The project's Scrapy settings. Options are not here: see `sitespider.options`."""

import sys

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

DOWNLOADER_MIDDLEWARES = {
    "sitespider.middlewares.dedupe.DedupeAndAssetFilterMiddleware": 50,
    "sitespider.middlewares.folder.FolderMiddleware": 90,
    "sitespider.middlewares.login.LoginMiddleware": 95,
    "sitespider.middlewares.robots.RobotsTxtMiddleware": 100,
    "sitespider.middlewares.redirect.RedirectMiddleware": 540,
    "sitespider.middlewares.retry.RetryMiddleware": 550,
    # Responses reach it first, while their tasks still hold a connection.
    "sitespider.middlewares.lockout.LockoutMiddleware": 560,
}
# Last, so that it stores what the user's pipelines have made of an item.
ITEM_PIPELINES = {"sitespider.pipelines.DatabasePipeline": 1000}
EXTENSIONS = {"sitespider.extensions.progress.ProgressLog": 0}

LOG_LEVEL = "INFO"

FEED_EXPORT_ENCODING = "utf-8"
FEED_MODE = "overwrite"

if sys.platform != "win32":
    ASYNCIO_EVENT_LOOP = "uvloop.Loop"

# Seconds for which a site that is down is waited for, before the crawl stops.
SITESPIDER_OUTAGE_WAIT = 120
