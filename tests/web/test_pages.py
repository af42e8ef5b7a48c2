"""Untidy pages, read as a browser reads them. One crawl visits them all."""

import pytest

from sitespider import limits
from tests.support.server import ScriptedResponse, page, text

LINK = '<a href="{}">x</a>'


def html(body, charset=None):
    return ScriptedResponse(body, type="text/html" + (f"; charset={charset}" if charset else ""))


# By path: the answer, and every path that it links to.
PAGES = {
    "/base/x/page": (
        '<!-- <base href="/no/"> --><a href="a">a</a><base target=_top><base href="../lib/">'
        '<base href="/no/"><a href="?q">b</a><a href="">c</a><a href="#top">d</a>',
        {"/base/lib/a", "/base/lib/?q", "/base/lib/"},
    ),
    "/bad-base": ('<base href="http://[x"><a href="bad-base-1">a</a>', {"/bad-base-1"}),
    "/spaces": (
        page(" \n/sp\tace\n ", "/a b", "\\back\\slash", "/x/./../dot"),
        {"/space", "/a%20b", "/back/slash", "/dot"},
    ),
    "/entities": ('<a href="/e?a=1&amp;b=2&copy=3&#x41;">x</a>', {"/e?a=1&b=2&copy=3A"}),
    "/tracking": (
        page("/t?utm_source=a&id=1&gclid=b", "/u;jsessionid=1A?PHPSESSID=2", "/v?utm=1&"),
        {"/t?id=1", "/u", "/v?utm=1&"},
    ),
    "/not-links": (
        "<script>'<a href=/no>'</script><textarea><a href=/no></textarea><!--<a href=/no>-->"
        "<template><a href=/no>x</a></template><a href='javascript:go()'>j</a><a name=n>n</a>"
        "<link rev=made href=me@a.example>"
        "<a href='mailto:a@b.example'>m</a><img src='data:image/png;base64,AA'><img src=''>",
        set(),
    ),
    "/kinds": (
        "<map><AREA HREF=/k1></map><iframe src=/k2></iframe><noscript><a href=/k3>x</a></noscript>"
        "<svg><a xlink:href=/k4><text>x</text></a></svg></html><a href=/k5>",
        {"/k1", "/k2", "/k3", "/k4", "/k5"},
    ),
    "/frames": ("<frameset><frame src=/f1></frameset>", {"/f1"}),
    "/assets": (
        "<img srcset='/w_1,h_2/s.png 1x,/s2.png 2x'><video poster=/p.jpg>"
        "<source src=/v.mp4></video>"
        "<p style=\"background:URL( '/bg.png' )\"><style>@import '/i.css';/*url(/no)*/</style>",
        {"/w_1,h_2/s.png", "/s2.png", "/p.jpg", "/v.mp4", "/bg.png", "/i.css"},
    ),
    "/css/a.css": (
        ScriptedResponse('@import url(b.css); a{src:url("../f\\6f nt.woff")}', type="text/css"),
        {"/css/b.css", "/font.woff"},
    ),
    "/refresh": ("<meta content=\"5 ; URL = '/r1'\" http-equiv=REFRESH>", {"/r1"}),
    "/reload": ("<meta http-equiv=refresh content=30>", set()),
    "/refresh-legacy": (
        ScriptedResponse(
            b"<meta http-equiv=refresh content='0,/r3?q=\x93\xfa'>", type="text/html; charset=sjis"
        ),
        {"/r3?q=%93%FA"},
    ),
    "/shadow": (
        "<p><template shadowrootmode=open><a href=/s1>x</a><template shadowrootmode=open>"
        "<a href=/s2>x</a></template></template><template><a href=/inert>x</a></template>",
        {"/s1", "/s2"},
    ),
    "/srcdoc": ('<iframe srcdoc="<a href=/s3>x</a>"></iframe>', {"/s3"}),
    "/refresh-header": (ScriptedResponse("", headers={"Refresh": "0; url=/r2"}), {"/r2"}),
    "/deep": ("<div>" * 60_000 + LINK.format("/d1"), {"/d1"}),
    "/nul": ("<p>a\0b" + LINK.format("/n1"), {"/n1"}),
    "/xhtml": (
        ScriptedResponse(
            '<html><script src="/x.js"/><a href="/x1">x</a></html>', type="application/xhtml+xml"
        ),
        {"/x.js", "/x1"},
    ),
    "/untyped": (ScriptedResponse("\n <HTML>" + LINK.format("/u1"), type=None), {"/u1"}),
    "/untyped-long": (
        ScriptedResponse("<!DOCTYPE html>" + " " * 5000 + LINK.format("/u2"), type=None),
        {"/u2"},
    ),
    "/untyped-text": (ScriptedResponse("Words, then " + LINK.format("/no"), type=None), set()),
    "/plain": (text(page("/no")), set()),
    "/bom": (html(b"\xef\xbb\xbf" + LINK.format("/é").encode(), "koi8-r"), {"/%C3%A9"}),
    "/utf-16": (html(LINK.format("/ü?ü").encode("utf-16")), {"/%C3%BC?%C3%BC"}),
    "/latin": (
        html(LINK.format("/€?€&#x4e2d;").encode("cp1252"), "iso-8859-1"),
        {"/%E2%82%AC?%80%26%2320013%3B"},
    ),
    "/sjis": (
        html(("<meta charset=shift_jis>" + LINK.format("/日?日")).encode("sjis")),
        {"/%E6%97%A5?%93%FA"},
    ),
    "/unknown-charset": (html(LINK.format("/ö").encode(), "no-such"), {"/%C3%B6"}),
}
TITLES = {
    "/gbk": (html("<meta charset=gb2312><title>新闻 镕</title>".encode("gbk")), "新闻 镕"),
    "/header-wins": (
        html("<meta charset=utf-8><title>Да</title>".encode("cp1251"), "cp1251"),
        "Да",
    ),
    "/invalid": (html(b"<title>a\xffb</title>", "utf-8"), "a\ufffdb"),
    "/svg-first": ("<svg><title>Icon</title></svg><title>Real</title>", "Real"),
    "/none": ("<p>", None),
}
AS_WRITTEN = [
    "/50%25", "/100%", "/a%2fb", "/a%2Fb", "/a/b", "/A/b", "/a//b", "/q?", "/q?b=1&a=2", "/q?flag",
    "/a|b[c]", "/q?x=[1]{2}`", "/%7Etilde", "/~tilde", "/a;p=1", "/q?a=%zz", "/q?a+b",
]  # fmt: skip
LONG = "/" + "x" * limits.URL_LENGTH
INVALID = ["http://[host]/", "https://", "http://a b/", "//x:99999/"]


@pytest.fixture(scope="module")
def crawled(module_shell, module_serve):
    routes = {path: answer for path, (answer, _) in (PAGES | TITLES).items()}
    home = page(*routes, *AS_WRITTEN, *INVALID, LONG, LONG[:4000])
    site = module_serve(routes | {"/": home, "*": text("")})
    site.routes["/logins"] = page(f"http://me:pw@{site.host}/with-login")
    site.routes["/"] += LINK.format("/logins")
    rows = module_shell.crawl(site, "--check", "assets")
    return site, rows, module_shell.query("SELECT source, target FROM links")


@pytest.mark.parametrize("path", PAGES)
def test_links(crawled, path):
    site, rows, links = crawled
    found = {target.removeprefix(site.origin) for source, target in links if source == site / path}
    assert rows[path]["result"] == "ok"
    assert found == PAGES[path][1]
    assert all(site.hits[each] == 1 for each in found)


@pytest.mark.parametrize("path", TITLES)
def test_titles(crawled, path):
    assert crawled[1][path]["title"] == TITLES[path][1]


@pytest.mark.parametrize("path", AS_WRITTEN)
def test_a_url_is_stored_and_sent_as_written(crawled, path):
    site, rows, _ = crawled
    assert (rows[path]["status"], site.hits[path]) == (200, 1)


@pytest.mark.parametrize("href", INVALID)
def test_an_href_that_does_not_parse_is_broken(crawled, href):
    row = dict(crawled[1])[href]
    assert (row["result"], row["reason"], row["found_on"]) == (
        "broken",
        "invalid-url",
        crawled[0].url,
    )


def test_a_login_in_a_link_is_neither_stored_nor_sent(crawled):
    site, rows, _ = crawled
    assert rows["/with-login"]["status"] == 200
    assert "authorization" not in site.requests_for("/with-login")[0].headers


def test_only_a_url_past_the_limit_is_skipped_and_its_row_says_why(crawled, module_shell):
    rows = crawled[1]
    assert (rows[LONG[:4000]]["result"], rows[LONG]["result"]) == ("ok", "skipped")
    assert module_shell.query("SELECT count(*) FROM url_rows WHERE note LIKE '%16,384%'") == [(1,)]
