"""A login that a subclass makes, in `start()` or later, and the guards that come with it."""

import pytest

from tests.support.login_app import App
from tests.support.server import ScriptedResponse, moved, page, tree
from tests.support.subclass import LISTS_PAGES, example, run

POSTS = """
    def log_in(self, response):
        fields = {"csrf": "t1", "user": "a", "pass": "%s"}
        yield scrapy.FormRequest(response.urljoin("/login"), self.logged_in, formdata=fields)
    def logged_in(self, response):
        yield {"url": "after the login"}
        yield scrapy.Request(self.start_url + "p/1", dont_filter=True)
"""
BEGINNINGS = {
    "a redirect to the form": """
    async def start(self):
        yield scrapy.Request(self.start_url, self.log_in)
""",
    "a link to the form": """
    async def start(self):
        yield scrapy.Request(self.start_url + "welcome", self.find_form)
    def find_form(self, response):
        yield response.follow("/members", self.log_in)
""",
    "after another request": """
    async def start(self):
        yield scrapy.Request(self.start_url + "p/2")
        yield scrapy.Request(self.start_url + "login", self.log_in)
""",
}


@pytest.fixture
def app(serve):
    app = App(serve)
    app.pages = tree(9) | {"/logout": moved("/")}
    app.pages["/p/1"].body += '<a href="/logout">Log out</a>'
    app.site.routes["/welcome"] = page("/login")
    return app


def test_the_recipe_in_the_docs(shell, app):
    shell.env |= {"MEMBER": "a", "PASSWORD": "b:c"}
    run(shell, app.site, example(3), db="in.db")
    rows = shell.rows("in.db")
    assert rows.paths() == set(tree(9))
    assert rows["/logout"]["reason"] == "action"
    assert (shell.folder / "in.db").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("beginning", BEGINNINGS)
def test_each_run_logs_in_and_no_item_or_password_is_stored_twice_or_at_all(shell, app, beginning):
    source = LISTS_PAGES + BEGINNINGS[beginning] + POSTS % "b:c"
    run(shell, app.site, source, db="in.db", max_pages=3)
    items, _ = run(shell, app.site, source, db="in.db", max_pages="none")
    expected = ["after the login", *(app.site / path for path in tree(9))]
    assert sorted(item["url"] for item in items) == sorted(expected)
    assert (len(app.posts), app.site.hits["/logout"]) == (2, 0)
    assert shell.query("SELECT * FROM aux_requests WHERE kind = 'request'", "in.db") == []


def test_a_wrong_password_ends_the_run_before_any_page(shell, app):
    shell.write("out.json", "")
    source = LISTS_PAGES + BEGINNINGS["a link to the form"] + POSTS % "wrong"
    _, done = run(shell, app.site, source, db="in.db", status=1)
    assert "asks for the password again" in done.err
    assert "/" not in app.site.hits
    assert not (shell.folder / "in.db").exists()


def test_an_awaited_login_has_the_guards_too(shell, app):
    start = """
    async def start(self):
        fields = {"csrf": "t1", "user": "a", "pass": "b:c"}
        await scrapy.FormRequest(self.start_url + "login", formdata=fields)
        yield {"url": "after the login"}
"""
    items, _ = run(shell, app.site, LISTS_PAGES + start)
    assert (len(items), app.site.hits["/logout"]) == (10, 0)


@pytest.mark.both_stores
def test_a_login_in_mid_crawl_withdraws_the_actions_that_are_queued(shell, serve):
    home = '<a href="/a">a</a><a href="/b">b</a><a href="/logout">Log out</a>'
    site = serve(
        {"/": home, "/login": ScriptedResponse(headers={"Set-Cookie": "s=1"}), "*": page()}
    )
    source = """
class LogsIn:
    async def process_request(self, request):
        if request.url.endswith("/a"):
            await scrapy.FormRequest(request.url[:-1] + "login", formdata={"password": "x"})

class Mine(SiteSpider):
    name = "mine"
    custom_settings = {"DOWNLOADER_MIDDLEWARES": {LogsIn: 543}}
"""
    run(shell, site, source, concurrency=1)
    assert site.requests_for("/b")[0].headers["cookie"] == "s=1"
    assert (shell.rows()["/logout"]["reason"], site.hits["/logout"]) == ("action", 0)


def test_a_first_request_that_is_no_login_is_fetched_and_called_once_over_two_runs(shell, serve):
    site = serve(tree(6))
    source = """
class Mine(SiteSpider):
    name = "mine"
    feed_rows = False
    calls = 0
    async def start(self):
        yield scrapy.Request(self.start_url, self.home)
    def home(self, response):
        self.calls += 1
        yield {"calls": self.calls}
        yield response.follow("/p/1", self.inner)
    def inner(self, response):
        yield {"depth": response.meta["depth"]}
"""
    run(shell, site, source, db="a.db", max_pages=1)
    items, _ = run(shell, site, source, db="a.db", max_pages="none")
    assert (items, site.hits["/"]) == ([{"calls": 1}, {"depth": 1}], 1)
    assert shell.query("SELECT has_session FROM crawl", "a.db") == [(0,)]


def test_a_first_post_that_is_no_login_is_sent_once_and_gives_no_session(shell, serve):
    site = serve({"/": page("/logout"), "/search": lambda asked: asked.method, "*": page()})
    source = """
class Mine(SiteSpider):
    name = "mine"
    feed_rows = False
    async def start(self):
        for method in ("POST", "GET"):
            yield scrapy.Request(self.start_url + "search", self.found, method)
    def found(self, response):
        yield {"by": response.text}
"""
    run(shell, site, source, db="a.db", max_pages=1)
    items, _ = run(shell, site, source, db="a.db", max_pages="none")
    assert sorted(item["by"] for item in items) == ["GET", "POST"]
    assert (site.hits["/search"], site.hits["/logout"]) == (2, 1)


def test_a_login_by_get_has_the_guards_and_its_cookie_is_not_copied_to_another_site(shell, serve):
    other = serve({"*": page()}, "127.0.0.2")
    home = '<a href="/logout">Log out</a>'
    site = serve({"/enter": moved("/", Set_Cookie="s=1"), "/": home})
    start = f"""
    async def start(self):
        yield scrapy.Request(self.start_url + "enter", self.entered)
    async def entered(self, response):
        await scrapy.Request("{other.url}", headers=response.request.headers)
"""
    run(shell, site, LISTS_PAGES + start)
    assert shell.rows()["/logout"]["reason"] == "action"
    assert "cookie" not in other.requests_for("/")[0].headers


def test_a_first_post_that_fails_is_not_sent_again_if_it_must_not_be(shell, serve):
    site = serve({"/": page(), "/order": ScriptedResponse(wire=b"HTTP/1.1 200 OK\r\nCut: here")})
    source = """
class Mine(SiteSpider):
    name = "mine"
    feed_rows = False
    async def start(self):
        url, meta = self.start_url + "order", {"dont_retry": True}
        yield scrapy.Request(url, method="POST", meta=meta, errback=self.failed)
    def failed(self, failure):
        yield {"reason": failure.value.reason}
"""
    items, _ = run(shell, site, source)
    assert (items, site.hits["/order"]) == ([{"reason": "protocol"}], 1)
