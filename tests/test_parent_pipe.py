"""A child process ends with its parent."""

import subprocess
import sys

import psutil
import pytest

from tests.support.shell import ROOT, wait_for
from tests.support.timing import is_running

CHILD = """
import os, sys
from sitespider.parent_pipe import end_with_parent
{before}
end_with_parent(int(sys.argv[1]))
print(os.getpid(), flush=True)
{work}
"""
# The thread that starts the child ends at once, and a forked copy of the parent lives on.
PARENT = """
import os, subprocess, sys, threading
from sitespider.parent_pipe import open_parent_pipe
childs_end, kept = open_parent_pipe()
command = [sys.executable, "-c", sys.argv[1], str(childs_end.fileno())]
start = lambda: subprocess.Popen(command, pass_fds=[childs_end.fileno()])
thread = threading.Thread(target=start)
thread.start()
thread.join()
os.fork()
sys.stdin.read()
"""
# It holds Python's lock, and runs no signal handler.
IN_C_CODE = "sum(range(10**18))"
WAITING = "import time; time.sleep(10**6)"


@pytest.mark.parametrize(
    ("before", "work"),
    [
        pytest.param(
            "", IN_C_CODE, marks=pytest.mark.skipif(sys.platform != "linux", reason="Linux only")
        ),
        ("sys.platform = 'darwin'", WAITING),
    ],
)
def test_the_child_ends_when_its_parent_is_killed(before, work):
    command = [sys.executable, "-c", PARENT, CHILD.format(before=before, work=work)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=ROOT
    ) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        try:
            assert is_running(child)
            parent.kill()
            wait_for(lambda: not is_running(child))
        finally:
            if is_running(child):
                child.kill()


def test_the_child_ends_if_its_parent_has_gone_already():
    code = CHILD.format(before="", work=WAITING)
    assert subprocess.run([sys.executable, "-c", code, "0"], input=b"", cwd=ROOT).returncode == -9
