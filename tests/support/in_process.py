"""Runs a command in the test's own process, which saves starting Python for each assertion."""

import io
import os
from contextlib import chdir, redirect_stderr, redirect_stdout
from unittest.mock import patch

from sitespider.cli import run
from tests.support.shell import CommandResult


class InProcess:
    """`Shell.sitespider` and `Shell.listing`, for commands that do not crawl.

    The commands use the shell's folder and store.
    """

    def __init__(self, shell):
        self._shell = shell

    def sitespider(self, *arguments, status=0):
        out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
        with (
            chdir(self._shell.folder),
            patch.dict(os.environ, SITESPIDER_DIR=self._shell.store),
            redirect_stdout(out),
            redirect_stderr(err),
        ):
            exit_status = run(list(map(str, arguments)))
        done = CommandResult(exit_status, out.buffer.getvalue(), err.buffer.getvalue().decode())
        assert status in (None, exit_status), f"{exit_status}: {done.out}{done.err}"
        return done

    def listing(self, *arguments, status=0):
        return self.sitespider(*arguments, "--format", "jsonl", status=status).entries
