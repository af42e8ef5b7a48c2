"""What a check calls broken, what it lets pass, and what it suggests."""

import pytest

from sitespider.policy.schemes import scheme_error
from tests.support.server import ScriptedResponse, moved, page

BASE = "https://docs.example/manual/"
REFRESH = '<meta http-equiv=refresh content="0; url=setup.html">'
FAULTS = {
    '<svg><use href="icons.svg#a"/></svg>': (f"{BASE}icons.svg", None),
    '<img data-src="lazy.png">': (f"{BASE}lazy.png", None),
    f'<meta property="og:image" content="{BASE}card.png">': (f"{BASE}card.png", None),
    '<a href="htps://a.example/">': ("htps://a.example/", "https://a.example/"),
    r'<a href="C:\site\a.html">': (r"C:\site\a.html", None),
    '<a href="http://localhost:1/a">': ("http://localhost:1/a", None),
    '<a href="/setup.html">': ("https://docs.example/setup.html", f"{BASE}setup.html"),
    '<a href="Setup.html">': (f"{BASE}Setup.html", f"{BASE}setup.html"),
    '<a href="setups.html">': (f"{BASE}setups.html", f"{BASE}setup.html"),
    '<a href="setup.md">': (f"{BASE}setup.md", f"{BASE}setup.html"),
    '<a href="step-3.html">': (f"{BASE}step-3.html", None),
    '<a href="setup.html#Instal">': (f"{BASE}setup.html#Instal", "#install"),
    '<a href="stub.html#install">': (f"{BASE}stub.html#install", f"{BASE}setup.html#install"),
    '<a href="scripted.html#none">': (f"{BASE}scripted.html#none", None),
    '<a href="to-nowhere">': (f"{BASE}to-nowhere", None),
}
SOUND = """
<link rel=pingback href=xmlrpc.php><link rel=shortlink href=1>
<link rel=canonical href="file:///usr/share/doc/manual/index.html">
<a href="/cdn-cgi/l/email-protection#ab">mail</a><a href="git+https://a.example/">git</a>
<svg><use href="#own"/></svg><img data-src="{width}.png">
<a href="scripted.html#install">a</a><a href="old#install">b</a><a href="#/route">c</a>
<a href="https://docs.example/blog/">d</a><a href="only-script.html#install">e</a>
<img data-src="holder.js/100x100" data-original="Photo by J. Smith">
"""


def test_each_fault_is_found_with_its_place_and_nothing_else_is(shell):
    files = {
        "index.html": "\n".join(f"é {markup}text</a>" for markup in FAULTS) + SOUND,
        "setup.html": "<h1 id=install>",
        "step-2.html": "<p>",
        "stub.html": REFRESH,
        "scripted.html": f"{REFRESH}<script>location = 'setup.html' + location.hash</script>",
        "only-script.html": "<script>location = 'setup.html' + location.hash</script>",
        "node_modules/a/index.html": page("unpublished.html"),
        "_redirects": "/manual/old /manual/setup.html\n/manual/to-nowhere /manual/nowhere",
        "sitemap.xml": f"<urlset><url><loc>{BASE}unbuilt.html</loc></url></urlset>",
    }
    for name, content in files.items():
        shell.write(f"out/{name}", content)
    flags = "--offline", "--base-url", BASE, "--format", "jsonl"
    done = shell.sitespider("check", "out", *flags, status=1)
    listed, *found = done.entries
    assert (listed["url"], listed["page"]) == (f"{BASE}unbuilt.html", None)
    assert [(each["url"], each["suggestion"]) for each in found] == list(FAULTS.values())
    assert [each["line"] for each in found] == list(range(1, len(FAULTS) + 1))
    assert [each["column"] for each in found[:2]] == [8, 3]
    assert found[-1]["text"] == "text"
    assert "1 outside the base path, 1 fragment that scripts may make, 1 #/ route." in done.err


@pytest.mark.parametrize(
    ("href", "cause"),
    [
        ("file:///home/me/a.html", "a file on the author's computer"),
        ("www.example.com:8080/a", "no scheme"),
        *((f"{name}:a", "a mistyped scheme") for name in ("htpp", "htpts", "ttp", "mailt")),
        *((f"{name}:a", None) for name in ("tel", "sms", "ftps", "sftp", "httpie", "callto")),
    ],
)
def test_schemes(href, cause):
    error = scheme_error(href)
    assert (error and error.cause) == cause


def test_another_sites_answer_is_broken_only_if_a_browser_would_fail(shell, serve):
    wall = "<title>Just a moment...</title>Checking your browser before accessing the site"
    other = serve(
        {
            "/wall": ScriptedResponse(wall, 503),
            "/firewall": ScriptedResponse("Not Acceptable", 406),
            "/code": "<script src=a.js></script><p id=readme>" + "Some words. " * 99,
            "/app": "<div id=root></div><script src=a.js></script>",
            "/plain": page(),
            "/unasked": ScriptedResponse(status=304),
            "/mistyped": moved("htps://a.example/"),
            "/accepted": ScriptedResponse(status=405),
        },
        "127.0.0.2",
    )
    expected = {
        "wall": "unverified",
        "firewall": "unverified",
        "code#L20": None,
        "code#usage": "missing fragment",
        "app#usage": None,
        "plain#L20": "missing fragment",
        "unasked": "broken",
        "mistyped": "broken",
        "accepted": None,
    }
    site = serve({"/": page(*(other / path for path in expected))})
    done = shell.sitespider("check", site.url, "--accept=400-405", "--format=jsonl", status=1)
    found = {each["url"]: each["problem"] for each in done.entries}
    assert {path: found.get(other / path) for path in expected} == expected
    assert "1 accepted" in done.err
    assert "2 fragments that scripts may make" in done.err


def test_the_flag_that_would_clear_the_findings_is_named(shell):
    shell.write("out/index.html", page("rates", "/v2/a.html", "/v2/rates.html"))
    shell.write("out/rates.html", "<p>")
    shell.write("out/a.html", "<p>")
    advice = shell.sitespider("check", "out", status=1).err
    assert "add --clean-urls: that clears 1 of the 3 broken links" in advice
    assert "add --base-url /v2/: that clears 2 of the 3" in advice
    shell.sitespider("check", "out", "--clean-urls", "--base-url", "/v2/index.html")


def test_folders_and_files_are_sites_of_their_own(shell):
    shell.write("one/index.html", page("/only-in-two.html"))
    shell.write("two/only-in-two.html", page("/only-in-two.html"))
    shell.write("three/named.html", page("other.html", "gone.html"))
    shell.write("three/other.html", page("not-read.html"))
    found = shell.listing("check", "one", "two", "three/named.html", status=1)
    assert {(each["file"], each["line"]) for each in found} == {
        ("one/index.html", 3),
        ("three/named.html", 4),
    }


def test_a_check_of_nothing_does_not_pass(shell):
    shell.write("out/a.html", page("gone.html"))
    assert "No URL" in shell.sitespider("check", "out", "--include", "nothing", status=3).err


def test_no_database_is_left_in_the_folder(shell):
    shell.write("index.html", page())
    shell.sitespider("check", ".")
    assert "published" in shell.sitespider("check", ".", "--cache", "links.db", status=2).err
    assert [each.name for each in shell.folder.iterdir()] == ["index.html"]
