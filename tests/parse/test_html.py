"""Reading a page: its title alone, and pages whose links cost far more than their source."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitespider import limits
from sitespider.parse.css import read_stylesheet
from sitespider.parse.document import Document
from sitespider.parse.html import links_with_elements, read_leading_title, read_page

URL = "https://a.example/"
LONG_BASE = f"{URL}{'b' * 15_000}/"
PIECES = [
    "<title>", "</title>", "<TITLE>", "</TITLE>", "<svg>", "</svg>", "<script>", "</script>",
    "<!--", "-->", "<template>", "</template>", "<p>", "<a title='", "'>", "é", "Жук", "&amp;", " ",
    "<meta charset=windows-1251>", "<meta charset=shift_jis>", "<title/>",
]  # fmt: skip


def document(html):
    return Document(URL, html.encode(), "text/html")


@settings(max_examples=400)
@given(
    st.lists(st.sampled_from(PIECES), max_size=6).map("".join),
    st.lists(st.sampled_from(PIECES), max_size=4).map("".join),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1251", "cp1252"]),
    st.sampled_from(["", "text/html", "text/html; charset=latin1", "application/xhtml+xml"]),
)
def test_a_leading_title_is_that_of_the_whole_page(before, after, encoding, content_type):
    body = f"{before}<title>é Жук</title>{after}".encode(encoding, "replace")
    whole = read_page(Document(URL, body, content_type)).title
    assert read_leading_title(URL, body, content_type) in (None, whole)


def test_a_title_is_decoded_by_a_charset_that_follows_it():
    body = "<title>Жук</title><meta charset=koi8-r>".encode("koi8-r")
    assert read_leading_title(URL, body, "text/html") == "Жук"


def test_a_long_base_cannot_multiply_a_page():
    links = "".join(f'<a href="{n}" data-confirm="?">link</a>' for n in range(6000))
    parsed = document(f'<base href="{LONG_BASE}">{links}')
    page = read_page(parsed)
    assert page.too_many_links
    size = sum(len(link.url) for link in page.links())
    assert 3 * limits.MiB < size < limits.MiB + 17 * len(parsed.source)
    assert len(page.cues) == len(page.hrefs) == len(list(links_with_elements(parsed)))


def test_nor_can_a_style_sheets_long_url():
    css = "".join(f"a{{background:url({n})}}" for n in range(6000))
    assert len(read_stylesheet(LONG_BASE, css.encode(), "text/css").hrefs) < 300


@pytest.mark.parametrize("href", ["/{}", "#{}", "https://b.example/{}"])
def test_links_that_do_not_repeat_a_long_base_are_all_kept(href):
    links = "".join(f'<a href="{href.format(n)}">link</a>' for n in range(2000))
    page = read_page(document(f'<base href="{LONG_BASE}">{links}'))
    assert (len(page.hrefs), page.too_many_links) == (2000, False)


def test_nested_links_do_not_each_read_all_the_text():
    links = "".join(f"<a href=/{n}>link {n}<object>" for n in range(900))
    page = read_page(document(links + "words " * 1_000_000))
    assert [href[2] for href in page.hrefs[-2:]] == ["link 898", "link 899"]


def test_a_page_that_ends_within_a_meta_tag():
    assert read_page(document("<title>A page</title><meta")).title == "A page"


def test_shadow_roots_that_nest_in_svg_are_not_read_once_for_each_path():
    page = read_page(document("<a href=/a>a</a>" + "<svg><template shadowrootmode=open>" * 300))
    assert [link.url for link in page.links()] == [f"{URL}a"]
