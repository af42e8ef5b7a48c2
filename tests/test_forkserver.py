"""A command that `Shell` forks behaves as one that it starts in a new interpreter."""

import json
import os
import signal

import psutil
import pytest

from tests.support.shell import wait_for

# `scrapy runspider` runs a file's top level, before Scrapy handles any signal.
DESCRIBE = """
import atexit, json, os, signal, sys

print(json.dumps({
    "argv": sys.argv, "path": sys.path, "folder": os.getcwd(), "mark": os.environ["MARK"],
    "streams": [(each.encoding, each.errors, each.isatty()) for each in (sys.stdout, sys.stderr)],
    "files": len(os.listdir("/dev/fd")),
    "ignored": [n for n in signal.Signals if signal.getsignal(n) == signal.SIG_IGN],
}))
atexit.register(print, "at exit", file=sys.stderr)
sys.exit(7)
"""
WAIT = """
import pathlib, signal, time

signal.signal(signal.SIGTERM, signal.SIG_DFL)
pathlib.Path("ready").touch()
time.sleep(600)
"""


def test_it_has_the_same_surroundings_and_exit(shell):
    shell.write("script.py", DESCRIBE)
    shell.env["MARK"] = "é"
    described = []
    for shell.may_fork in (True, False):
        done = shell.scrapy("runspider", "script.py", "--nolog", status=7)
        described.append((json.loads(done.out), done.err))
    assert described[0] == described[1]
    assert described[0][1] == "at exit\n"
    assert signal.SIGINT not in described[0][0]["ignored"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_it_with_that_status(shell, number):
    shell.write("script.py", WAIT)
    process = shell.start("scrapy", "runspider", "script.py")
    wait_for((shell.folder / "ready").exists)
    assert process.poll() is None
    process.send_signal(number)
    assert process.finish("traceback").status == process.poll() == -number


@pytest.mark.parametrize(
    ("variables", "module", "is_forked"),
    [
        ({}, "mine", True),
        ({}, "csv", False),
        ({}, "sitecustomize", False),
        ({"PYTHONIOENCODING": "ascii"}, "mine", False),
        ({"PYTHONPATH": ""}, "mine", False),
    ],
)
def test_it_is_forked_unless_the_interpreter_would_start_otherwise(
    shell, variables, module, is_forked
):
    shell.may_fork = True
    shell.env |= variables
    shell.write(f"{module}.py", "")
    shell.write("script.py", WAIT)
    process = shell.start("scrapy", "runspider", "script.py")
    assert (psutil.Process(process.pid).ppid() != os.getpid()) == is_forked
