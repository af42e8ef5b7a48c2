"""Login pages, challenges and login forms, as pages really write them."""

from urllib.parse import parse_qsl

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitespider.parse.barriers import (
    CHALLENGE,
    LOGIN_PAGE,
    detect_barrier,
    is_login_url,
    text_digest,
)
from sitespider.parse.cookies import why_too_large
from sitespider.parse.document import Document
from sitespider.parse.login_form import find_login_form
from sitespider.policy import logout
from tests.support.server import page, words

URL = "https://a.example/members/5"
FORM = "<form method=post><input name=u><input type=password name=p></form>"
MENU = [f"/p/{n}" for n in range(30)]


@pytest.mark.parametrize(
    ("markup", "barrier"),
    [
        (page(title="Welcome to Webmail") + FORM, LOGIN_PAGE),
        (page(*MENU, title="Anmelden | Verein", text=words(1, 60)) + FORM, LOGIN_PAGE),
        (page("/oauth/google", title="Sign in to Acme"), LOGIN_PAGE),
        ("<script>window.location = '/login'</script>", LOGIN_PAGE),
        ('<meta http-equiv=refresh content="0; url=/login">', LOGIN_PAGE),
        (page(*MENU, title="Acme - Log in or sign up", text=words(1, 300)) + FORM, None),
        (page(*MENU, title="Login required - Wiki"), LOGIN_PAGE),
        (page(title="Just a moment..."), CHALLENGE),
        (page(text="Please confirm that you are not a robot."), CHALLENGE),
        (page() + "<form><div class=g-recaptcha></div></form>", CHALLENGE),
        (page(*MENU[:3], title="Forum", text="Hello") + FORM, None),
        (page(title="Contact") + "<form><textarea></textarea><div class=g-recaptcha>", None),
        (page(*MENU, title="How to log in", text=words(1)), None),
        (page(title="Access denied", text=words(1, 100)), None),
        (page(title="Profile") + "<form><input type=password><input type=password></form>", None),
        (page() + "<div id=app></div><script src=/recaptcha/api.js></script>", None),
    ],
)
def test_barriers(markup, barrier):
    assert detect_barrier(URL, markup.encode(), "text/html") == barrier


PIECES = [
    b"<title>Log in", b"</title>", b"<form action=http://[>", b"<input type=password name=p>",
    b"<a href=//>", b"<a href=http://[>", b"location=", b"//", b"\xff\0", b"<select name=s>",
    b"<script>", b"<h1", b"captcha", b"<base href=x:>", b"<meta charset=utf-16>",
]  # fmt: skip


@given(st.lists(st.sampled_from(PIECES), max_size=8).map(b"".join))
def test_any_markup_gets_a_verdict_and_any_form_gets_the_password(body):
    assert detect_barrier(URL, body, "text/html") in (None, LOGIN_PAGE, CHALLENGE)
    if form := find_login_form(Document(URL, body, "text/html")):
        assert b"p=secret" in form.body("ann", "secret")


def test_login_urls():
    logins = "/login /wp-login.php /users/sign_in?x=/a /i.php?title=Special:UserLogin /session/new"
    others = "/blog/how-to-log-in /a?next=/login /plugin /author/ann /session/12"
    paths = f"{logins} {others}".split()
    assert [path for path in paths if is_login_url(f"https://a.example{path}")] == logins.split()


def test_one_barrier_has_one_digest_whatever_its_reference_number():
    def digest(path, text):
        return text_digest(f"https://a.example{path}", page(text=text).encode())

    assert digest("/oak", "Halt at /oak, ref 1f3a9") == digest("/ash", "Halt at /ash, ref 77b0c")
    assert digest("/oak", words(1)) != digest("/ash", words(2))


def test_a_logout_control_shows_that_a_page_has_a_session():
    for markup in (
        '<a href="/u?do=logout">',
        "<button> Abmelden </button>",
        "<form action=/sign_out>",
    ):
        assert logout.in_markup(markup.encode())
    assert not logout.in_markup(b"<p>We log out idle users.</p>")


def test_a_form_is_filled_in_as_a_browser_would():
    markup = """<base href=/app/><form action=/search><input name=q></form>
        <form action=/register><input name=mail><input type=password></form>
        <form method=post><input name=a><input type=password><input type=password></form>
        <table><form method=POST action=in><tr><td><input type=hidden name=csrf value=t&amp;1>
        <input type=email name=who><input name=realm value=x><input type=password name=pw>
        <input type=checkbox name=off><input type=checkbox name=on checked>
        <input name=no disabled><select name=lang><option>de<option selected value=en>English
        </select><button name=go value=1></button><input type=submit name=other></table>"""
    form = find_login_form(Document(URL, markup.encode(), "text/html; charset=utf-8"))
    assert (form.action, form.is_posted) == ("https://a.example/app/in", True)
    assert dict(parse_qsl(form.body("ann", "pä&ss").decode(), keep_blank_values=True)) == {
        "csrf": "t&1", "realm": "x", "who": "ann", "pw": "pä&ss", "on": "on", "lang": "en",
        "go": "1",
    }  # fmt: skip


def test_cookies_that_libcurl_would_leave_out():
    assert why_too_large([("a", "x" * 4000), ("b", "x" * 4000)]) is None
    assert why_too_large([(name, "x" * 3000) for name in "abc"])
    assert why_too_large([("a", "x" * 4096)])
    assert why_too_large([(str(n), "") for n in range(151)])
