"""Batching commits, and what the frontier does when the writer is slow, away or failing."""

import asyncio
import pickle

from sitespider.errors import CrawlError
from sitespider.frontier import budget
from sitespider.policy.concurrency import prefetch_limit
from sitespider.store.workers import HEARTBEAT_TIMEOUT
from tests.support.simulation import Reply, pages_of


def stall(worker, *, after_commits, seconds):
    """Hold up one commit. Returns a list that gets the times at which that begins and ends."""
    span, writer = [], worker.writer

    async def before_commit(batch):
        is_stalled = len(writer.batch_sizes) == after_commits
        if is_stalled:
            now = asyncio.get_running_loop().time()
            span.extend([now, now + seconds])
        await asyncio.sleep(seconds if is_stalled else 0.001)

    writer.before_commit = before_commit
    return span


def test_a_wide_site_is_committed_in_large_batches(simulate):
    pages = pages_of(2000, fan=2000)
    crawl = simulate(lambda sent: Reply(pages[sent.path], wait=0.005))
    crawl.run(worker := crawl.worker())
    sizes = worker.writer.batch_sizes
    assert sum(sizes) == len(pages)
    assert sum(size for size in sizes if size >= 64) > 0.9 * len(pages)


def test_a_chain_does_not_wait_for_the_commit_interval(simulate):
    pages = pages_of(50, fan=1)
    crawl = simulate(lambda sent: Reply(pages[sent.path], wait=0.01))
    crawl.run()
    assert crawl.log[-1].time - crawl.log[0].time < 50 * 0.015


def test_fetching_stops_while_too_many_bytes_wait_for_the_writer(simulate, monkeypatch):
    monkeypatch.setattr(budget, "_MAX_BYTES", 20_000)
    pages = pages_of(300, fan=300)
    crawl = simulate(lambda sent: pages[sent.path])
    worker = crawl.worker()
    span = stall(worker, after_commits=2, seconds=5)
    assert crawl.run(worker) is None
    assert len([sent for sent in crawl.log if sent.time < span[1]]) < 50
    assert crawl.paths() == set(pages)


def test_results_are_parsed_here_while_the_writer_is_behind(simulate):
    pages = pages_of(380, fan=380)
    crawl = simulate(lambda sent: pages[sent.path])
    worker, parsed = crawl.worker(), []

    async def slow_commit(batch):
        parsed.extend(pickle.loads(each).page is not None for each in batch.pickled_results)
        await asyncio.sleep(2)

    worker.writer.before_commit = slow_commit
    crawl.run(worker)
    assert not any(parsed[:200]) and all(parsed[210:])
    assert crawl.paths() == set(pages)


def test_nothing_is_sent_once_the_lease_has_run_out(simulate):
    pages = pages_of(300, fan=300)
    crawl = simulate(lambda sent: Reply(pages[sent.path], wait=1))
    worker = crawl.worker()
    span = stall(worker, after_commits=8, seconds=60)
    assert crawl.run(worker) is None
    assert not [sent for sent in crawl.log if span[0] + HEARTBEAT_TIMEOUT < sent.time < span[1]]
    assert sorted(sent.path for sent in crawl.log) == sorted(pages)


def test_a_worker_that_was_taken_for_dead_drops_its_claims_and_goes_on(simulate):
    pages = pages_of(1500, fan=1500)
    crawl = simulate(lambda sent: Reply(pages[sent.path], wait=0.1))
    silent, other = crawl.worker(), crawl.worker()
    stall(silent, after_commits=8, seconds=HEARTBEAT_TIMEOUT + 3)
    assert crawl.run(silent, other) is None
    assert crawl.paths() == set(pages)
    assert max(sent.beside for sent in crawl.log) < 8
    # Only what it had claimed can have been fetched again.
    assert len(crawl.log) - len(pages) <= prefetch_limit(8, is_site=True)
    assert sum(silent.writer.batch_sizes[10:]) > 0


def test_a_failed_commit_ends_the_run_and_loses_no_url(simulate):
    pages = pages_of(100)
    crawl = simulate(lambda sent: pages[sent.path])
    worker = crawl.worker()

    async def fail_later(batch):
        if len(worker.writer.batch_sizes) == 4:
            raise CrawlError("The disk is full.")

    worker.writer.before_commit = fail_later
    assert str(crawl.run(worker)) == crawl.crawl.info().problem == "The disk is full."
    assert crawl.paths("pending")
    assert crawl.run() is None
    assert crawl.paths() == set(pages)


def test_a_pause_that_another_process_asks_for_commits_what_was_fetched(simulate):
    pages = pages_of(200)

    def site(sent):
        if len(crawl.log) == 50:
            crawl.crawl.update(pause_asked=True)
        return pages[sent.path]

    crawl = simulate(site)
    assert crawl.run() is None
    assert crawl.paths() == {sent.path for sent in crawl.log} != set(pages)


def test_a_fault_of_our_own_in_a_commit_ends_the_run_with_a_sentence(simulate, caplog):
    crawl = simulate(lambda sent: "")
    worker = crawl.worker()

    async def crash(batch):
        raise KeyError("x")

    worker.writer.before_commit = crash
    assert "please report this" in str(crawl.run(worker))
    assert "Traceback" in caplog.text
