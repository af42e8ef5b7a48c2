"""A host's queue: order, backoff, and the count of held tasks."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitespider.frontier.queue import HostQueue
from sitespider.frontier.task import Phase, Task
from sitespider.store.queue import Claim


def queue_of(size):
    queue = HostQueue()
    queue.add(Task(Claim(n, f"https://a.example/{n}", "row"), None) for n in range(size))
    return queue


def fail(queue, task, now):
    task.started_at = task.failed_at = now
    queue.put_back(task)


def test_backoff_doubles_up_to_four_seconds():
    queue, now, waits = queue_of(1), 0, []
    for _ in range(6):
        fail(queue, queue.pop(now), now)
        waits.append(queue.next_retry_at - now)
        now = queue.next_retry_at
    assert waits == [0.5, 1, 2, 4, 4, 4]


def test_other_tasks_go_during_a_backoff_and_the_retry_first_after_it():
    queue = queue_of(4)
    fail(queue, queue.pop(0), 0)
    assert [queue.pop(now).claim.id for now in (0.1, 0.5, 0.5)] == [1, 0, 2]


def test_a_task_that_is_put_back_without_a_failure_goes_next():
    queue = queue_of(2)
    queue.put_back(queue.pop(0))
    assert (queue.pop(0).claim.id, queue.next_retry_at) == (0, math.inf)


def test_resetting_failures_keeps_the_backoff():
    queue = queue_of(1)
    task = queue.pop(0)
    task.failures, task.is_on_last_try = 2, True
    fail(queue, task, 0)
    queue.reset_failures()
    assert (task.failures, task.is_on_last_try, task.backoff) == (0, False, 0.5)


@given(st.lists(st.sampled_from(["pop", "pop", "fail", "put back", "done", "drop"]), max_size=40))
def test_every_task_is_held_until_it_is_done_or_dropped(steps):
    queue, waiting, in_flight = queue_of(8), set(range(8)), []
    for now, step in enumerate(steps, start=1):
        if step == "pop" and waiting:
            in_flight.append(task := queue.pop(now))
            task.started_at = now
            waiting.remove(task.claim.id)
        elif step == "drop":
            queue.drop(lambda task: task.claim.id % 3 == 0)
            waiting -= {0, 3, 6}
        elif step == "done" and in_flight:
            in_flight.pop()
            queue.task_done()
        elif step != "pop" and in_flight:
            task = in_flight.pop(0)
            if step == "fail":
                task.failed_at = now
            queue.put_back(task)
            waiting.add(task.claim.id)
        assert queue.held == len(waiting) + len(in_flight)


def test_a_task_cannot_skip_a_phase():
    with pytest.raises(AssertionError, match="cannot go from"):
        queue_of(1).pop(0).move_to(Phase.SCRAPING)
