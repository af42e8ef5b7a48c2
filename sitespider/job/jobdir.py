"""JOBDIR, which holds no results: only which crawl is under way, and a lock."""

from pathlib import Path

from filelock import FileLock, Timeout

from sitespider.errors import CrawlError


class JobDir:
    """A JOBDIR, locked until `release`."""

    def __init__(self, folder: str) -> None:
        self.name = folder
        self._pointer = Path(folder, "crawl")
        self._lock = FileLock(Path(folder, "lock"), timeout=0, thread_local=False)
        try:
            Path(folder).mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
        except Timeout:
            raise CrawlError(
                f"Another process is using JOBDIR '{folder}': wait for it, or use another JOBDIR."
            ) from None
        except OSError as error:
            raise self._unusable(error) from None

    def location(self) -> str | None:
        try:
            return self._pointer.read_text("utf-8", "replace").replace("\0", "").strip()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise self._unusable(error) from None

    def set_location(self, location: str) -> None:
        draft = self._pointer.with_suffix(".new")
        try:
            draft.write_text(f"{location}\n", "utf-8")
            draft.replace(self._pointer)
        except OSError as error:
            raise self._unusable(error) from None

    def clear(self) -> None:
        self._pointer.unlink(missing_ok=True)

    def release(self) -> None:
        self._lock.release()

    def _unusable(self, error: OSError) -> CrawlError:
        return CrawlError(
            f"Cannot use JOBDIR '{self.name}': {error.strerror}. Name another folder."
        )
