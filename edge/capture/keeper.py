"""The daemon's housekeeping: write the journal, place frames, follow the scorer, watch the disk."""

from collections import deque
from math import inf

from edge.capture.alarms import Kind
from edge.capture.journal import DiskError
from edge.capture.placing import Placer
from edge.capture.session import Session
from edge.capture.status import State, Status
from edge.capture.tally import Tally
from edge.capture.vitals import Vitals, read_vitals

BACKLOG_WARNING = 200
LOW_DISK_HOURS = 0.5
VITALS_EVERY_S = 2.0
RATE_EVERY_S = 10.0
RATE_SAMPLES = 60


class Keeper:
    def __init__(self, session: Session, tally: Tally) -> None:
        self.tally = tally
        self.disk_present = True
        self.unplaced = 0
        self._session = session
        self._placer = Placer(session.journal.survey, session.rig.lag_doubts_s)
        self._last_placing: object = None
        self._room_bytes = 0.0
        self._usage: deque[tuple[float, int]] = deque(maxlen=RATE_SAMPLES)  # real time, bytes stored
        self._vitals = Vitals()
        self._vitals_due_s = -inf

    def step(self) -> None:
        try:
            self._tend_survey()
            trouble = self._session.disk_error
            self.disk_present = True
        except DiskError as error:
            trouble, self.disk_present = error, False
        self._session.alarms.report(Kind.DISK, str(trouble) if trouble else None)
        self._watch_disk_hours()
        self._watch_results()
        self._watch_vitals()

    def status(self, on_card: int) -> Status:
        session, tally, run = self._session, self.tally, self._session.runs.current
        troubles = session.alarms.troubles()
        return Status(
            state=self._state(any(trouble.is_alarm for trouble in troubles)),
            troubles=troubles,
            sounding=any(trouble.is_alarm and not trouble.silenced for trouble in troubles),
            survey=session.journal.survey.folder.name,
            simulated=session.rig.simulated,
            run=run.name or f"Run {run.id}",
            run_open=not run.ended,
            paused=session.paused,
            frames=tally.frames,
            flagged=tally.flagged,
            marked=tally.marked,
            backlog=tally.backlog,
            on_card=on_card,
            tags=session.tags,
            fix=self._describe_fix(),
            disk=self._describe_disk() + (f"; {on_card} pictures wait on the card" if on_card else ""),
        )

    def _tend_survey(self) -> None:
        session, run = self._session, self._session.runs.current
        closed = run.ended  # read before the flush, which then holds all its fixes
        placing = run, closed, session.navigator.motion
        session.runs.flush()
        with session.journal.on_disk():
            # Frames that wait for a fix pile up in a tunnel, so they are left until one has come.
            if not self.unplaced or placing != self._last_placing:
                # A run started since `run` was read has a later id, and is open too.
                self.unplaced = self._placer.place(first_open_run=run.id + closed)
                self._last_placing = placing
            self.tally.update()
        self._room_bytes = session.journal.room_bytes()

    def _hours_left(self) -> float:
        """At the rate of the last ten minutes."""
        (first_s, first_bytes), (last_s, last_bytes) = self._usage[0], self._usage[-1]
        if last_bytes == first_bytes:
            return inf
        return self._room_bytes / (last_bytes - first_bytes) * (last_s - first_s) / 3600

    def _watch_disk_hours(self) -> None:
        real_s = self._session.clock.real_s()
        if not self._usage or real_s - self._usage[-1][0] >= RATE_EVERY_S:
            self._usage.append((real_s, self._session.stored_bytes))
            hours = self._hours_left()
            message = f"The disk will be full in {hours * 60:.0f} minutes. Free some space."
            self._session.alarms.report(Kind.DISK_LOW, message if hours < LOW_DISK_HOURS else None)

    def _watch_results(self) -> None:
        alarms, backlog = self._session.alarms, self.tally.backlog
        for camera in self._session.rig.cameras:
            alarms.report(Kind.FRAMES, self.tally.bad_run(camera.name), camera.name)
        if backlog >= BACKLOG_WARNING:
            alarms.report(Kind.BACKLOG, "Scoring is behind. No frame is lost, but bad ones show up late.")
        elif backlog < BACKLOG_WARNING / 2:
            alarms.report(Kind.BACKLOG, None)

    def _watch_vitals(self) -> None:
        if self._session.clock.real_s() >= self._vitals_due_s:
            self._vitals_due_s = self._session.clock.real_s() + VITALS_EVERY_S
            self._vitals = read_vitals(self._vitals)
            self._session.alarms.report(Kind.POWER, self._vitals.power)
            self._session.alarms.report(Kind.HEAT, self._vitals.heat)

    def _state(self, alarm: bool) -> State:
        session = self._session
        if alarm:
            return "ALARM"
        if session.finishing:
            return "STOPPING"
        if session.runs.current.ended:
            return "NO RUN"
        return "PAUSED" if session.paused else "OK"

    def _describe_fix(self) -> str:
        motion = self._session.navigator.motion
        if motion is None or self._session.clock.now_s() > motion.lost_at_s:
            return "none"
        return f"{motion.fix.lat:.5f}, {motion.fix.lon:.5f}, {motion.speed_mps * 3.6:.0f} km/h"

    def _describe_disk(self) -> str:
        if not self.disk_present:
            return "not writable"
        hours = self._hours_left() if self._usage else inf
        return f"{self._room_bytes / 1e9:.1f} GB free" + (f", {hours:.1f} h" if hours < 100 else "")
