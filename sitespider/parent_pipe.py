"""Ending a child process with its parent, whatever the child is doing and however the parent ends.

The parent holds the write end of a pipe, and never writes to it. The system closes that end when
the parent exits. Linux's PR_SET_PDEATHSIG would instead fire when the starting *thread* exits.
"""

import fcntl
import os
import select
import signal
import sys
import threading
from io import FileIO


def open_parent_pipe() -> tuple[FileIO, FileIO]:
    """In the parent: return the child's end of a new pipe, and the end to keep open.

    Each child needs its own.
    """
    read_end, write_end = os.pipe()
    kept = FileIO(write_end, "w")
    # A forked copy of the parent would otherwise keep the child alive.
    os.register_at_fork(after_in_child=kept.close)
    return FileIO(read_end), kept


def end_with_parent(parent_pipe: int) -> None:
    """In the child: be killed as soon as the parent's end of this file descriptor closes."""
    if sys.platform == "linux":
        # The kernel sends the signal, so no Python code has to run. See O_ASYNC in fcntl(2).
        fcntl.fcntl(parent_pipe, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(parent_pipe, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(parent_pipe, fcntl.F_SETFL, os.O_ASYNC)
        _die_if_closed(parent_pipe, timeout_ms=0)  # It may have closed already.
    else:
        # A thread must wait for any C code that holds Python's lock.
        threading.Thread(target=_die_if_closed, args=(parent_pipe, None), daemon=True).start()


def _die_if_closed(parent_pipe: int, timeout_ms: int | None) -> None:
    poll = select.poll()
    poll.register(parent_pipe, select.POLLIN)
    if poll.poll(timeout_ms):
        os.kill(os.getpid(), signal.SIGKILL)
