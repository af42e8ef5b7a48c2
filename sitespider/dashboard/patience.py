"""Slow answers. The work goes on in a thread while the browser is told to ask again."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from time import monotonic

from flask import copy_current_request_context, current_app, request

from sitespider.reports.core.derived_tables import on_progress

# In seconds: how long a request waits, and how long an answer waits to be collected.
_WAIT, _KEPT = 0.6, 15


class Job:
    def __init__(self, work: Callable[[], str]) -> None:
        self.future: Future[str] = Future()
        self.ended_at: float | None = None
        self.label, self.done, self.total = "", 0, 0
        # Not an executor's thread, which would hold up Ctrl-C until its work was done.
        threading.Thread(target=self._run, args=(work,), daemon=True).start()

    @property
    def is_stale(self) -> bool:
        return self.ended_at is not None and monotonic() - self.ended_at > _KEPT

    def _run(self, work: Callable[[], str]) -> None:
        on_progress.set(self._note)
        try:
            self.future.set_result(work())
        except Exception as error:
            self.future.set_exception(error)
        self.ended_at = monotonic()

    def _note(self, label: str, done: int, total: int) -> None:
        self.label, self.done, self.total = (label, done, total) if done < total else ("", 0, 0)


class Patience:
    def __init__(self) -> None:
        self._jobs: dict[str, Job] = {}
        self._lock = threading.Lock()

    def ask(self, address: str, work: Callable[[], str]) -> str | Job:
        with self._lock:
            self._jobs = {each: job for each, job in self._jobs.items() if not job.is_stale}
            job = self._jobs[address] = self._jobs.get(address) or Job(work)
        if not wait([job.future], _WAIT).done:
            return job
        with self._lock:
            self._jobs.pop(address, None)
        return job.future.result()


def patiently(work: Callable[[], str]) -> str | Job:
    """What `work` gives for this request, or else the job that is still at it."""
    patience: Patience = current_app.extensions["patience"]
    return patience.ask(request.full_path, copy_current_request_context(work))
