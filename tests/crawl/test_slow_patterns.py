"""A pattern that backtracks stops the run, wherever it is applied, and nothing is lost."""

import pytest

from sitespider import limits
from sitespider.errors import SlowPatternError
from sitespider.job.open import open_job
from sitespider.store.catalog import Catalog
from tests.support.server import page
from tests.support.shell import spider_arguments

SLOW, BETTER = r"/(\w+-?)+\.pdf$", r"\.pdf$"
LONG = f"/{'a' * 80}/"
ROUTES = {"/": page("/list"), "/list": page(LONG, "/other"), LONG: page(), "/other": page()}
SPIDER = """
from scrapy.spiders import Rule
from sitespider import limits
from sitespider.linkextractors import SiteLinkExtractor
from sitespider.spiders.site import SiteSpider

limits.PATTERN_TIME = 0.02
PATTERN = {pattern!r}

class Rewrite:
    def process_request(self, request):
        if request.url.endswith("/other"):
            return request.replace(url=request.url + "/" + "b" * 80)

class Mine(SiteSpider):
    name = "mine"
    {body}
"""


def test_the_writer_names_the_pattern_and_resume_goes_on_with_a_better_one(shell, serve):
    site = serve(ROUTES)
    error = shell.sitespider("crawl", site.url, "--exclude", SLOW, status=3).err.splitlines()[-1]
    assert error.startswith(f"The pattern '{SLOW}' in exclude takes too long on '{site.origin}")
    assert error.endswith("then resume.")
    assert shell.rows().paths("pending") == {"/list"}
    shell.sitespider("resume", "--exclude", BETTER)
    assert shell.rows().paths() == set(ROUTES)


@pytest.mark.parametrize(
    ("body", "source", "left"),
    [
        ("rules = [Rule(SiteLinkExtractor(deny=PATTERN))]", "a rule's deny", "/list"),
        ("rules = [Rule(SiteLinkExtractor(deny=PATTERN), 'log', follow=True)]", "deny", "/list"),
        ("custom_settings = {'DOWNLOADER_MIDDLEWARES': {Rewrite: 1}}", "exclude", "/other"),
    ],
)
def test_in_scrapys_process_the_page_stays_pending(shell, serve, body, source, left):
    site = serve(ROUTES | {"*": page()})
    body += "\n    def log(self, *args): pass"

    def run(pattern, status):
        shell.write("mine.py", SPIDER.format(pattern=pattern, body=body))
        given = spider_arguments(start_url=site.url, db="c.db", exclude=f"/other{pattern}")
        return shell.scrapy("runspider", "mine.py", *given, status=status)

    assert f"{source} takes too long" in run(SLOW, 1).err
    assert left in shell.rows("c.db").paths("pending")
    run(r"/\w+\.pdf$", 0)
    assert shell.rows("c.db").paths() == set(ROUTES)


def test_a_pattern_that_is_slow_on_stored_rows_is_not_stored(shell, serve, monkeypatch):
    monkeypatch.setattr(limits, "PATTERN_TIME", 0.02)
    shell.sitespider("crawl", serve(ROUTES).url, "--max-depth", 1, "--db", "c.db")
    given = {"db": str(shell.folder / "c.db"), "include": [SLOW]}
    with pytest.raises(SlowPatternError, match="in include takes too long"):
        open_job(given, {}, None, Catalog(shell.store), lambda options: None)
    shell.sitespider("resume", "--max-depth", "none", "--db", "c.db")
    assert shell.rows("c.db").paths() == set(ROUTES)


def test_check_names_a_slow_pattern_to_ignore(shell):
    shell.write("site/index.html", page(LONG))
    error = shell.sitespider("check", "site", "--ignore", SLOW, status=3).err
    assert f"'{SLOW}' in --ignore or --ignore-file takes too long" in error
