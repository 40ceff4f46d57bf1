"""The GPS loop: read the source, time each fix as it arrives, and keep the raw bytes."""

from collections.abc import Callable

from edge.capture.alarms import Kind
from edge.capture.navigation import unrolled
from edge.capture.rig import REPLAY
from edge.capture.session import Session
from edge.capture.station import FIRST_FIX_WAIT_S
from edge.devices.gps_source import GpsLostError, GpsSource, ReplayEndedError

READ_TIMEOUT_S = 0.1
RETRY_S = 0.25
NO_FIX = "No GPS fix. Frames are shot by time and get no position. Give the antenna a view of the sky."


class GpsFeed:
    def __init__(self, session: Session, opener: Callable[[], GpsSource]) -> None:
        self.ended = False
        self._session = session
        self._opener = opener
        self._source: GpsSource | None = None
        self._live = not session.rig.gps.source.startswith(REPLAY)
        self._first_fix_by_s = session.clock.now_s() + FIRST_FIX_WAIT_S * session.clock.speed

    def step(self) -> float:
        """Returns the real seconds to sleep before the next step."""
        session = self._session
        try:
            self._source = self._source or self._opener()
            reading = self._source.read(READ_TIMEOUT_S)
        except GpsLostError as error:
            session.alarms.report(Kind.GPS, str(error))
            return RETRY_S
        except ReplayEndedError:
            self.ended = session.finishing = True
            return RETRY_S
        received_s = session.clock.now_s() - session.rig.gps.latency_s
        session.runs.add_raw(reading.raw)
        for fix in reading.fixes:
            session.add_fix(unrolled(fix) if self._live else fix, received_s)
        self._judge_fix()
        return 0.0

    def _judge_fix(self) -> None:
        session, motion = self._session, self._session.navigator.motion
        if session.clock.now_s() <= (motion.lost_at_s if motion else self._first_fix_by_s):
            session.alarms.report(Kind.GPS, None)
        else:
            since_s = motion.fix.time_s - motion.offset_s if motion else 0.0
            session.alarms.report(Kind.GPS, NO_FIX, since_s=since_s)
