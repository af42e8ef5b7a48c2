"""Inputs so large that code which is quadratic in them would take many minutes."""

import gzip
import json
import tracemalloc

import pytest

from sitespider.errors import UsageError
from sitespider.items import Link
from sitespider.options import read_options
from sitespider.parse.barriers import LOGIN_PAGE, detect_barrier
from sitespider.parse.content_coding import CodingError, decode_content
from sitespider.parse.document import HTML_IN_UTF_8, Document
from sitespider.parse.login_form import find_login_form
from sitespider.parse.urllist import read_url_list
from sitespider.policy.actions import UrlActionDetector
from sitespider.policy.novelty import Novelty
from sitespider.policy.patterns import LinkSource, Pattern, suspect_pattern
from sitespider.policy.robots import RobotsRules
from sitespider.policy.tokens import redact
from sitespider.policy.verbs import words_of
from sitespider.render.messages import BrowserRequest
from sitespider.render.rules import is_graphql_query

SITE = "https://a.example/"
LONG_QUERY = f"{SITE}list?" + "&".join(f"a{n}=1" for n in range(20_000))


def test_a_run_of_combining_marks():
    assert words_of("Lo" + "\u0301\u0316" * 300_000 + "schen") == ["loschen"]


@pytest.mark.parametrize("path", ["a/" * 100_000, "a" * 2_000_000 + ":" * 30_000], ids=len)
def test_a_path_of_many_parts(path):
    why = UrlActionDetector(SITE, SITE).why_action(f"{SITE}{path}/delete", has_session=True)
    assert why == "its URL says 'delete'"


def test_many_links_from_a_page_with_a_long_query():
    source = LinkSource(LONG_QUERY, None, is_fresh=True, nofollow=False)
    urls = [f"{SITE}{name}?sort={n}" for n in range(3000) for name in ("list", "other")]
    found = {suspect_pattern(Link(url, "", "a", "7", ""), url, source) for url in urls}
    assert found == {None, Pattern(1, f"{SITE}*?sort=*")}


def test_many_downloads_from_a_page_with_a_long_query():
    links = [Link(f"{SITE}{n}.pdf?copy=a7", "", "a", "", "") for n in range(10_000)]
    assert not Novelty().has_new_media(LONG_QUERY, links)


@pytest.mark.parametrize("query", ["cache" * 100_000, "t=." + "1" * 500_000 + "x"], ids=len)
def test_a_long_parameter_that_is_nearly_a_cache_buster(query):
    novelty, image = Novelty(), f"{SITE}image?{query}"
    assert novelty.has_new_images([f"{image}&nocache=1"])
    assert not novelty.has_new_images([f"{image}&nocache=2"])


@pytest.mark.parametrize("line", ["\xa0User-agent: a{}\n", "user agent a{}\n"])
def test_a_robots_group_of_many_agents_in_an_odd_spelling(line):
    agents = "".join(map(line.format, range(10_000))) + line.replace("a{}", "sitespider")
    rules = RobotsRules(agents + "Crawl-delay: 2\n" * 30_000 + "Disallow: /no")
    assert (rules.delay, rules.allows(f"{SITE}no"), rules.allows(SITE)) == (2, False, True)


def test_layers_of_compression_are_limited():
    body = b"text"
    for _ in range(5):
        body = gzip.compress(body)
    assert decode_content(body, "gzip, identity, " * 5, 1000) == b"text"
    with pytest.raises(CodingError, match="over 5 layers"):
        decode_content(gzip.compress(body), "gzip," * 6, 1000)


def test_a_table_of_very_many_columns(tmp_path):
    (file := tmp_path / "urls.tsv").write_text(f"{SITE}\t" * 100_000 + f"\n{SITE}b")
    assert read_url_list(str(file)) == [SITE, f"{SITE}b"]


def test_nested_headings():
    body = f"<title>Access denied</title>{'<h1><div>' * 1500}<script>{'a | ' * 500_000}</script>"
    assert detect_barrier(SITE + "b-" * 5000, body.encode(), HTML_IN_UTF_8) == LOGIN_PAGE


@pytest.mark.parametrize(("others", "chosen"), [(19, "login"), (20, "other")])
def test_only_the_first_forms_with_a_password_are_read(others, chosen):
    form = "<form action=/{}><input type=password></form>"
    markup = form.format("other") * others + form.format("login")
    assert find_login_form(Document(SITE, markup.encode(), HTML_IN_UTF_8)).action == SITE + chosen


def test_patterns_keep_no_state_for_each_character():
    size = 200_000
    body = json.dumps({"query": "#\n " * (size // 3) + "{ posts }"})
    request = BrowserRequest(url=SITE, method="POST", kind="Fetch", headers={}, body=body)
    tracemalloc.start()
    try:
        assert is_graphql_query(request)
        assert redact(f"?to=%3Fpassword%3D{'a' * size}%26b") == "?to=%3Fpassword%3DREDACTED%26b"
        assert tracemalloc.get_traced_memory()[1] < 10 * size
    finally:
        tracemalloc.stop()


def test_a_long_number_in_an_option():
    with pytest.raises(UsageError, match="needs a time"):
        read_options({"delay": "0" * 300_000 + "!"})
