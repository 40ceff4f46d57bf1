"""The state that capture's threads share, and what the crew can do to it."""

import threading
from dataclasses import dataclass

from edge.capture.alarms import Alarms, Kind
from edge.capture.clock import Clock
from edge.capture.journal import DiskError, Journal
from edge.capture.navigation import Judged, Navigator
from edge.capture.rig import Rig
from edge.capture.run_log import RunLog
from edge.errors import UserError
from edge.geo.fix import Fix
from edge.survey.runs import Side


@dataclass(frozen=True)
class Stored:
    """A frame whose file and row are on the disk."""

    frame: int
    camera: str
    source: str


class Session:
    """One start of the daemon."""

    def __init__(self, rig: Rig, journal: Journal, clock: Clock, frame_limit: int | None = None) -> None:
        self.rig = rig
        self.journal = journal
        self.clock = clock
        self.navigator = Navigator(clock.speed)
        self.runs = RunLog(journal, rig)
        self.alarms = Alarms(journal, clock, self.runs.current)
        self.paused = False
        self.finishing = False  # no more shots; what is in flight is still stored
        self.frames = 0
        self.stored_bytes = 0
        self.tags = 0
        self.disk_error: DiskError | None = None  # why the last picture could not be stored
        self._frame_limit = frame_limit
        self._in_flight: set[str] = set()
        self._latest: Judged | None = None
        self._lock = threading.RLock()

    @property
    def shooting(self) -> bool:
        return not (self.paused or self.finishing or self.runs.current.ended)

    def reserve_frame(self, camera: str) -> bool:
        """Whether the camera may shoot. Two cameras together must not pass the frame limit."""
        with self._lock:
            if self._frame_limit and self.frames + len(self._in_flight - {camera}) >= self._frame_limit:
                return False
            self._in_flight.add(camera)
            return True

    def release_frame(self, camera: str) -> None:
        with self._lock:
            self._in_flight.discard(camera)

    def count_file(self, size: int, new_frame: bool) -> None:
        with self._lock:
            self.stored_bytes += size
            self.frames += new_frame
            if self._frame_limit and self.frames >= self._frame_limit:
                self.finishing = True

    def add_fix(self, fix: Fix, received_s: float) -> None:
        with self._lock:
            judged = self.navigator.add(fix, received_s)
            if judged.new_timeline and not self.runs.current.ended:  # a run has one clock offset
                self.alarms.move_to(self.runs.start(self.runs.current.name, None))
            if judged.trusted:
                self._latest = judged
            self.runs.add_fix(judged)

    def pause(self, paused: bool) -> None:
        self.paused = paused
        self.alarms.report(Kind.PAUSED, "Paused by the crew." if paused else None)

    def tag(self, side: Side | None) -> None:
        with self._lock:
            self._need_run()
            self.runs.add_tag(self.clock.now_s(), side)
            self.tags += 1

    def start_run(self, name: str) -> None:
        with self._lock:
            self.pause(False)
            self.alarms.move_to(self.runs.start(name, self._latest))

    def name_run(self, name: str) -> None:
        with self._lock:
            self.runs.rename(name)

    def end_run(self) -> None:
        with self._lock:
            self._need_run()
            self.close()

    def close(self) -> None:
        """End the run, and its events with it."""
        with self._lock:
            self.pause(False)
            self.runs.end()
            self.alarms.move_to(None)

    def _need_run(self) -> None:
        if self.runs.current.ended:
            raise UserError("No run is under way. Start one first.")
