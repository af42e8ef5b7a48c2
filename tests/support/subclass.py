"""Running a subclass of the spider, given as source, with `scrapy runspider`."""

import json
import re

from tests.support.shell import ROOT, spider_arguments

IMPORTS = """
import asyncio, datetime, scrapy
from scrapy.downloadermiddlewares.retry import get_retry_request
from scrapy.exceptions import DropItem, IgnoreRequest
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import Rule
from sitespider.linkextractors import SiteLinkExtractor
from sitespider.spiders.site import SiteSpider
"""
# The head of a subclass whose items are its pages' URLs.
LISTS_PAGES = """
class Mine(SiteSpider):
    name = "mine"
    feed_rows = False
    def parse_page(self, response):
        yield {"url": response.url}
"""


def run(shell, site, source, *arguments, status=0, **options):
    """Return the feed's items, and the finished command."""
    shell.write("mine.py", source if "import" in source else IMPORTS + source)
    given = spider_arguments(start_url=site.url, **options)
    done = shell.scrapy("runspider", "mine.py", *given, "-O", "out.json", *arguments, status=status)
    return json.loads((shell.folder / "out.json").read_text() or "[]"), done


def example(number):
    """Give a spider of docs/extending.md."""
    page = (ROOT / "docs/extending.md").read_text()
    return re.findall(r"```python\n(.*?)```", page, re.S)[number]
