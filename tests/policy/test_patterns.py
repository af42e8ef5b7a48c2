"""Which URL patterns are cut, with the writer run in process against a site that is a function."""

import random
import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitespider.policy.patterns import narrow_pattern_of, pattern_of, regex_for, regex_for_narrow
from sitespider.policy.urls import absolute
from sitespider.store.patterns import PatternStore
from tests.support.server import page, words
from tests.support.writer import batch_of, claims_in, new_crawl

SITE = "https://a.example"
NOINDEX = '<meta name="robots" content="noindex">'
SIZE = 60


def crawl(site, seed=0, **options):
    """The paths that were fetched, and the patterns that were cut. Replies come in any order."""
    pick, fetched = random.Random(seed), []
    with new_crawl(start_url=SITE, **options) as (stored, writer):
        held, pages = [], []
        while not (answer := writer.commit(batch_of(pages))).is_done:
            held += claims_in(answer)
            assert held and len(fetched) < 5000
            pick.shuffle(held)
            answered = [held.pop() for _ in range(min(len(held), pick.randint(1, 30)))]
            pages = [(claim, site(claim.url.removeprefix(SITE))) for claim in answered]
            fetched += [claim.url.removeprefix(SITE) for claim in answered]
        skipped = {row.url for row in stored.rows() if row.result in ("skipped", "pending")}
        assert skipped.isdisjoint(SITE + path for path in fetched)
        assert not stored.counts().pending
        cut = PatternStore(stored.db).cut_counts()
    return set(fetched), {name.removeprefix(SITE): urls for name, urls in cut.items()}


def articles(tools=(), view=None, head="", size=SIZE):
    """A site whose articles each link to their `tools`, which `view` answers."""

    def site(path):
        if path == "/":
            return head + page(*(f"/wiki/P{n}" for n in range(size)), text=words(0))
        number = int(re.search(r"\d+", path)[0])
        article = page(title=f"Article {number}", text=words(number + 1))
        article += "".join(f"<a {tool.format(number)}>tool</a>" for tool in tools)
        return head + (article if path == f"/wiki/P{number}" else view(path, article))

    return site


ARTICLES = {f"/wiki/P{n}" for n in range(SIZE)}


@pytest.mark.parametrize(
    ("tool", "view", "pattern", "sampled"),
    [
        (
            "href=?action=history",
            lambda path, _: NOINDEX + page(text=words(path)),
            "/wiki/*?action=history",
            10,
        ),
        ("href=?print=1", lambda _, article: article, "/wiki/*?print=*", 10),
        (
            "href=?reply={} rel=nofollow",
            lambda path, article: f"<link rel=canonical href={path.split('?')[0]}>{words(path)}",
            "/wiki/*?reply=*",
            3,
        ),
        ("href=/wiki/Links:P{}", lambda path, _: NOINDEX + words(path), "/wiki/Links:*", 10),
        ("href=/wiki/P{}/source", lambda path, _: NOINDEX + words(path), "/*/source", 10),
    ],
)
def test_machinery_is_sampled_and_cut_whatever_the_order(tool, view, pattern, sampled):
    (fetched, cut), *others = (crawl(articles([tool], view), seed) for seed in range(3))
    assert cut == {pattern: SIZE - sampled}
    assert fetched > ARTICLES
    assert others == [(fetched, cut)] * 2


def test_a_named_pattern_is_fetched_and_the_others_are_still_cut():
    site = articles(["href=?print=1", "href=?raw=1"], lambda _, article: article)
    fetched, cut = crawl(site, fetch_pattern=[f"{SITE}/wiki/*?print=*"])
    assert list(cut) == ["/wiki/*?raw=*"]
    assert sum("print" in path for path in fetched) == SIZE


@pytest.mark.parametrize("tool", ["href=?tab=reviews", "href=?lang=de rel=nofollow"])
def test_variants_with_text_of_their_own_are_all_fetched(tool):
    fetched, cut = crawl(articles([tool], lambda path, _: page(text=words(path))))
    assert (len(fetched), cut) == (2 * SIZE + 1, {})


def test_variants_with_a_path_and_a_title_of_their_own_are_fetched_however_little_they_say():
    def uses(path, _):
        return page(title=f"Uses of {path}", text="None")

    site = articles(["href=/wiki/uses/P{}"], uses, size=300)
    assert len(crawl(site)[0]) == 601


@pytest.mark.parametrize("url", ["/item/{}", "/?p={}", "/show?ref=x{}"])
def test_a_page_that_a_real_page_links_to_is_fetched_whatever_its_like_gave(url):
    def site(path):
        links = [url.format(n) for n in range(300)] if path == "/" else []
        return NOINDEX * (not links) + page(*links, text=words(path))

    assert len(crawl(site)[0]) == 301


def test_listings_that_say_noindex_are_followed_while_they_lead_to_new_pages():
    def site(path):
        if path.startswith("/post"):
            return page(text=words(path))
        number = int(path.partition("=")[2] or 0)
        onward = [f"/?page={number + 1}"] * (number < 150)
        return NOINDEX * bool(number) + page(f"/post/{number}", *onward)

    assert {f"/post/{n}" for n in range(151)} <= crawl(site)[0]


@pytest.mark.parametrize("link", ['rel="next nofollow">Weiter', "rel=nofollow>{}"])
def test_a_nofollow_pager_is_followed_past_pages_that_list_nothing_new(link):
    def site(path):
        if path.startswith("/post"):
            return page(text=words(path))
        number = int(path.partition("=")[2] or 1)
        posts = [f"/post/{n}" for n in (range(30) if path == "/" else [number])]
        onward = f'<a href="/?seite={number + 1}" {link.format(number + 1)}</a>'
        return NOINDEX * (number > 1) + page(*posts) + onward * (number < 40)

    assert "/post/40" in crawl(site)[0]


def test_a_site_that_says_noindex_and_nofollow_on_its_start_page_is_judged_by_its_text():
    head = '<meta name="robots" content="noindex, nofollow">'
    site = articles(["href=?tab=reviews"], lambda path, _: page(text=words(path)), head)
    assert len(crawl(site)[0]) == 2 * SIZE + 1


def test_reorderings_are_cut_and_every_product_is_found():
    def site(path):
        if path.startswith("/product"):
            return page(text=words(path))
        order = re.search(r"sort=([\w.]+)", path)
        products = list(range(40))
        random.Random(order and order[1]).shuffle(products) if order else None
        shown = products[int(path.endswith("page=2")) * 20 :][:20]
        cards = "".join(
            f'<p><a href="/product/{n}">{words(n, 2)}</a> {words(-n, 5)}' for n in shown
        )
        sorts = (f"/?sort={key}{'.' + order[1] if order else ''}" for key in "abcdefgh")
        return page("/?page=2", *sorts, title="Shop") + cards

    fetched, cut = crawl(site)
    kinds = Counter("sort" if "sort" in path else path[:8] for path in fetched)
    assert kinds["/product"] == 40
    assert kinds["sort"] <= 20 and cut


def test_a_calendars_event_is_found_behind_many_empty_months():
    def site(path):
        month = int(path.rpartition("=")[2]) if "=" in path else 0
        text = words("fair") if month == 200 else "No events"
        return page(f"/cal?view=grid&month={month + 1}", text=text)

    fetched, cut = crawl(site)
    assert "/cal?view=grid&month=200" in fetched
    assert list(cut) == ["/cal?month=*&view=*"]


@pytest.mark.parametrize(
    ("path", "pattern"),
    [
        ("/index.php?title=Ash&action=history", "/index.php?action=history&title=*"),
        ("/2024/05/a-post/?replytocom=7", "/N/*?replytocom=*"),
        ("/index.php/Special:WhatLinksHere/Ash", "/index.php/Special:WhatLinksHere/*"),
        ("/wp-admin/post.php?post=1&action=trash", "/wp-admin/post.php?action=trash&post=*"),
        ("/a-long-slug", "/*"),
        ("/cal?y=2020", "/cal?y=*"),
    ],
)
def test_a_urls_pattern(path, pattern):
    assert pattern_of(SITE + path) == SITE + pattern
    assert "=" not in pattern or not re.search(regex_for(SITE + pattern), SITE + path.split("?")[0])


PIECES = ["/", "/", "?", "&", "=", "a", "N", "12", "-", ":", ".php", "do=", "(", "%5B", "*", "é"]


@given(st.lists(st.sampled_from(PIECES), max_size=10), st.booleans(), st.booleans())
def test_a_patterns_regex_matches_its_url(pieces, any_page, any_query):
    url = absolute(SITE + re.sub("/+", "/", f"/{''.join(pieces)}"))
    assert re.search(regex_for(pattern_of(url, any_page=any_page, any_query=any_query)), url)
    assert re.search(regex_for_narrow(narrow_pattern_of(url)), url)


def test_the_regex_for_one_action_matches_no_other():
    urls = [
        f"{SITE}{path}"
        for path in ("/p/5", "/p/5/edit", "/p/purge", "/w?do=old&id=a", "/w?do=old&id=a&undo=1")
    ]
    for url in urls:
        regex = regex_for_narrow(narrow_pattern_of(url))
        assert [each for each in urls if re.search(regex, each)] == [url]
