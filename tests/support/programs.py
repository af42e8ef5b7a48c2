"""Programs that some tests need."""

import os
import shutil
from pathlib import Path

import pytest


def require(program, *also_in):
    """The program's path. If it is missing, skip the test, or fail it in CI."""
    path = shutil.which(program, path=os.pathsep.join([os.environ["PATH"], *map(str, also_in)]))
    return path or _lack(program)


def require_file(path):
    return Path(path) if Path(path).exists() else _lack(path)


def _lack(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")
