"""Searches with a user's regular expressions, under a limit on CPU time.

`re` has no timeout, but it runs signal handlers while it matches. So a timer samples the main
thread, and interrupts a search that it finds twice. A search itself costs no system call.
"""

import atexit
import os
import re
import signal
import threading
from collections.abc import Iterable
from types import FrameType

from sitespider import limits
from sitespider.errors import SlowPatternError
from sitespider.policy.tokens import redact
from sitespider.text import printable

# Seconds of CPU time between samples, until one finds a search in progress.
_SAMPLE_INTERVAL = 0.2
_MAX_SHOWN = 300


class UserRegexes:
    """The patterns of one option. `source` names the option, and `next_step` ends the error."""

    def __init__(
        self, patterns: Iterable[str | re.Pattern[str]], source: str, next_step: str = "resume"
    ) -> None:
        self._patterns = [re.compile(pattern) for pattern in patterns]
        self._source = source
        self._next_step = next_step
        self._failure: str | None = None

    def __bool__(self) -> bool:
        return bool(self._patterns)

    def search(self, text: str) -> bool:
        """Whether any pattern is found in the text.

        Raises SlowPatternError if that takes too long, except outside the main thread. Later calls
        then raise it at once, so that work in flight does not wait for the limit again.
        """
        if self._failure:
            raise SlowPatternError(self._failure)
        if not _timer.is_running and self._patterns:
            _timer.start(_SAMPLE_INTERVAL)
        for pattern in self._patterns:
            try:
                if pattern.search(text):
                    return True
            except TimeoutError:
                self._failure = self._describe_failure(pattern, text)
                raise SlowPatternError(self._failure) from None
        return False

    def _describe_failure(self, pattern: re.Pattern[str], text: str) -> str:
        shown = printable(redact(text))
        if len(shown) > _MAX_SHOWN:
            shown = f"{shown[:_MAX_SHOWN]}…"
        return (
            f"The pattern '{pattern.pattern}' in {self._source} takes too long on '{shown}': "
            f"rewrite it with no nested repeat, such as (a+)+, and no leading .*, then "
            f"{self._next_step}."
        )


class _SearchTimer:
    """Raises TimeoutError in a call of `UserRegexes.search` that outlasts `PATTERN_TIME`.

    It counts CPU time, so a suspended or busy machine does not set it off.
    """

    def __init__(self) -> None:
        self.is_running = False
        self._sampled_search: FrameType | None = None

    def start(self, seconds: float) -> None:
        # Python runs signal handlers only in the main thread.
        if threading.current_thread() is threading.main_thread():
            self.is_running = True
            signal.signal(signal.SIGVTALRM, self._sample)
            signal.siginterrupt(signal.SIGVTALRM, False)
            signal.setitimer(signal.ITIMER_VIRTUAL, seconds)

    def stop(self) -> None:
        if self.is_running:
            self.is_running = False
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)

    def _sample(self, _: int, frame: FrameType | None) -> None:
        self.is_running = False
        if frame is None or frame.f_code is not UserRegexes.search.__code__:
            return
        if frame is self._sampled_search:
            raise TimeoutError
        self._sampled_search = frame
        self.start(limits.PATTERN_TIME)


_timer = _SearchTimer()
# Python removes its signal handlers as it exits, and the signal would then kill the process.
atexit.register(_timer.stop)
# A forked process inherits no timer.
os.register_at_fork(after_in_child=_timer.stop)
