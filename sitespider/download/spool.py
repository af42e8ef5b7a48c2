"""Holding the bodies that are being downloaded: in memory within a budget, and then on disk."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO

from sitespider.limits import MiB

_MAX_IN_MEMORY = 8 * MiB
# A smaller body is not worth a file descriptor.
_MIN_FILE_SIZE = 128 * 1024


class SpoolBudget:
    """The bytes that several spools hold in memory."""

    used = 0


class Spool:
    """One body. Pausing its transfer instead would count against the request's timeout."""

    def __init__(self, budget: SpoolBudget) -> None:
        self.size = 0
        self._budget = budget
        # The body is what the file holds, followed by the chunks.
        self._file: IO[bytes] | None = None
        self._file_size = 0
        self._chunks: list[bytes] = []
        self._may_use_disk = True

    def write(self, chunk: bytes) -> None:
        self._chunks.append(chunk)
        self.size += len(chunk)
        self._budget.used += len(chunk)
        is_large = self.size - self._file_size >= _MIN_FILE_SIZE
        if is_large and self._budget.used > _MAX_IN_MEMORY and self._may_use_disk:
            self._move_to_file()

    def read(self) -> bytes:
        if self._file is None:
            return b"".join(self._chunks)
        self._file.seek(0)
        return b"".join([self._file.read(self._file_size), *self._chunks])

    def save(self, path: Path) -> None:
        """Write the body to a file, without holding it whole."""
        with path.open("wb") as target:
            if self._file:
                self._file.truncate(self._file_size)
                self._file.seek(0)
                shutil.copyfileobj(self._file, target)
            target.writelines(self._chunks)

    def clear(self) -> None:
        """Discard the body, and any file."""
        self._free_chunks()
        if self._file:
            self._file.close()
        self._file, self._file_size, self.size = None, 0, 0

    def _move_to_file(self) -> None:
        """If the disk is full or cannot be written, the rest of the body stays in memory."""
        data, self._may_use_disk = b"".join(self._chunks), False
        with suppress(OSError):
            self._file = self._file or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            if self._file.write(data) == len(data):
                self._free_chunks()
                self._may_use_disk = True

    def _free_chunks(self) -> None:
        self._budget.used -= self.size - self._file_size
        self._chunks.clear()
        self._file_size = self.size
