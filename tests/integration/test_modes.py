"""However the spider is set up to follow every link, it crawls in the same way."""

import pytest

from tests.support.server import ScriptedResponse, mesh, moved, page, text
from tests.support.shell import spider_arguments

IMPORTS = """
from scrapy.spiders import Rule
from sitespider.linkextractors import SiteLinkExtractor
from sitespider.spiders.site import SiteSpider

class Mine(SiteSpider):
    name = "mine"
"""
SUBCLASSES = {
    "empty": "",
    "parse_page": "    def parse_page(self, response): yield {'url': response.url}",
    "named rule": "    rules = [Rule(SiteLinkExtractor(), follow=True, name='all')]",
    "rule with a callback": (
        "    rules = [Rule(SiteLinkExtractor(), 'note', follow=True)]\n"
        "    def note(self, response): yield {'url': response.url}"
    ),
}
OPTIONS = {"check": "assets"}


def routes():
    """A site with redirects, broken links, assets, actions, a sitemap and an endless calendar."""

    def calendar(asked):
        if not asked.path.startswith("/cal?month="):
            return None
        month = int(asked.path.partition("=")[2].partition("&")[0])
        return '<meta name="robots" content="noindex">' + page(f"/cal?month={month + 1}")

    pages = mesh(25)
    pages["/"].body += (
        '<img src="/i.png"><link rel="next" href="/p/20"><a href="/cal?month=1" rel=nofollow>c</a>'
        '<a href="/p/1/delete" data-method="post">x</a><a href="/private">p</a>'
        '<a href="/doc.pdf">d</a><a href="/p/2?utm_source=x">t</a><a href="/away">a</a>'
    )
    return pages | {
        "*": calendar,
        "/robots.txt": text("User-agent: *\nDisallow: /private"),
        "/i.png": ScriptedResponse(b"\x89PNG", type="image/png"),
        "/doc.pdf": ScriptedResponse(b"%PDF-1.4", type="application/pdf"),
        "/away": moved("http://127.0.0.2:9/"),
    }


def requests_to(site, shell):
    """Give each distinct request. Any shortest path may give the Referer, so it is checked."""
    rows, requests = shell.rows(), set()
    for asked in (each for each in site.log if "sitespider=probe" not in each.path):
        headers = dict(asked.headers)
        if referer := headers.get("referer"):
            assert rows[referer]["result"] in ("ok", "redirect")
            headers["referer"] = "a page of the site"
        requests.add((asked.method, asked.path, frozenset(headers.items())))
    site.log.clear()
    return requests


@pytest.fixture(scope="module")
def plain(module_shell, module_serve):
    site = module_serve(routes())
    module_shell.spider(start_url=site.url, **OPTIONS)
    requests = requests_to(site, module_shell)
    assert all("referer" in dict(headers) for _, path, headers in requests if "/p/" in path)
    assert module_shell.rows().paths("skipped") > {"/p/1/delete", "/private"}
    return site, module_shell.graph(), requests


@pytest.mark.parametrize("subclass", SUBCLASSES)
def test_rows_links_and_request_headers_are_the_plain_spiders(plain, shell, subclass):
    site, graph, requests = plain
    spider = shell.write("mine.py", IMPORTS + SUBCLASSES[subclass])
    shell.scrapy("runspider", spider, *spider_arguments(start_url=site.url, **OPTIONS))
    assert requests_to(site, shell) ^ requests == set()
    assert shell.graph() == graph
