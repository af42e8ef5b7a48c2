"""Messages and progress bars. They go to stderr, so that a pipe gets only results."""

import atexit
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Timer
from time import monotonic
from typing import IO

import click
lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TextColumn

from sitespider.reports.core import derived_tables
from sitespider.text import printable

# In seconds.
_BAR_DELAY = 0.3
_NOTICE_DELAY = 1
_LINE_INTERVAL = 5


def say(message: str, colour: str | None = None) -> None:
    """Print a message on stderr."""
    with unless_closed(sys.stderr):
        styled = click.style(printable(message), fg=colour)
        click.echo(styled, file=sys.stderr, color=wants_colour())


@contextmanager
def unless_closed(stream: IO[str]) -> Iterator[None]:
    """Discard what is written to a pipe whose reader, such as `head`, has gone."""
    try:
        yield
    except BrokenPipeError:
        # Python would otherwise try to flush again on exit, and change the exit status.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def wants_colour() -> bool | None:
    """Return the `color` argument for `click.echo`, where None means only on a terminal."""
    return False if os.environ.get("NO_COLOR") else None


class Bar:
    """A progress bar on a terminal, and an occasional line elsewhere. A short job shows nothing."""

    def __init__(self) -> None:
        self._next_at = monotonic() + (_BAR_DELAY if sys.stderr.isatty() else _LINE_INTERVAL / 2)
        self._bar: Progress | None = None

    def update(self, done: int, total: int, text: str) -> None:
        if monotonic() < self._next_at:
            return
        if not sys.stderr.isatty():
            self._next_at = monotonic() + _LINE_INTERVAL
            say(text)
            return
        self._bar = self._bar or _start_bar()
        self._bar.update(
            self._bar.task_ids[0], completed=done, total=total, description=printable(text),
            refresh=True,
        )  # fmt: skip

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None


def _start_bar() -> Progress:
    bar = Progress(
        BarColumn(bar_width=20),
        TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
    )
    bar.add_task("")
    bar.start()
    return bar


def show_index_progress() -> None:
    """Show a progress bar or a notice whenever a derived table takes a while to build."""
    bars: dict[str, Bar] = {}
    notices: dict[str, Timer] = {}

    def show(label: str, done: int, total: int) -> None:
        if done >= total:
            bars.pop(label, Bar()).close()
            if label in notices:
                notices.pop(label).cancel()
        elif total == 1:  # One long query reports no progress, so a timer prints the notice.
            notice = notices[label] = Timer(_NOTICE_DELAY, say, [f"{label}…"])
            notice.daemon = True
            notice.start()
        else:
            text = f"{label}, which is done once: {done:,} of {total:,} pages"
            if label not in bars:
                bars[label] = Bar()
                atexit.register(bars[label].close)  # Ctrl-C must not leave the cursor hidden.
            bars[label].update(done, total, text)

    derived_tables.on_progress.set(show)
