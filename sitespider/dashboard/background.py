"""Renders slow pages in background threads, while the browser polls for the result."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from time import monotonic

from flask import copy_current_request_context, current_app, request

from sitespider.reports.core.derived_tables import on_progress

# Seconds that a request waits for its job, and that a finished job waits to be collected.
_WAIT = 0.6
_KEEP_RESULT = 15


class BackgroundJob:
    """One page being rendered in a thread. `label`, `done` and `total` show its progress."""

    def __init__(self, work: Callable[[], str]) -> None:
        self.future: Future[str] = Future()
        self.ended_at: float | None = None
        self.label, self.done, self.total = "", 0, 0
        # A daemon thread, because an executor would delay Ctrl-C until the work was done.
        threading.Thread(target=self._run, args=(work,), daemon=True).start()

    @property
    def is_stale(self) -> bool:
        return self.ended_at is not None and monotonic() - self.ended_at > _KEEP_RESULT

    def _run(self, work: Callable[[], str]) -> None:
        on_progress.set(self._record_progress)
        try:
            self.future.set_result(work())
        except Exception as error:
            self.future.set_exception(error)
        self.ended_at = monotonic()

    def _record_progress(self, label: str, done: int, total: int) -> None:
        self.label, self.done, self.total = (label, done, total) if done < total else ("", 0, 0)


class BackgroundJobs:
    """The jobs in progress, by URL, so that polling does not start the same work again."""

    def __init__(self) -> None:
        self._jobs: dict[str, BackgroundJob] = {}
        self._lock = threading.Lock()

    def result_or_job(self, key: str, work: Callable[[], str]) -> str | BackgroundJob:
        """Start or join the job for `key`. Return its result, or the job if that takes long."""
        with self._lock:
            self._jobs = {each: job for each, job in self._jobs.items() if not job.is_stale}
            job = self._jobs[key] = self._jobs.get(key) or BackgroundJob(work)
        if not wait([job.future], _WAIT).done:
            return job
        with self._lock:
            self._jobs.pop(key, None)
        return job.future.result()


def run_in_background(work: Callable[[], str]) -> str | BackgroundJob:
    """Return the result of `work` for the current request, or its job if that is still running."""
    jobs: BackgroundJobs = current_app.extensions["background_jobs"]
    return jobs.result_or_job(request.full_path, copy_current_request_context(work))
