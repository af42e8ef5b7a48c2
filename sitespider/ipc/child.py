"""Starting a child process that runs one of our modules, and ends with this process."""

import fcntl
import subprocess
import sys
from contextlib import suppress

from sitespider.parent_pipe import open_parent_pipe

# Under Scrapyd the package is in an egg that only `sys.path` knows of.
_PROGRAM = (
    "import sys; sys.path[:] = sys.argv[2:]; from sitespider.parent_pipe import end_with_parent; "
    "end_with_parent(int(sys.argv[1])); from {module} import serve; serve()"
)


class Child:
    """A process that runs a module's `serve`, with pipes for its standard input and output."""

    def __init__(self, module: str, pipe_size: int | None = None) -> None:
        childs_end, self._parent_pipe = open_parent_pipe()
        program = _PROGRAM.format(module=module)
        with childs_end:
            self._process = subprocess.Popen(
                [sys.executable, "-c", program, str(childs_end.fileno()), *sys.path],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                pass_fds=[childs_end.fileno()],
                start_new_session=True,  # Ctrl-C goes to the parent, which decides when to stop.
            )
        assert self._process.stdin and self._process.stdout
        self.input, self.output = self._process.stdin, self._process.stdout
        if pipe_size and hasattr(fcntl, "F_SETPIPE_SZ"):
            with suppress(PermissionError):  # Past the user's quota, smaller pipes will do.
                for pipe in (self.input, self.output):
                    fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, pipe_size)

    def describe_end(self) -> str:
        """Wait for a process that has closed its output, and say how it ended and what to check."""
        return f"ended (status {self._process.wait()}): check that the machine has memory to spare"

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        """Close the pipes, and wait for the process to end."""
        with suppress(OSError), self._parent_pipe, self._process:
            pass
