"""Timing a whole process, and printing what was measured."""

import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

BIN = Path(sys.executable).parent
SITESPIDER = str(BIN / "sitespider")
SCRAPY = str(BIN / "scrapy")
# Generated sites and crawls are kept here between runs.
CACHE = Path(os.environ.get("BENCHMARK_DIR") or Path(tempfile.gettempdir(), "sitespider-bench"))


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    # In MB: the sum of its processes, at their highest.
    memory: float


def measure(
    command: Sequence[object],
    folder: Path,
    allowed: Iterable[int] = (0,),
    memory_every: float = 0.5,
) -> Cost:
    """Run a command. Sampling its memory more often than the default disturbs its time."""
    env = {k: v for k, v in os.environ.items() if not k.upper().endswith("_PROXY")}
    env.pop("PYTHONDONTWRITEBYTECODE", None)  # The peers were compiled when they were installed.
    with tempfile.TemporaryFile() as errors:
        began = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), cwd=folder, env=env, stdout=subprocess.DEVNULL, stderr=errors
        )
        ended, peaks = threading.Event(), [0]
        threading.Thread(
            target=_watch_memory, args=(process.pid, memory_every, ended, peaks)
        ).start()
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - began
        ended.set()
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in allowed:
            errors.seek(0)
            sys.exit(
                f"{command} exited with {process.returncode}:\n{errors.read().decode()[-2000:]}"
            )
    return Cost(wall, usage.ru_utime + usage.ru_stime, max(usage.ru_maxrss * 1024, *peaks) / 1e6)


def _watch_memory(pid: int, every: float, ended: threading.Event, peaks: list[int]) -> None:
    while not ended.wait(every):
        with suppress(psutil.Error):
            root = psutil.Process(pid)
            peaks.append(sum(p.memory_info().rss for p in (root, *root.children(recursive=True))))


def median(costs: Sequence[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*(vars(cost).values() for cost in costs), strict=True)))


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print_row(*["---"] * len(names))
