"""Sitemaps as sites really serve them."""

import gzip

import pytest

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
        XML.replace("&amp;", "&#x26;"),
        f"<feed><entry><link rel='replies' href='/c'/><link href='{A}'/></entry>"
        "<entry><link rel='alternate' href='/b?x=1&y=2'/></entry></feed>",
    ],
)
def test_a_malformed_sitemap_gives_the_same_urls_as_a_clean_one(body):
    assert pages(body) == [A, B]


@pytest.mark.parametrize("body", [f"{FIRST}<url><loc>{A}rtic", f"{A}\n{A}rtic"])
def test_a_truncated_sitemap_yields_no_partial_url(body):
    assert pages(body, is_complete=False) == [A]
