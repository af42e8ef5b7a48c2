"""Scrapy's commands for one URL, with a subclass in a project of its own."""

import pytest

from tests.support.server import page
from tests.support.subclass import IMPORTS

SPIDER = '''
class Mine(SiteSpider):
    name = "mine"
    start_url = "{url}"
    auth = "me:pw"
    user_agent = "Mine/1"
    rules = (*SiteSpider.rules, Rule(SiteLinkExtractor(allow="/stool"), "parse_stool"))
    def parse_page(self, response):
        """
        @url {url}stool
        @scrapes page
        """
        yield {{"page": response.css("title::text").get()}}
    def parse_stool(self, response):
        yield {{"rule": response.css("title::text").get()}}
'''


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        (("shell", "URL", "-c", "(spider.name, response.status)"), "('mine', 200)"),
        (("fetch", "URL"), "<title>Stool"),
        (("parse", "URL", "--nocolour"), "{'page': 'Stool'}"),
        (("parse", "URL", "--nocolour", "--rules"), "{'rule': 'Stool'}"),
        (("check",), "Ran 1 contract"),
    ],
)
def test_one_url_is_fetched_as_the_spider_would_and_no_crawl_is_made(shell, serve, words, shown):
    site = serve({"/stool": page("/more", title="Stool"), "*": page()})
    shell.write("mine.py", IMPORTS + SPIDER.format(url=site.url))
    shell.write("shop.py", "SPIDER_MODULES = ['mine']")
    shell.env["SCRAPY_SETTINGS_MODULE"] = "shop"
    done = shell.scrapy(*(site / "stool" if word == "URL" else word for word in words))
    assert shown in done.out + done.err
    assert [asked.path for asked in site.log] == ["/robots.txt", "/stool"]
    sent = site.log[-1].headers
    assert (sent["user-agent"], sent["authorization"]) == ("Mine/1", "Basic bWU6cHc=")
    assert not list(shell.folder.rglob("*.db"))
