"""The writer's transaction, with lost commits and dead workers."""

from contextlib import contextmanager

import pytest

from sitespider.ipc.messages import CommitBatch
from sitespider.store.database import ConnectionLostError
from sitespider.store.workers import HEARTBEAT_TIMEOUT
from tests.support.server import page
from tests.support.simulation import ORIGIN, pages_of
from tests.support.writer import batch_of, claims_in, crawl_to_the_end, new_crawl, writer_for


def lose_commits(db, *, every, is_applied):
    """Break the connection in every nth commit: before the server applies it, or just after."""
    transaction, count = db.transaction, 0

    @contextmanager
    def unreliable():
        nonlocal count
        count += 1
        is_lost = count % every == 0
        with transaction():
            yield
            if is_lost and not is_applied:
                raise ConnectionLostError("lost")
        if is_lost:
            raise ConnectionLostError("lost")

    db.transaction = unreliable


@pytest.mark.both_stores
@pytest.mark.parametrize("is_applied", [False, True])
def test_a_batch_is_applied_once_though_commits_are_lost(store, is_applied):
    pages = {path: html + page("/", "/p/1") for path, html in pages_of(30, fan=2).items()}
    with new_crawl(start_url=ORIGIN) as (crawl, writer):
        expected = crawl_to_the_end(crawl, writer, pages)
    with new_crawl(store, start_url=ORIGIN) as (crawl, writer):
        crawl.db.now = iter(range(10**6)).__next__
        lose_commits(crawl.db, every=2, is_applied=is_applied)
        assert crawl_to_the_end(crawl, writer, pages) == expected
    assert expected[0] == sorted(pages)


def test_a_connection_that_always_breaks_is_given_up():
    with new_crawl(start_url=ORIGIN) as (crawl, writer):
        lose_commits(crawl.db, every=1, is_applied=False)
        with pytest.raises(ConnectionLostError):
            writer.commit(CommitBatch())


class Clock:
    def __init__(self, db):
        self.time = int(db.now()) + 1
        db.now = lambda: self.time

    def beat_for(self, seconds, writer):
        """Commit once a second, and give all that is claimed meanwhile."""
        claims = []
        for _ in range(seconds):
            self.time += 1
            claims += claims_in(writer.commit(CommitBatch()))
        return claims


def test_a_silent_workers_claims_go_to_another_after_the_lease_and_the_first_result_counts():
    with new_crawl(start_url=ORIGIN) as (crawl, silent):
        clock, other = Clock(crawl.db), writer_for(crawl)
        [claim] = claims_in(silent.commit(CommitBatch()))
        assert clock.beat_for(HEARTBEAT_TIMEOUT, other) == []
        assert clock.beat_for(1, other) == [claim]

        assert silent.commit(batch_of([(claim, page(title="First"))])).lost_claims
        assert other.commit(batch_of([(claim, page(title="Second"))])).is_done
        assert [row.title for row in crawl.rows()] == ["First"]


def test_silence_does_not_count_while_the_database_kept_everyone_waiting():
    with new_crawl(start_url=ORIGIN) as (crawl, first):
        clock, second = Clock(crawl.db), writer_for(crawl)
        first.commit(CommitBatch())
        second.commit(CommitBatch())
        clock.time += 10 * HEARTBEAT_TIMEOUT
        assert clock.beat_for(2, second) == []
        assert not first.commit(CommitBatch()).lost_claims


def test_elapsed_time_leaves_out_the_gap_between_runs():
    with new_crawl(start_url=ORIGIN) as (crawl, writer):
        clock = Clock(crawl.db)
        clock.beat_for(4, writer)
        writer.leave(None, None)
        clock.time += 1000
        clock.beat_for(3, writer_for(crawl))
        assert crawl.info().elapsed == pytest.approx(3 + 2)


def test_workers_together_claim_no_more_than_max_pages():
    with new_crawl(start_url=ORIGIN, max_pages=5) as (crawl, first):
        [home] = claims_in(first.commit(CommitBatch()))
        answer = first.commit(batch_of([(home, pages_of(20, fan=20)["/"])]))
        assert len(claims_in(answer)) == 4
        assert claims_in(writer_for(crawl).commit(CommitBatch())) == []
