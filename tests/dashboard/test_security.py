"""Access control. Every request goes to the test's own dashboard, whatever its headers say."""

import pytest

from tests.dashboard.client import Dashboard
from tests.support.server import tree

TOKEN = "correct-horse-battery"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


@pytest.fixture(scope="module")
def local(module_shell):
    dashboard = Dashboard(module_shell)
    yield dashboard
    dashboard.stop()


def test_it_listens_on_loopback(local):
    assert local.address == f"{local.origin}/"


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:9000", 200),
        ("[::1]:9000", 200),
        ("other.example", 403),
        ("localhost.other.example", 403),
        ("127.0.0.1.other.example:80", 403),
        ("other.example@localhost", 403),
        ("192.0.2.1", 403),
        ("", 403),
    ],
)
def test_it_answers_only_to_loopback_names(local, host, status):
    for path in ("/", "/api/crawls", "/static/base.css"):
        # Newer versions of the server refuse a malformed header themselves.
        allowed = {status, 400} if "@" in host else {status}
        assert local.get(path, {"Host": host}).status in allowed


@pytest.mark.parametrize(
    "headers",
    [
        FORM,
        {"Content-Type": "text/plain"},
        FORM | {"Origin": "null"},
        FORM | {"Origin": "http://other.example"},
        FORM | {"Origin": "http://127.0.0.1:1"},
        {"Content-Type": "application/json", "Origin": "http://other.example"},
        {"Content-Type": "application/json", "Sec-Fetch-Site": "same-site"},
    ],
)
def test_a_post_that_another_site_could_send_is_refused(local, serve, headers):
    body = f"start_url={serve(tree(1)).url}"
    for path in ("/", "/api/crawls", "/crawls/any/", "/crawls/any/pause"):
        assert local.request("POST", path, body, headers).status == 403
    assert not local.crawl_processes()


def test_another_site_may_link_here_but_not_load_anything(local):
    foreign = {"Sec-Fetch-Site": "cross-site"}
    assert local.get("/", foreign | {"Sec-Fetch-Dest": "document"}).status == 200
    assert local.get("/", foreign | {"Sec-Fetch-Dest": "iframe"}).status == 403
    assert local.get("/api/crawls", {"Origin": "http://other.example"}).status == 403


def test_a_get_changes_nothing(local, serve):
    assert local.get("/", start_url=serve(tree(1)).url).status == 200
    assert local.get("/api/crawls/any/pause").status == 405
    assert not local.crawl_processes()


@pytest.mark.parametrize("path", ["/", "/nothing", "/api/crawls", "/static/logo.svg"])
def test_every_reply_has_the_policy(local, path):
    headers = local.get(path).headers
    assert headers["Content-Security-Policy"].startswith("default-src 'none'; script-src 'self';")
    assert "unsafe" not in headers["Content-Security-Policy"]
    assert headers["X-Content-Type-Options"] == "nosniff"


def test_any_other_address_needs_the_token_that_it_prints(open_dashboard):
    shared = open_dashboard("--host", "0.0.0.0")
    token = shared.address.partition("?token=")[2]
    assert len(token) >= 32
    for wrong in ({}, {"Authorization": "Bearer wröng"}, {"Cookie": f"sitespider-{shared.port}="}):
        assert shared.get("/api/crawls", wrong).status == 401
    assert shared.submit("/", start_url="").status == 401
    assert shared.get("/", token="wrong").select("input[name=token]")
    assert shared.get("/api/crawls", {"Authorization": f"Bearer {token}"}).status == 200
    entered = shared.get("/", token=token, page=1)
    assert entered.headers["Location"] == "/?page=1"
    assert "HttpOnly" in entered.headers["Set-Cookie"]
    cookie = {"Cookie": entered.headers["Set-Cookie"].partition(";")[0]}
    assert shared.get("/", cookie).status == 200
    assert shared.get("/", cookie | {"Host": "other.example"}).status == 403


def test_a_name_behind_a_proxy_takes_a_chosen_token(open_dashboard, shell):
    shell.env["SITESPIDER_TOKEN"] = TOKEN
    proxied = open_dashboard("--allow-host", "Crawler.example")
    assert TOKEN not in proxied.address
    headers = {"Host": "crawler.example", "Origin": "https://crawler.example"}
    assert proxied.get("/", headers).status == 401
    assert proxied.get("/", headers | {"Authorization": f"Bearer {TOKEN}"}).status == 200


def test_it_says_why_it_cannot_start(local, shell):
    assert "--port" in shell.sitespider("serve", "--port", local.port, status=3).err
    shell.env["SITESPIDER_TOKEN"] = "1234"
    assert "too easy to guess" in shell.sitespider("serve", "--port", 0, status=2).err
