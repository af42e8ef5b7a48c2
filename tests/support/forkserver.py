"""Starts a console script by forking a process that has imported sitespider and Scrapy already.

Importing and unloading modules is most of the cost of a short command. The fork runs the installed
script with the given arguments, environment, folder and output files, then joins its threads and
runs its `atexit` handlers. Whatever it starts in turn, such as the writer, is an ordinary process.

Unlike a new interpreter, a fork has every module loaded, does not unload them at exit, shares its
hash seed with the other forks, and is no child of the test. Where that matters, a test sets
`shell.may_fork = False`. `pytest --no-fork` does so for all.

This file is both the client and, run as a script, the server.
"""

import atexit
import gc
import json
import os
import pkgutil
import runpy
import select
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib import import_module
from importlib.machinery import PathFinder
from pathlib import Path

_ROOT = Path(__file__).parents[2]
# The slower of the modules that are imported only as a command runs. Omitting one costs only time.
_IMPORTED_LATE = (
    "psutil", "rich.progress", "scrapy.cmdline", "scrapy.commands.bench", "scrapy.commands.check",
    "scrapy.commands.shell", "scrapy.downloadermiddlewares.redirect", "tldextract",
    "twisted.internet.asyncioreactor", "uvloop",
)  # fmt: skip
# The interpreter and the C library read these once, as they start.
_STARTUP_PREFIXES = ("PYTHON", "LANG", "LC_", "LD_", "TZ", "COVERAGE_PROCESS")
_NOT_STARTED = 0


def _startup_variables(env):
    return {k: v for k, v in env.items() if k.startswith(_STARTUP_PREFIXES) and k != "PYTHONPATH"}


def _send(channel, number):
    channel.sendall(number.to_bytes(4, signed=True))


def _receive(channel):
    received = channel.recv(4, socket.MSG_WAITALL)
    assert received, "the fork server has ended"
    return int.from_bytes(received, signed=True)


class ForkedProcess:
    """The part of `subprocess.Popen`'s interface that needs no pipes."""

    def __init__(self, args, pid, channel):
        self.args, self.pid, self._channel = args, pid, channel
        self.returncode = None

    def poll(self):
        with suppress(subprocess.TimeoutExpired):
            self.wait(0)
        return self.returncode

    def wait(self, timeout=None):
        if self.returncode is None:
            poller = select.poll()
            poller.register(self._channel, select.POLLIN)
            if not poller.poll(None if timeout is None else 1000 * timeout):
                raise subprocess.TimeoutExpired(self.args, timeout)
            with self._channel:
                self.returncode = _receive(self._channel)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


class ForkServer:
    """The client. `env` decides the start-up variables of the commands that can be forked."""

    def __init__(self, env):
        self._startup = _startup_variables(env)
        self._control, theirs = socket.socketpair()
        # Forks inherit `sys.stdout`, so it must be made for a file, as theirs will be.
        with theirs, tempfile.TemporaryFile() as stdout:
            self._process = subprocess.Popen(
                [sys.executable, "-P", __file__, str(theirs.fileno())],
                env={name: value for name, value in env.items() if name != "PYTHONPATH"},
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                pass_fds=[theirs.fileno()],
            )

    def start(self, command, cwd, env, stdout, stderr):
        """None if a fork would not behave as a new interpreter does."""
        if _startup_variables(env) != self._startup:
            return None
        request = json.dumps({"argv": command, "cwd": cwd, "env": env}, default=str)
        channel, theirs = socket.socketpair()
        with theirs:
            files = theirs, stdout, stderr
            socket.send_fds(self._control, [b"."], [each.fileno() for each in files])
        channel.sendall(request.encode())
        channel.shutdown(socket.SHUT_WR)
        if (pid := _receive(channel)) == _NOT_STARTED:
            channel.close()
            return None
        return ForkedProcess(command, pid, channel)

    def close(self):
        self._control.close()
        self._process.wait()


def _serve(control):
    """Returns only in a command's process, with the request. The server exits with its client."""
    while descriptors := socket.recv_fds(control, 1, 3)[1]:
        if os.fork() == 0:
            control.close()
            return _fork_and_report(*descriptors)
        for each in descriptors:
            os.close(each)
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
    sys.exit()


def _fork_and_report(channel_descriptor, stdout, stderr):
    """Fork again, since only a parent can learn an exit status. Returns only in the child."""
    with socket.socket(fileno=channel_descriptor) as channel:
        with channel.makefile("rb") as file:
            request = json.load(file)
        os.chdir(request["cwd"])
        if _finds_other_modules(_python_path(request["env"])):
            _send(channel, _NOT_STARTED)
        elif pid := os.fork():
            _send(channel, pid)
            status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            with suppress(BrokenPipeError):
                _send(channel, status)
        else:
            for source, target in ((stdout, 1), (stderr, 2)):
                os.dup2(source, target)
                os.close(source)
            return request
    os._exit(0)


def _python_path(env):
    return [each for each in env.get("PYTHONPATH", "").split(os.pathsep) if each]


def _finds_other_modules(folders):
    """Whether a new interpreter with this PYTHONPATH would import other files than we have."""
    if folders[:1] != [str(_ROOT)]:
        return True
    names = {path.stem for folder in folders[1:] for path in Path(folder).glob("*")}
    loaded = names & {*sys.modules, "sitecustomize"}
    return any((spec := PathFinder.find_spec(name, folders)) and spec.loader for name in loaded)


def _preload():
    sys.path.insert(0, str(_ROOT))
    ours = pkgutil.walk_packages([str(_ROOT / "sitespider")], "sitespider.", lambda name: None)
    for name in [*(each.name for each in ours), *_IMPORTED_LATE]:
        if not name.endswith("__main__"):
            with suppress(Exception):  # The command that needs the module will report the error.
                import_module(name)
    del sys.path[0]


def _main():
    status = None

    @atexit.register  # Before any other handler, so that it runs last.
    def exit_without_unloading():
        if isinstance(status, int):
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(status)

    gc.disable()
    _preload()
    gc.freeze()  # A collection in a fork would otherwise copy every page of memory.
    gc.enable()
    request = _serve(socket.socket(fileno=int(sys.argv[1])))

    os.environ.clear()
    os.environ.update(request["env"])
    sys.argv = request["argv"]
    sys.path[:0] = [str(Path(sys.argv[0]).parent), *_python_path(os.environ)]
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as request_to_exit:
        status = request_to_exit.code or 0
        raise


if __name__ == "__main__":
    _main()
