"""Telling an outage from broken links, in virtual time."""

from contextlib import ExitStack
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.server import page
from tests.support.simulation import Reply, pages_of, simulations

FAILURES = [Reply(error="refused"), Reply(error="timeout", wait=30), Reply(status=502)]


def without_query(sent):
    return sent.path.partition("?")[0]


@settings(max_examples=20)
@given(
    failure=st.sampled_from(FAILURES),
    fan=st.sampled_from([1, 3, 30]),
    begins_after=st.integers(1, 30),
    lasts=st.floats(0.1, 40),
)
def test_an_outage_breaks_no_link(failure, fan, begins_after, lasts):
    pages = pages_of(40, fan)

    def site(sent):
        log = crawl.log
        is_down = len(log) > begins_after and sent.time < log[begins_after].time + lasts
        return failure if is_down else pages[without_query(sent)]

    with ExitStack() as stack:
        crawl = simulations(stack)(site)
        assert crawl.run() is None
        assert crawl.paths() == set(pages)


def test_a_site_that_is_down_gets_one_probe_at_a_time_ever_more_rarely(simulate):
    pages = pages_of(60, fan=59)
    crawl = simulate(lambda sent: pages[sent.path] if len(crawl.log) < 20 else FAILURES[0])
    assert "has been down for 2:00 (refused)" in str(crawl.run())
    later = [sent for sent in crawl.log if sent.time > crawl.log[20].time + 5]
    gaps = [second.time - first.time for first, second in pairwise(later)]
    assert {sent.beside for sent in later} == {0}
    assert gaps[0] < 3 and gaps[-1] == pytest.approx(10, abs=0.3)
    assert not crawl.paths("broken")

    crawl.site = lambda sent: pages[without_query(sent)]
    assert crawl.run() is None
    assert crawl.paths() == set(pages)


def test_many_failing_pages_are_no_outage_and_each_backs_off(simulate):
    broken = [f"/broken/{n}" for n in range(40)]
    crawl = simulate(
        lambda sent: page(*broken) if without_query(sent) == "/" else Reply(status=500)
    )
    assert crawl.run() is None
    assert crawl.paths("broken") == set(broken)
    for path in broken:
        waits = [second - first for first, second in pairwise(crawl.times_of(path))]
        assert waits[0] >= 0.5 and waits[1] >= 1


def test_a_cached_home_page_does_not_hide_an_outage(simulate):
    home = Reply(page("/a", "/b"), headers={"Age": "30"})
    crawl = simulate(lambda sent: home if sent.path == "/" else Reply(status=502))
    assert "has been down" in str(crawl.run())
    assert crawl.paths("pending") == {"/a", "/b"}


def test_a_site_that_only_rejects_the_probes_query_is_up(simulate):
    crawl = simulate(lambda sent: page("/bad") if sent.path == "/" else Reply(status=500))
    assert crawl.run() is None
    assert crawl.paths("broken") == {"/bad"}


def test_a_home_page_that_breaks_is_no_outage(simulate):
    def site(sent):
        if (sent.path, sent.attempt) == ("/", 1):
            return page("/fine", "/bad")
        return page() if sent.path == "/fine" else Reply(status=500)

    crawl = simulate(site)
    assert crawl.run() is None
    assert crawl.paths("broken") == {"/bad"}


def test_redirects_to_a_maintenance_page_are_an_outage_and_are_fetched_again(simulate):
    pages = pages_of(12)

    def down_after_the_first(sent):
        if sent.path == "/sorry":
            return Reply(status=503)
        return (
            pages["/"] if len(crawl.log) == 1 else Reply(status=302, headers={"Location": "/sorry"})
        )

    crawl = simulate(down_after_the_first)
    assert "has been down" in str(crawl.run())
    assert not crawl.paths("redirect")
    crawl.site = lambda sent: pages.get(without_query(sent))
    assert crawl.run() is None
    assert (crawl.paths(), crawl.paths("broken")) == (set(pages), set())


@pytest.mark.parametrize(("error", "attempts"), [("refused", 3), ("timeout", 1), ("tls", 1)])
def test_a_dead_outside_host_is_not_waited_for(simulate, error, attempts):
    link = "https://b.example/"
    crawl = simulate(
        lambda sent: page(link) if sent.path == "/" else Reply(error=error), check="external"
    )
    assert crawl.run() is None
    assert (crawl.paths("broken"), len(crawl.times_of(link))) == ({link}, attempts)
