"""Messages and progress bars. They go to stderr, so that a pipe gets only results."""

import atexit
import os
import sys
from threading import Timer
from time import monotonic
from typing import TYPE_CHECKING

import click

from sitespider.reports.core import derived_tables
from sitespider.text import printable

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_FOR = 0.3
_NOTICE_AFTER = 1
_LINE_EVERY = 5


def say(message: str, colour: str | None = None) -> None:
    click.echo(click.style(printable(message), fg=colour), file=sys.stderr, color=wants_colour())


def wants_colour() -> bool | None:
    """For `click.echo`, to which None means only on a terminal."""
    return False if os.environ.get("NO_COLOR") else None


class Bar:
    """A progress bar on a terminal, and a line now and then elsewhere. A short job has none."""

    def __init__(self) -> None:
        self._next_at = monotonic() + (_QUIET_FOR if sys.stderr.isatty() else _LINE_EVERY / 2)
        self._bar: Progress | None = None

    def update(self, done: int, total: int, text: str) -> None:
        if monotonic() < self._next_at:
            return
        if not sys.stderr.isatty():
            self._next_at = monotonic() + _LINE_EVERY
            say(text)
            return
        self._bar = self._bar or _started_bar()
        self._bar.update(
            self._bar.task_ids[0], completed=done, total=total, description=printable(text),
            refresh=True,
        )  # fmt: skip

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None


def _started_bar() -> "Progress":
    # Rich is slow to import, and most commands end before a bar is due.
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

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
    bars: dict[str, Bar] = {}
    notices: dict[str, Timer] = {}

    def show(what: str, done: int, total: int) -> None:
        if done >= total:
            bars.pop(what, Bar()).close()
            if what in notices:
                notices.pop(what).cancel()
        elif total == 1:  # It cannot be measured, and one long query may be all of it.
            notice = notices[what] = Timer(_NOTICE_AFTER, say, [f"{what}…"])
            notice.daemon = True
            notice.start()
        else:
            text = f"{what}, which is done once: {done:,} of {total:,} pages"
            if what not in bars:
                bars[what] = Bar()
                atexit.register(bars[what].close)  # Ctrl-C must not leave the cursor hidden.
            bars[what].update(done, total, text)

    derived_tables.on_progress.set(show)
