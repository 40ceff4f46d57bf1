"""The daemon's way to the disk. Writes wait in memory while the disk is full or away."""

import errno
import shutil
import sqlite3
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from edge.capture.lock import CaptureLock
from edge.survey.folder import Survey, is_survey

RESERVE_BYTES = 200e6  # pictures leave this much for the database ...
RESERVE_SHARE = 0.02  # ... or this share of a small disk


class DiskError(Exception):
    """The survey cannot be written just now. The message says what the crew can do."""


class Journal:
    def __init__(self, survey: Survey, lock: CaptureLock) -> None:
        self.survey = survey
        self._folder_lock = lock
        self._writes: deque[Callable[[], None]] = deque()
        self._flushing = threading.Lock()
        self._away = False

    def add(self, write: Callable[[], None]) -> None:
        """Queue a database write. It runs again if its transaction fails."""
        self._writes.append(write)

    def flush(self) -> None:
        with self._flushing, self.on_disk():
            if writes := self._writes.copy():  # other threads go on adding
                with self.survey.writing():
                    for write in writes:
                        write()
                for _ in writes:
                    self._writes.popleft()

    def room_bytes(self) -> float:
        """The space left for pictures."""
        with self.on_disk():
            usage = shutil.disk_usage(self.survey.folder)
        return max(0.0, usage.free - min(RESERVE_BYTES, RESERVE_SHARE * usage.total))

    def need_room(self, size: int) -> None:
        if self.room_bytes() <= size:
            raise DiskError(_explain(OSError(errno.ENOSPC, "")))

    @contextmanager
    def on_disk(self) -> Iterator[Survey]:
        """Turns every failure of the disk into `DiskError`."""
        try:
            self._check_present()
            yield self.survey
        except (OSError, sqlite3.DatabaseError) as error:
            if isinstance(error, sqlite3.IntegrityError | sqlite3.ProgrammingError):
                raise
            self.survey.close()  # a connection does not outlive its disk
            raise DiskError(_explain(error)) from error

    def _check_present(self) -> None:
        # Without this, writing would rebuild the folder on the disk beneath an empty mount point.
        if not is_survey(self.survey.folder):
            self._away = True
            raise FileNotFoundError
        if self._away:
            self._away = False
            if not self._folder_lock.try_take():
                self._away = True
                raise BlockingIOError(errno.EAGAIN, "another program has taken the folder")


def _explain(error: Exception) -> str:
    kept = "Pictures stay on the camera's card meanwhile."
    if isinstance(error, FileNotFoundError):
        return f"The survey's disk has gone. Plug it in again. {kept}"
    if getattr(error, "errno", None) == errno.ENOSPC or "full" in str(error):
        return f"The survey's disk is full. Free some space. {kept}"
    return f"The survey's disk cannot be written ({error}). Check its cable. {kept}"
