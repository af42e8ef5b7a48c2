"""`report suspicious`, and the crawl summary's mention of it."""

import csv
import io

import pytest

from sitespider.reports.suspicious.scoring import Scorer
from sitespider.reports.suspicious.targets import targets_of
from tests.reports.in_process import crawl_of
from tests.reports.suspicious.fake_web import HOME, answers, behind_proxy, crawl_web, html
from tests.support.server import ScriptedResponse, moved, page, words

SPAM = "https://pills.example/buy"
PLANTED = f'<div style="position:absolute;left:-9999px">\n<a href="{SPAM}">cheap viagra</a></div>'


def findings(shell, *flags):
    return {each["url"]: each for each in shell.listing("report", "suspicious", *flags)}


@pytest.mark.both_stores
def test_a_planted_link_is_found_with_its_pages_and_lines(shell, serve):
    home = page("/a", "/b", "/c", "https://friend.example/")
    site = serve({"/": home, "/a": html(PLANTED), "/b": html(f"\n\n{PLANTED}"), "/c": html()})
    summary = shell.sitespider("crawl", site.url).out
    assert f"1 link looks planted or hijacked, such as {SPAM}" in summary
    assert summary.partition("Next:")[2].split()[:3] == ["sitespider", "report", "suspicious"]

    [found] = findings(shell).values()
    assert (found["level"], found["url"], found["kind"]) == ("high", SPAM, "a")
    assert found["reasons"] == [
        "it has spam words that the rest of the site does not use (viagra, pills)",
        "hidden: moved off screen (left: -9999px)",
    ]
    assert found["pages"] == 2
    assert sorted(found["sources"]) == [f"{site / 'a'} line 5", f"{site / 'b'} line 7"]


def test_scrapys_own_command_mentions_it_too(shell, serve):
    site = serve({"/": html(PLANTED)})
    assert "report suspicious" in shell.scrapy("crawl", "site", "-a", f"start_url={site.url}").err


def test_a_clean_site_has_no_findings(shell, serve):
    site = serve({"/": page("https://friend.example/", "http://[bad")})
    assert "Suspicious" not in shell.sitespider("crawl", site.url).out
    done = shell.sitespider("report", "suspicious")
    assert (done.out, done.err.strip()) == ("", "No link looks planted or hijacked.")


def test_spam_terms_are_found_without_stored_pages(shell, serve):
    shell.crawl(site := serve({"/": html(PLANTED)}), "--bodies", "none")
    [found] = findings(shell).values()
    assert (len(found["reasons"]), found["sources"]) == (1, [site.url])


@pytest.mark.both_stores
def test_linked_style_sheets_are_read_once_they_are_stored(shell, serve):
    def sheet(rules):
        return ScriptedResponse(rules, type="text/css")

    names = ("own", "imported", "printed", "overruled", "alternative")
    head = (
        '<base href="/css/"><link rel=stylesheet href=old><link rel="alternate stylesheet" href=d>'
    )
    body = " and ".join(f'<a class="{x}" href="https://{x}.example/">text</a>' for x in names)
    imports = "@import 'a'; @import url(b); @import url('c') print;"
    routes = {
        "/": html(body, head=head),
        "/css/old": moved("/css/new/a"),
        "/css/new/a": sheet(imports + ".own{margin-left:-9999px} .overruled{display:block}"),
        "/css/new/b": sheet(".imported, .overruled{display:none}"),
        "/css/new/c": sheet(".printed{display:none}"),
        "/css/d": sheet(".alternative{display:none}"),
    }
    shell.crawl(serve(routes), "--bodies", "all")
    assert {url: (x["score"], *x["reasons"]) for url, x in findings(shell).items()} == {
        "https://own.example/": (
            2,
            "hidden: moved off screen by a style sheet (margin-left: -9999px)",
        ),
        "https://imported.example/": (2, "hidden: not displayed by a style sheet (display: none)"),
    }


def pages_with_a_casino_link(home_text, other_pages):
    link = '<a href="https://spins.example/">best online casino</a>'
    routes = {
        f"/{n}": html(f"<p>{words(n)}</p>{b}", title=t) for n, (t, b) in enumerate(other_pages)
    }
    return routes | {"/": page(*routes, "/links", text=home_text), "/links": html(link)}


@pytest.mark.parametrize(
    ("home_text", "other_page", "is_found"),
    [
        ("We review casinos.", ("Best casino bonus", ""), False),
        ("Welcome.", ("News", "<p>Another casino has opened.</p>"), False),
        ("Welcome.", ("Best casino bonus", "<p>Play at a casino.</p>"), True),
        ("Welcome.", ("News", '<p style="display:none">Play at a casino.</p>'), True),
    ],
    ids=["its trade", "its subject", "an intruder's pages", "an intruder's hidden text"],
)
def test_spam_words_count_unless_the_site_uses_them(home_text, other_page, is_found):
    with crawl_of(pages_with_a_casino_link(home_text, [other_page] * 4)) as crawl:
        scorer = Scorer(crawl, pages_of=lambda target: [target.page], previous=None)
        found = [each for target in targets_of(crawl) for each in scorer.findings(target)]
    assert bool(found) == is_found


class TestBlocklistsAndTrust:
    @pytest.fixture(scope="class")
    @classmethod
    def shell(cls, module_shell, module_serve):
        links = page(
            "https://cdn.bad.example/x", "https://host.example/~eve/a", "https://host.example/"
        )
        login = '<a href="https://me:hunter2@files.example/">=1+1\x1b[2J</a>'
        module_shell.crawl(module_serve({"/": links + PLANTED + login}))
        return module_shell

    def test_a_listed_host_or_url_is_high(self, shell):
        shell.write("hosts", "# mine\n0.0.0.0 bad.example\n")
        shell.write("urls.txt", "http://host.example/~eve/\n")
        found = findings(shell, "--blocklist", "hosts", "--blocklist", "urls.txt")
        assert found["https://cdn.bad.example/x"]["reasons"] == ["bad.example is in hosts"]
        assert found["https://host.example/~eve/a"]["level"] == "high"
        assert "https://host.example/" not in found

        shell.write("hosts", "0.0.0.0 other.example\n")
        assert "https://cdn.bad.example/x" not in findings(shell, "--blocklist", "hosts")

    def test_a_trusted_domain_is_never_a_finding(self, shell):
        shell.write("listed", "bad.example\n")
        flags = "--blocklist", "listed", "--trust", "PILLS.example,https://bad.example/"
        assert list(findings(shell, *flags)) == ["https://files.example/"]

    @pytest.mark.parametrize(
        ("flags", "message"),
        [
            (("--blocklist", "absent"), "Cannot read 'absent'"),
            (("--blocklist", "prose"), "'prose' holds no hosts or URLs"),
            (("--trust", "a<b"), "--trust needs a domain"),
        ],
    )
    def test_a_bad_list_is_refused(self, shell, flags, message):
        shell.write("prose", "Nothing here\n")
        assert message in shell.sitespider("report", "suspicious", *flags, status=2).err

    def test_a_password_is_not_shown_and_text_is_escaped(self, shell):
        out = shell.sitespider("report", "suspicious", "--format", "csv").out
        [row] = [x for x in csv.DictReader(io.StringIO(out)) if "files" in x["url"]]
        assert row["reasons"] == "it has credentials before the host"
        assert row["text"].startswith("'=")
        assert "hunter2" not in out
        assert "\x1b" not in out


@pytest.mark.both_stores
def test_what_has_changed_since_the_last_crawl_counts(shell, serve):
    same, sold, moving, reworded = (f"http://{name}.example/" for name in ("aa", "bb", "cc", "dd"))
    before = {same: "Seeds", sold: "The old nursery", moving: "Tools", reworded: "Ferns of Wales"}
    links = page(*before, "/shop").replace("</a>", "</a> and")
    routes = {HOME: links, f"{HOME}shop": ScriptedResponse(page(title="Shop"))}
    web = behind_proxy(shell, serve, routes | answers(before))
    crawl_web(shell)
    assert findings(shell) == {}

    now = {sold: "This domain is for sale", moving: "-> http://ee.example/", reworded: "Our ferns"}
    web.routes |= answers(now) | {
        HOME: f'{links}<a href="http://ff.example/">new</a><script src="http://gg.example/"></script>',
        f"{HOME}shop": moved("http://hh.example/"),
    }
    crawl_web(shell)
    found = findings(shell)
    assert {url: (each["level"], each["kind"]) for url, each in found.items()} == {
        sold: ("high", "a"),
        f"{HOME}shop": ("high", "redirect"),
        moving: ("medium", "a"),
        "http://gg.example/": ("medium", "script"),
        "http://ff.example/": ("low", "a"),
    }
    assert "from 'The old nursery' to 'This domain is for sale'" in found[sold]["reasons"][1]
    assert found[moving]["lands_on"] == "http://ee.example/"
    assert found["http://ff.example/"]["reasons"] == ["ff.example is new since the last crawl"]


def test_nothing_is_new_after_a_crawl_that_stopped_short(shell, serve):
    site = serve({"/": page("/a"), "/a": page("https://friend.example/")})
    shell.crawl(site, "--max-pages", "1")
    shell.crawl(site)
    assert findings(shell) == {}
