"""Fuzz tests: whatever a site sends, the parsers return something that can be stored."""

from contextlib import suppress
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitespider.download.reply import Reply
from sitespider.download.spool import Spool, SpoolBudget
from sitespider.parse.content_coding import CodingError, decode_content
from sitespider.parse.css import read_stylesheet
from sitespider.parse.document import Document
from sitespider.parse.hrefs import HrefCache, LinkResolver
from sitespider.parse.html import read_page
from sitespider.parse.sitemap import read_sitemap
from sitespider.parse.words import words_of
from sitespider.policy import urls
from sitespider.policy.patterns import pattern_of
from sitespider.policy.robots import RobotsRules, robots_text
from sitespider.policy.schemes import scheme_error
from sitespider.policy.scope import Site
from sitespider.policy.verdicts import FetchError, retry_after

BASE = "https://a.example/b/c?d"
many = settings(max_examples=250)


def fuzzed_bytes(*pieces):
    """Return a strategy for random bytes mixed with pieces that reach a parser's deeper paths."""
    known = st.sampled_from([piece.encode("latin-1") for piece in pieces])
    return st.lists(known | st.binary(max_size=4), max_size=25).map(b"".join)


URL_PIECES = (
    "http:",
    "https://",
    "//",
    "/",
    "\\",
    "..",
    "?",
    "#",
    "@",
    ":",
    "[",
    "]",
    "%",
    "a.b",
    " ",
)
hrefs = fuzzed_bytes(*URL_PIECES, "xn--", "mailto:", "\t", "0x7f", ";jsessionid=", "utm_a=&").map(
    lambda raw: raw.decode(errors="replace")
)
types = st.sampled_from(["", "text/html; charset=", "application/xhtml+xml; charset="]).flatmap(
    lambda head: st.sampled_from(
        ["", "utf-16", "gbk", "iso-2022-jp", "hz-gb-2312", "x-user-defined", "idna", "utf-7"]
    ).map(head.__add__)
)


def assert_storable(page):
    for link in page.links():
        "".join(link[:5]).encode()
        if link.valid:
            assert urls.absolute(link.url) == link.url
            Site(BASE).contains(link.url)
            pattern_of(link.url)
    "".join([page.title or "", page.facts.description or "", *(page.anchors or ())]).encode()


@many
@given(
    fuzzed_bytes(
        *URL_PIECES,
        '<a href="',
        "<base href=",
        '<img srcset="',
        '<p style="a:url(',
        "<title>",
        '">',
        '<meta http-equiv=refresh content="0;url=',
        "<meta charset=",
        "<svg>",
        "&#xD800;",
        "\\d800 ",
        "\xff\xfe",
        "\xef\xbb\xbf",
        "<link rel=canonical href=",
        "<p id=",
        "\xc3\xa9",
        ">",
    ),
    types,
)
def test_html(body, content_type):
    document = Document(BASE, body, content_type)
    assert_storable(read_page(document))
    document.text().encode()


@many
@given(
    fuzzed_bytes(
        *URL_PIECES, "url(", "@import ", '@charset "', '";', "'", ")", "{", "\\d800 ", "\\0 "
    ),
    types,
)
def test_css(body, content_type):
    assert_storable(read_stylesheet(BASE, body, content_type))


@many
@given(
    fuzzed_bytes(
        *URL_PIECES, "<urlset>", "<url><loc>", "</loc></url>", "\x1f\x8b", "&", "<![CDATA[", "\n"
    )
)
def test_sitemaps(body):
    sitemap = read_sitemap(BASE, body)
    assert all(urls.absolute(url) == url for url in sitemap.pages + sitemap.sitemaps)


@many
@given(
    fuzzed_bytes(
        *URL_PIECES,
        "User-agent: *\n",
        "Disallow:",
        "Crawl-delay:",
        "Sitemap:",
        "*",
        "$",
        "\n",
        "nan",
        "inf",
        "-1",
    ),
    hrefs,
)
def test_robots(body, path):
    rules = RobotsRules(robots_text(body))
    assert rules.allows(urls.absolute(f"https://a.example/{path}")) in (True, False)
    assert 0 <= rules.delay < float("inf")


@many
@given(
    fuzzed_bytes("\x1f\x8b\x08", "x\x9c", "\x28\xb5\x2f\xfd"),
    st.sampled_from(["gzip", "deflate", "br", "zstd"]),
)
def test_content_codings(body, coding):
    with suppress(CodingError):
        assert len(decode_content(body, coding, 10)) <= 10


@many
@given(
    st.lists(fuzzed_bytes("Content-Type:", "Content-Encoding:", "HTTP/", " ", "text/html", "gzip")),
    st.binary(),
)
def test_reply_heads(lines, body):
    reply = Reply(lambda status, kind: 100, Spool(SpoolBudget()))
    reply.head_lines += [b"HTTP/1.1 200 OK\r\n", *lines, b"\r\n"]
    reply.write(body)
    with suppress(FetchError):
        assert len(reply.response(BASE, []).body) <= 100


@many
@given(
    st.text(max_size=30) | st.sampled_from(["²", "٣", "1e999", "Mon, 99 Jan 99999 00:00:00 +9999"])
)
def test_retry_after(header):
    assert (retry_after(header) or 0) >= 0


def resolved(base, href):
    with suppress(urls.InvalidUrlError):
        return urls.resolve(base, href) or (scheme_error(href) and "invalid")
    return "invalid"


BASES = (BASE, "https://a.example/b/z", "https://a.example/x/y/", "http://other.example/b/c")


@many
@given(hrefs, st.permutations(BASES))
def test_the_shared_href_cache_never_changes_a_link(href, bases):
    cache, link_of_key = HrefCache(), {}
    reference = href.partition("#")[0]
    variants = (
        href,
        reference,
        f"{reference} ",
        f"{reference}#",
        f"{reference} #x",
        f"{reference}%20#x",
        f"{reference}#x ",
    )
    for base, each in product(bases, variants):
        make, written = LinkResolver(base, cache=cache), (each, "a", "", "")
        [key], link = make.keys([written]), make(written)
        assert (link and (link[:2] if link.valid else "invalid")) == resolved(base, each)
        assert link_of_key.setdefault(key, link) == link


@many
@given(hrefs)
def test_dropping_tracking_parameters_is_idempotent(href):
    url = urls.without_tracking(urls.absolute(f"https://a.example/{href}"))
    assert urls.absolute(url) == url == urls.without_tracking(url)


@pytest.mark.parametrize(
    ("markup", "typed", "is_found"),
    [
        ("<ruby>漢<rt>かん</rt>字<rp>(</rp><rt>じ</rt></ruby>", "漢字", True),
        ("H<sub>2</sub>O", "h2o", True),
        ("كِتَاب", "كتاب", True),
        ("किताब", "किताब", True),
        ("कुतुब", "किताब", False),
    ],
)
def test_words_are_those_that_a_reader_sees(markup, typed, is_found):
    words = words_of(Document(BASE, markup.encode(), "text/html; charset=utf-8").text())
    assert (words == words_of(typed)) is is_found
