"""One daemon a survey. The operating system drops the lock however its holder ends."""

from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from edge.errors import UserError

LOCK_FILE = ".capture.lock"


class CaptureLock:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = FileLock(folder / LOCK_FILE, thread_local=False)

    def try_take(self, wait_s: float = 0.0) -> bool:
        """Take the lock afresh, as is needed after its disk was away."""
        self.release()
        try:
            self._lock.acquire(timeout=wait_s)
        except Timeout:
            return False
        return True

    def take(self) -> None:
        if not self.try_take(wait_s=1.0):  # another command may be tidying the folder
            raise _already_running(self._folder)

    def release(self) -> None:
        self._lock.release()


def running_surveys() -> dict[Path, psutil.Process]:
    """The folder and process of each running survey that this user may see."""
    return {
        file.parent: process
        for process in psutil.process_iter(["cmdline"])
        if "start" in (process.info["cmdline"] or ())
        for file in _open_files(process)
        if file.name == LOCK_FILE
    }


def is_running(folder: Path) -> bool:
    if not (folder / LOCK_FILE).exists():
        return False
    lock = CaptureLock(folder)
    try:
        return not lock.try_take()
    except PermissionError:  # another user's survey, or a read-only copy
        return False
    finally:
        lock.release()


def refuse_if_running(folder: Path) -> None:
    if is_running(folder):
        raise _already_running(folder)


def _already_running(folder: Path) -> UserError:
    return UserError(
        f"A survey is already running in {folder}. "
        f"Stop it with `edge survey stop {folder}`, or choose another --dir."
    )


def _open_files(process: psutil.Process) -> list[Path]:
    try:
        return [Path(file.path) for file in process.open_files()]
    except psutil.Error:
        return []
