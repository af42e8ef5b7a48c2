"""Sitemaps as sites really serve them."""

import gc
import gzip
import tracemalloc
import weakref

import pytest

from sitespider import limits
from sitespider.parse import sitemap
from sitespider.parse.sitemap import read_sitemap

A, B = "https://a.example/a", "https://a.example/b?x=1&y=2"
FIRST = f"<urlset><url><loc>{A}</loc><title>NOISE</title></url>"
REST = f"<url><loc>{B.replace('&', '&amp;')}</loc></url></urlset>"
XML = FIRST + REST


def pages(body, **options):
    body = body if isinstance(body, bytes) else body.encode()
    return read_sitemap("https://a.example/map", body, **options).pages


def gzipped(data):
    return gzip.compress(data, mtime=0)


@pytest.mark.parametrize(
    "body",
    [
        f"<br />\n<b>Warning</b>: oops\n<?xml version='1.0'?>{XML}",
        f'<?xml version="1.0" encoding="utf-16"?>{XML}',
        XML.encode("utf-16"),
        f"{A}\r\n{B}".encode("utf-16"),
        gzipped(gzipped(XML.encode())),
        gzipped(FIRST.encode()) + gzipped(REST.encode()),
        *(XML.replace("NOISE", noise) for noise in ("&nbsp;", "\x0b", "&#0;", "&#x1F;", "A & B")),
        XML.replace("NOISE", "&#55357;&#xDE00; &#99999999999;"),
        XML.replace("&amp;", "&#x26;"),
        XML.replace("&amp;", "&#038;"),
        f"{XML}<META",
        f"<feed><entry><link rel='replies' href='/c'/><link href='{A}'/></entry>"
        "<entry><link rel='alternate' href='/b?x=1&y=2'/></entry></feed>",
    ],
)
def test_a_malformed_sitemap_gives_the_same_urls_as_a_clean_one(body):
    assert pages(body) == [A, B]


@pytest.mark.parametrize("body", [f"{FIRST}<url><loc>{A}rtic", f"{A}\n{A}rtic"])
def test_a_truncated_sitemap_yields_no_partial_url(body):
    assert pages(body, is_complete=False) == [A]


def entries(hrefs):
    return f"<urlset>{''.join(f'<url><loc>{href}</loc></url>' for href in hrefs)}</urlset>"


@pytest.mark.parametrize("size", range(70, 90))
def test_chunks_may_end_anywhere(monkeypatch, size):
    monkeypatch.setattr(sitemap, "_CHUNK_SIZE", size)
    written = [f"{A}/é{n}?a&b" for n in range(20)]
    expected = [url.replace("é", "%C3%A9") for url in written]
    escaped = entries(url.replace("&", "&amp;") for url in written)
    in_cdata = entries(f"<![CDATA[{url}]]>" for url in written)
    for body in (entries(written), escaped, in_cdata, "\r\n".join(written)):
        assert pages(body) == pages(gzipped(body.encode()) + b"\0\0") == expected


def test_a_loc_is_preferred_to_the_links_and_images_beside_it():
    others = "<x:link href='/de'/><x:image><x:loc>/a.png</x:loc></x:image>"
    assert pages(f"<urlset xmlns:x='x'><url>{others}<loc>{A}</loc></url></urlset>") == [A]


def test_memory_follows_the_urls_and_not_the_text_around_them():
    body = gzipped(XML.replace("NOISE", f"<p>{'text ' * 200}</p>" * 20_000).encode())
    tracemalloc.start()
    try:
        assert pages(body) == [A, B]
        assert tracemalloc.get_traced_memory()[1] < 2 * limits.MiB
    finally:
        tracemalloc.stop()


def test_reading_stops_at_the_size_limit(monkeypatch):
    monkeypatch.setattr(limits, "SITEMAP_SIZE", 100_000)
    unpacked = read_sitemap(A, gzipped((FIRST + " " * 300_000 + REST).encode()))
    assert (unpacked.pages, unpacked.is_complete) == ([A], False)
    resolved = read_sitemap(f"{A}/{'a' * 9_000}/", entries(range(100)).encode())
    assert (len(resolved.pages), resolved.is_complete) == (11, False)


@pytest.mark.parametrize("noise", ["<url>" * 20_000, f"<!--{'a' * 3_000_000}-->"], ids=len)
def test_an_element_that_is_too_deep_or_too_long_ends_the_reading(noise):
    read = read_sitemap(A, (FIRST + noise + REST).encode())
    assert (read.pages, read.is_complete) == ([A], False)


def test_a_sitemap_is_freed_without_the_garbage_collector():
    gc.disable()
    try:
        body = b"<urlset><url><loc>/a</loc></url></urlset>"
        reference = weakref.ref(read_sitemap("https://a.example/sitemap.xml", body))
        assert reference() is None
    finally:
        gc.enable()
