"""`check --cloaking`, against servers that treat search engines differently."""

from itertools import count

import pytest

from tests.support.server import CLOSE_CONNECTION, ScriptedResponse, moved, page, text, tree
from tests.support.timing import respects_delay

SPAM = "https://pills.example/"


def is_bot(asked):
    return "Googlebot" in asked.headers["user-agent"]


def is_from_search(asked):
    return "google." in asked.headers.get("referer", "")


def check(shell, site, *flags, status):
    arguments = "check", site.url, "--offline", "--cloaking", "--format", "jsonl"
    return shell.sitespider(*arguments, *flags, status=status)


@pytest.mark.both_stores
def test_what_only_a_disguise_is_shown_is_reported(shell, serve):
    spam_hosts = (f"https://spam{n}.example/" for n in count())
    script = f"<script>window.location.href = '{SPAM}js'</script>"
    redirected = []

    def only_once(asked):
        redirected.append(is_from_search(asked))
        return moved(f"{SPAM}once") if redirected[-1] and sum(redirected) == 1 else page()

    routes = {
        "/links": lambda asked: page("/", SPAM) if is_bot(asked) else page("/"),
        "/away": lambda asked: moved(f"{SPAM}go") if is_from_search(asked) else page(),
        "/script": lambda asked: page() + script if is_from_search(asked) else page(),
        "/rotating": lambda asked: page(next(spam_hosts)) if is_bot(asked) else page(),
        "/once": only_once,
        "/honest": page("https://friend.example/"),
    }
    site = serve(routes | {"/": page(*routes)})
    found = {each["url"]: each for each in check(shell, site, status=1).entries}
    assert {x["page"].removeprefix(site.origin) for x in found.values()} == {*routes} - {"/honest"}
    assert {x["problem"] for x in found.values()} == {"cloaked"}
    assert (found[SPAM]["line"], found[SPAM]["detail"]) == (
        4,
        "shown only for a search engine's bot",
    )
    assert found[f"{SPAM}go"]["detail"] == "a redirect only for a visitor from a search result"
    assert len(site.requests_for("/honest")) == 4
    assert SPAM not in shell.rows(), "the crawl holds only what a plain request was shown"


def test_a_page_that_merely_varies_is_not_cloaked(shell, serve):
    def rotating(pool):
        return lambda asked: page(f"https://advert{asked.attempt % pool}.example/")

    routes = {f"/{pool}": rotating(pool) for pool in (2, 3, 4, 5, 6, 1000)}
    routes["/token"] = lambda asked: page(f"https://shop.example/?visit={asked.attempt}")
    routes["/edited"] = lambda asked: page("https://new.example/") if asked.attempt > 2 else page()
    analytics = (
        '<script src="https://www.googletagmanager.com/gtm.js"></script><script src="/new.js">'
    )
    routes["/counted"] = lambda asked: (
        analytics + page() if "Chrome" in asked.headers["user-agent"] else page()
    )
    done = check(shell, serve(routes | {"/": page(*routes)}), status=0)
    assert done.entries == []
    assert "Asked for 10 pages again" in done.err


def test_pages_that_refuse_the_bot_are_reported_as_not_compared(shell, serve):
    def refusing(refusal, *links):
        return lambda asked: refusal if is_bot(asked) else ScriptedResponse(page(*links))

    routes = {"/forbidden": refusing(text("No", 403)), "/hang-up": refusing(CLOSE_CONNECTION)}
    site = serve(routes | {"/": refusing(text("No", 503), *routes)})
    summary = check(shell, site, status=0).err
    assert "3 pages gave no answer to compare for a search engine's bot" in summary


def test_the_check_obeys_robots_the_delay_and_the_scope(shell, serve):
    other = serve({"*": page()}, host="127.0.0.2")
    home = page("/private", "/a")
    site = serve(
        {
            "/robots.txt": text("User-agent: *\nDisallow: /private"),
            "/": lambda asked: moved(other.url) if is_bot(asked) else home,
            "/a": page(),
        }
    )
    flags = "--delay", "0.1", "--auth", "me:secret", "--ignore", "127.0.0.2"
    [found] = check(shell, site, *flags, status=0).entries
    assert (found["problem"], found["fails"]) == ("cloaked (ignored)", False)
    assert (other.log, site.requests_for("/private")) == ([], [])
    assert all("authorization" in asked.headers for asked in site.requests_for("/"))
    assert respects_delay(site, 0.1)


def test_a_large_site_is_sampled_even_at_its_limit(shell, serve):
    site = serve(tree(200))
    check(shell, site, "--max-pages", "150", status=3)
    sampled = {asked.path for asked in site.log if is_bot(asked)}
    assert len(sampled) == 30
    assert "/" in sampled


def test_a_stored_crawl_can_be_tested(shell, serve):
    site = serve({"/": lambda asked: page(SPAM) if is_bot(asked) else page()})
    shell.sitespider("crawl", site.url, "--db", "site.db")
    done = shell.sitespider("check", "--db", "site.db", "--offline", "--cloaking", status=1)
    assert SPAM in done.out


def test_a_folder_has_no_server_to_test(shell):
    shell.write("site/index.html", page())
    assert "give the site's URL" in shell.sitespider("check", "site", "--cloaking", status=2).err
