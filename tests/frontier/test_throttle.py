"""A host's throttle: its connections, its delay, and how it reacts to failures."""

from itertools import pairwise

import pytest

from sitespider.frontier.throttle import Throttle
from tests.support.server import page
from tests.support.simulation import Reply, pages_of


def throttle_of(slots):
    throttle = Throttle("https://a.example")
    throttle.slots = slots
    return throttle


def test_failures_of_requests_that_were_in_flight_together_halve_the_limit_once():
    throttle = throttle_of(8)
    for now in (1.0, 1.1, 1.2):
        throttle.slow_down(0.5, now, is_rate_limited=False)
    assert (throttle.limit, throttle.ready_at) == (4, 0)


def test_with_one_connection_left_the_gap_doubles_up_to_ten_seconds():
    throttle, gaps = throttle_of(1), []
    for now in range(0, 1000, 100):
        throttle.slow_down(now, now, is_rate_limited=False)
        gaps.append(throttle.ready_at - now)
    assert gaps == pytest.approx([0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4, 10, 10])


def test_successes_restore_the_limit_and_remove_the_gap():
    throttle = throttle_of(8)
    for now in range(4):
        throttle.slow_down(now, now, is_rate_limited=True)
    for _ in range(60):
        throttle.speed_up()
    throttle.acquire(100)
    assert throttle.limit == 8
    assert throttle.ready_at < 100


def test_a_request_does_not_shorten_a_wait_that_the_host_asked_for():
    throttle = throttle_of(8)
    throttle.delay = 1
    throttle.record_rate_limit(10, retry_after=30)
    throttle.start_delay(11)
    assert (throttle.ready_at, throttle.total_wait(25)) == (40, 30)


@pytest.mark.parametrize(("concurrency", "workers"), [(1, 1), (1, 2), (5, 1), (5, 2), (4, 3)])
def test_workers_together_keep_to_the_concurrency(simulate, concurrency, workers):
    pages = pages_of(60 * concurrency, fan=12)
    crawl = simulate(
        lambda sent: Reply(pages[sent.path], wait=0.01 * (1 + len(crawl.log) % 3)),
        concurrency=concurrency,
    )
    crawl.run(*(crawl.worker() for _ in range(workers)))
    assert sorted(sent.path for sent in crawl.log) == sorted(pages)
    assert max(sent.beside for sent in crawl.log) == concurrency - 1


@pytest.mark.parametrize("workers", [1, 2])
def test_a_delay_is_kept_and_not_much_exceeded(simulate, workers):
    pages = pages_of(8)
    crawl = simulate(lambda sent: pages[sent.path], delay=0.5)
    crawl.run(*(crawl.worker() for _ in range(workers)))
    gaps = [second.time - first.time for first, second in pairwise(crawl.log)]
    assert 0.5 <= min(gaps) <= max(gaps) < 0.8


def test_retry_after_holds_the_whole_host(simulate):
    pages, limited = pages_of(40, fan=39), Reply(status=429, headers={"Retry-After": "90"})
    crawl = simulate(
        lambda sent: limited if (sent.path, sent.attempt) == ("/p/9", 1) else pages[sent.path]
    )
    crawl.run()
    answered_at = crawl.times_of("/p/9")[0] + limited.wait
    assert not [sent for sent in crawl.log if answered_at + 0.001 < sent.time < answered_at + 90]
    assert crawl.paths() == set(pages)


def test_a_struggling_site_gets_fewer_connections_and_then_all_again(simulate):
    pages = pages_of(400, fan=400)

    def overloaded_at_first(sent):
        is_swamped = len(crawl.log) < 120 and sent.beside >= 2 and sent.attempt < 3
        return Reply(status=503) if is_swamped else pages.get(sent.path.partition("?")[0])

    crawl = simulate(overloaded_at_first)
    crawl.run()
    assert crawl.paths() == set(pages)
    assert len(crawl.log) < len(pages) + 40
    assert max(sent.beside for sent in crawl.log[-100:]) == 7


def test_an_outside_host_that_asks_for_a_long_wait_is_given_up(simulate):
    links = [f"https://b.example/{n}" for n in range(30)]
    limited = Reply(status=429, headers={"Retry-After": "600"})
    crawl = simulate(lambda sent: page(*links) if sent.path == "/" else limited, check="external")
    assert crawl.run() is None
    assert crawl.paths("unverified") == set(links)
    assert len(crawl.log) == 3


def test_the_run_stops_if_the_site_asks_for_hours(simulate):
    limited = Reply(status=503, headers={"Retry-After": "86400"})
    crawl = simulate(lambda sent: page("/a") if sent.path == "/" else limited)
    assert "asks us to wait" in str(crawl.run())
    assert crawl.paths("pending") == {"/a"}
