"""Moving files from a camera's card to the survey: download, file, row, and only then delete."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from edge.capture import frame_files
from edge.capture.journal import DiskError
from edge.capture.pairing import Shot
from edge.capture.session import Session, Stored
from edge.devices.camera import Camera, CameraError, CardFile, Fault

DISK_RETRY_S = 1.0
MOST_ATTEMPTS = 3  # a file that keeps crashing the driver is left on the card


@dataclass
class _Arrival:
    file: CardFile
    shot: Shot
    serial: str
    attempts: int = 0


class Fetcher:
    def __init__(self, session: Session, camera_name: str, on_stored: Callable[[Stored], None]) -> None:
        self._session = session
        self._name = camera_name
        self._on_stored = on_stored
        self._fresh: deque[_Arrival] = deque()
        self._postponed: deque[_Arrival] = deque()  # by a failed disk
        self._retry_s = 0.0
        self.last_took_s = 0.0

    @property
    def has_fresh(self) -> bool:
        return bool(self._fresh)

    @property
    def postponed(self) -> int:
        return len(self._postponed)

    def add(self, file: CardFile, shot: Shot, camera: Camera) -> None:
        self._fresh.append(_Arrival(file, shot, camera.body.serial))

    def fetch_one(self, camera: Camera) -> bool:
        """The newest shots come first. False if there is nothing to fetch, or nowhere to put it."""
        queue = self._fresh or self._postponed
        if not queue or (queue is self._postponed and self._session.clock.real_s() < self._retry_s):
            return False
        arrival = queue.popleft()
        started_s = self._session.clock.real_s()
        try:
            self._store(camera, arrival)
        except DiskError as error:
            self._session.disk_error = error
            self._postponed.append(arrival)
            self._retry_s = self._session.clock.real_s() + DISK_RETRY_S
            return False
        except CameraError as error:
            arrival.attempts += 1
            if error.fault != Fault.FILE_GONE and arrival.attempts < MOST_ATTEMPTS:
                queue.appendleft(arrival)
            raise
        self._session.disk_error = None
        camera.delete(arrival.file)
        self.last_took_s = self._session.clock.real_s() - started_s
        return True

    def _store(self, camera: Camera, arrival: _Arrival) -> None:
        file, shot, journal = arrival.file, arrival.shot, self._session.journal
        if camera.body.serial != arrival.serial:  # the same name on another body is another picture
            raise CameraError(Fault.FILE_GONE, f"{file.name} was left on the card of the previous camera.")
        journal.need_room(file.size)
        data = camera.download(file)
        journal.flush()  # the run and its fixes, without which a restart could not place the file
        name = frame_files.ShotName(shot.run.id, self._name, round(shot.clock_s * 1000), shot.timed)
        with journal.on_disk() as survey:
            frame = frame_files.store(survey, shot.run.mounts[self._name], name, file.name, data)
        self._session.count_file(len(data), frame is not None)
        if frame is not None:
            self._on_stored(Stored(frame, self._name, file.name))
