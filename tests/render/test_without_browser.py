"""The parts of rendering that need no browser."""

import asyncio
import json
from dataclasses import replace
from html import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitespider.options import DEFAULTS
from sitespider.parse.document import Document
from sitespider.parse.html import read_page
from sitespider.policy.admission import Policy
from sitespider.policy.scope import Site
from sitespider.render import dom, rules
from sitespider.render.cache import ResponseCache
from sitespider.render.messages import BrowserRequest, BrowserResponse

URL = "https://site.test/a/"
hrefs = st.lists(st.text('ab/?#&"<é ', max_size=5), max_size=6)


def document_of(markup):
    return Document(URL, markup, "text/html; charset=utf-8")


def anchors(links):
    return "".join(f'<a rel=next href="{escape(href)}">&lt;text</a>' for href in links)


@given(hrefs, hrefs)
def test_marking_changes_only_the_rel_of_links_to_new_urls(served, added):
    before, markup = document_of(anchors(served).encode()), anchors(served + added)
    known = {link.url for link in read_page(before).links()}
    expected = [
        link if link.url in known else link._replace(rel="next script-inserted")
        for link in read_page(document_of(markup.encode())).links()
    ]
    assert read_page(document_of(dom.mark_inserted_links(markup, before))).links() == expected


@given(st.lists(st.integers(0, 5), max_size=30))
def test_the_cache_evicts_the_least_recently_used_script(keys):
    fetched, expected, recent = [], [], []

    async def request_each():
        cache = ResponseCache(max_bytes=350_000)
        for key in keys:

            async def fetch(key=key):
                fetched.append(key)
                return BrowserResponse(200, [], bytes([key]) * 100_000)

            answers = await asyncio.gather(cache.get_code(key, fetch), cache.get_code(key, fetch))
            assert [answer.body[0] for answer in answers] == [key, key]

    asyncio.run(request_each())
    for key in keys:
        expected += [] if key in recent else [key]
        recent = [*(each for each in recent if each != key), key][-3:]
    assert fetched == expected


@pytest.mark.parametrize(
    ("sent", "is_query"),
    [
        ({"query": "{ a }"}, True),
        ({"query": "# Menu\n query Menu { a }", "variables": {}}, True),
        ([{"query": "{ a }"}, {"query": "query { b }"}], True),
        ([{"query": "{ a }"}, {"query": "mutation { b }"}], False),
        ({"query": "query A { a } mutation B { b }", "operationName": "B"}, False),
        ({"query": "red shoes"}, False),
        ({"query": 1}, False),
        ([], False),
        (None, False),
    ],
)
def test_a_post_is_sent_only_if_it_is_a_graphql_query(sent, is_query):
    assert (
        rules.is_graphql_query(BrowserRequest(URL, "Fetch", "POST", body=json.dumps(sent)))
        is is_query
    )


@pytest.mark.parametrize(
    ("kind", "reason"), [("Script", None), ("Stylesheet", None), ("XHR", "action")]
)
def test_code_is_never_taken_for_a_log_out_link(kind, reason):
    policy = Policy(replace(DEFAULTS, exclude=("/ads",)), Site(URL), has_session=True)
    assert rules.why_refused(BrowserRequest(f"{URL}logout", kind), URL, policy, True) == reason
    assert rules.why_refused(BrowserRequest(f"{URL}ads", kind), URL, policy, True) == "excluded"


def test_another_sites_page_cannot_use_the_secrets():
    policy, request = (
        Policy(DEFAULTS, Site(URL, scope="any")),
        BrowserRequest(f"{URL}account", "Fetch"),
    )
    assert rules.why_refused(request, "https://other.test/", policy, has_secrets=True) == "secrets"
    assert rules.why_refused(request, "https://other.test/", policy, has_secrets=False) is None
    assert rules.why_refused(request, URL, policy, has_secrets=True) is None
