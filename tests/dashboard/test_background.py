"""Background jobs, with no server."""

import threading

import pytest

from sitespider.dashboard.background import BackgroundJob, BackgroundJobs
from sitespider.errors import UsageError
from sitespider.reports.core.derived_tables import on_progress
from tests.support.shell import wait_for


def test_slow_work_is_done_once_and_says_how_far_it_is():
    jobs, may_end, runs = BackgroundJobs(), threading.Event(), []

    def work():
        runs.append(1)
        on_progress.get()("Indexing text", 3, 10)
        may_end.wait()
        return "answer"

    job = jobs.result_or_job("/slow", work)
    assert isinstance(job, BackgroundJob)
    wait_for(lambda: (job.label, job.done, job.total) == ("Indexing text", 3, 10))
    may_end.set()
    job.future.result()
    assert (jobs.result_or_job("/slow", work), len(runs)) == ("answer", 1)


def test_a_failure_is_raised_in_the_request():
    def work():
        raise UsageError("No.")

    jobs = BackgroundJobs()
    with pytest.raises(UsageError):
        wait_for(lambda: not isinstance(jobs.result_or_job("/", work), BackgroundJob))
