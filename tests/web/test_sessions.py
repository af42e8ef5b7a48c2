"""Logging in by a form, and noticing when the site shuts the crawl out."""

import pytest

from tests.support.login_app import CREDENTIALS, FORM, SIZE, App
from tests.support.server import ScriptedResponse, moved, page, tree, words

COOKIE = "--header", "Cookie: s=1"


def test_the_form_is_posted_again_whenever_the_session_lapses(shell, serve):
    app = App(serve, life=60)
    shell.spider(start_url=app.site.url, login="/login", auth=CREDENTIALS)
    rows = shell.rows()
    assert len(rows.paths()) == len(rows) == SIZE
    assert 3 <= len(app.posts) <= 4
    assert not any("authorization" in asked.headers for asked in app.site.log)


def test_a_wrong_password_is_posted_once_and_the_crawl_can_go_on_with_the_right_one(shell, serve):
    app = App(serve)
    crawl = "crawl", app.site.url, "--login", app.site / "login", "--max-pages", 5, "--auth"
    assert "refuses the user name" in shell.sitespider(*crawl, "a:no", status=3).err
    shell.sitespider(*crawl, CREDENTIALS)
    shell.sitespider("resume", "--max-pages", "none", "--auth", "a:no", status=3)
    assert len(app.posts) == 3
    shell.sitespider("resume", "--auth", CREDENTIALS)
    assert len(shell.rows().paths()) == SIZE


def test_a_link_that_ends_the_session_unannounced_does_not_end_the_crawl(shell, serve):
    app = App(serve)
    app.pages["/p/1"] = app.pages["/p/1"].body + '<a href="/exit">Bye</a>'
    rows = shell.crawl(app.site, "--login", "/login", "--auth", CREDENTIALS, "--concurrency", 1)
    assert (len(rows.paths()), rows.paths("unverified")) == (SIZE, {"/exit"})


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        (moved("/?failed"), 3),
        (ScriptedResponse("Sorry, wrong password.", headers={"Set-Cookie": "s=1"}), 3),
        (FORM + "<div hidden><a href=/logout>Log out</a></div>", 3),
        ('<a href=/login>Log in</a><meta http-equiv=refresh content="1;url=/in">', 0),
    ],
)
def test_whether_a_login_has_worked(shell, serve, answer, status):
    site = serve({"*": page("/login?next=/"), "/in": page("/logout")})
    site.routes["/login"] = lambda asked: answer if asked.method == "POST" else FORM
    shell.sitespider("crawl", site.url, "--login", "/login", "--auth", "a:b", status=status)


def test_the_password_goes_to_no_host_that_was_not_named(shell, serve):
    other = serve(host="127.0.0.2")
    site = serve({"/login": FORM.replace("/login", other / "login")})
    done = shell.sitespider("crawl", site.url, "--login", "/login", "--auth", "a:b", status=3)
    assert "allowed_domains" in done.err and not other.log


def test_a_check_that_lands_on_the_login_page_fails(shell, serve):
    done = shell.sitespider("check", App(serve).site.url, *COOKIE, status=3)
    assert "login page" in done.err and "nothing is wrong" not in done.err


BARRIERS = {
    "redirect": (COOKIE, lambda asked: moved(f"/login?next={asked.path}")),
    "login-in-place": (COOKIE, lambda asked: FORM),
    "wrong-password": (("--auth", "a:b"), lambda asked: ScriptedResponse(status=401)),
    "ban": ((), lambda asked: ScriptedResponse(status=403)),
    "captcha": ((), lambda asked: page(text="Show that you are not a robot.")),
    "unknown-page": ((), lambda asked: f"<p>Zu viele Anfragen, bitte warten. Nummer {asked.time}"),
    "in-the-layout": (COOKIE, lambda asked: page(*["/"] * 30, text="This is for members only.")),
    "not-found": (COOKIE, lambda asked: ScriptedResponse(status=404)),
    "unknown-redirect": ((), lambda asked: moved(f"/wait?from={asked.path}")),
}


@pytest.mark.parametrize("name", BARRIERS)
def test_a_lockout_stops_the_crawl_and_resume_completes_it(shell, serve, name):
    flags, barrier = BARRIERS[name]
    pages, others = tree(SIZE, fan=10), {"/login": FORM, "/wait": "<p>Einen Moment bitte"}
    is_closed = [True]

    def answer(asked):
        path = asked.path.partition("?")[0]
        is_met = is_closed and len(site.log) > 20
        return others.get(path) or (barrier(asked) if is_met else pages.get(path))

    site = serve({"*": answer})
    assert "shut the crawl out" in shell.sitespider("crawl", site.url, *flags, status=3).err
    assert "shut the crawl out" in shell.listing("status")[0]["problem"]
    is_closed.clear()
    shell.sitespider("resume", *flags)
    rows = shell.rows()
    assert {rows[path]["title"] for path in pages} == {"A page"}
    assert not rows.paths("unverified") | rows.paths("redirect") | rows.paths("broken")


def test_a_lapse_is_noticed_where_the_home_page_is_public(shell, serve):
    def answer(asked):
        is_in = len(site.log) < 15
        return page(text=words(asked.path)) if is_in else moved("/login")

    home = page(*(f"/members/{n}" for n in range(40)))
    site = serve({"/": home, "/?sitespider=probe": home, "/login": FORM, "*": answer})
    shell.sitespider("crawl", site.url, *COOKIE, "--no-sitemaps", "--concurrency", 1, status=3)
    assert not shell.rows().paths("unverified")


def test_a_lapse_is_noticed_where_every_page_is_public(shell, serve):
    def answer(asked):
        found = tree(SIZE).get(asked.path.partition("?")[0])
        return found and found.body + '<a href="/out">Log out</a>' * (len(site.log) < 20)

    site = serve({"*": answer})
    assert "not logged in" in shell.sitespider("crawl", site.url, *COOKIE, status=3).err
    assert all(b"Log out" in body for body in bodies_in(shell))


def test_a_check_that_took_nearly_every_link_for_an_action_fails(shell, serve):
    site = serve({"/": "".join(f"<a rel=nofollow href=/{n}>Page</a>" for n in range(70))})
    assert "Most of the site" in shell.sitespider("check", site.url, *COOKIE, status=3).err


def test_a_page_that_has_moved_or_a_filter_on_queries_is_no_lockout(shell, serve):
    cached = ScriptedResponse(page("/notice"), headers={"Age": "9"})
    site = serve({"/": cached, "/b": page(), "*": ScriptedResponse(status=403)})
    site.routes["/notice"] = lambda asked: page("/closed") if asked.attempt == 1 else moved("/b")
    assert shell.crawl(site, *COOKIE, "--no-sitemaps").paths("unverified") == {"/closed"}


def bodies_in(shell):
    with shell.open() as crawl:
        return [body for *_, body in crawl.bodies()]


def test_a_members_corner_is_unverified_and_fails_a_check_only_if_it_is_most(shell, serve):
    closed = {"/m/1": ScriptedResponse(status=403), "/m/2": moved("/login?next=/m/2"), "/m/3": FORM}
    site = serve(closed | {"/": page(*closed, "/login"), "*": FORM})
    done = shell.sitespider("check", site.url, status=3)
    assert shell.rows().paths("unverified") == closed.keys()
    assert "Most of the site was not seen" in done.err

    site.routes |= {"/": page(*closed, "/a", "/b", "/no"), "/a": page(), "/b": page()}
    done = shell.sitespider("check", site.url, "--exclude", "/no")
    assert "3 unverified" in done.err and "1 excluded" in done.err
