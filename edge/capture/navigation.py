"""What the fixes so far say: the GPS time now, the distance driven, and which fixes to doubt."""

from collections import deque
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from math import hypot

import numpy as np

from edge.geo.distance import components, distance_m, offset_m
from edge.geo.fix import Fix
from edge.geo.track import FASTEST_MPS, LONGEST_GAP_S

WEEK_ROLLOVER_S = 1024 * 7 * 86400
LAST_ROLLOVER_S = datetime(2019, 4, 7, tzinfo=UTC).timestamp()
OFFSET_WINDOW_S = 20.0  # short enough to follow the drift of the computer's clock
FEWEST_OFFSETS = 3
TIME_JUMP_S = 2.0
SCHEDULING_S = 0.5  # of real time: how late a busy computer may read a fix
MOVING_MPS = 0.7  # a parked receiver reports less
SPEED_BASE_S = 3.0  # for a receiver that sends no speed
NOISE_M = 25.0
HARDEST_BRAKING_MPS2 = 6.0
KNOTS = 100


def unrolled(fix: Fix) -> Fix:
    """A live receiver cannot be in the past, so a date before the last rollover is 1,024 weeks early."""
    while fix.time_s < LAST_ROLLOVER_S:
        fix = replace(fix, time_s=fix.time_s + WEEK_ROLLOVER_S)
    return fix


@dataclass(frozen=True)
class Motion:
    """The drive up to the latest trusted fix. Times are on the run clock."""

    fix: Fix
    offset_s: float  # GPS time less run time
    speed_mps: float  # zero when parked
    lost_at_s: float  # when the fix is too old to steer by
    times_s: tuple[float, ...]  # GPS times of the latest fixes ...
    odometer_m: tuple[float, ...]  # ... and the distance driven at each

    def distance_at(self, clock_s: float) -> float:
        """By dead reckoning after the latest fix."""
        time_s = clock_s + self.offset_s
        ahead_m = max(0.0, time_s - self.fix.time_s) * self.speed_mps
        return float(np.interp(time_s, self.times_s, self.odometer_m)) + ahead_m

    def remembers(self, clock_s: float) -> bool:
        return clock_s + self.offset_s >= self.times_s[0]

    def reaches(self, distance_m: float) -> float:
        """When a moving vehicle has driven this far."""
        ahead_s = max(0.0, distance_m - self.odometer_m[-1]) / self.speed_mps
        return float(np.interp(distance_m, self.odometer_m, self.times_s)) + ahead_s - self.offset_s


@dataclass(frozen=True)
class Judged:
    fix: Fix
    clock_s: float  # the run time at which the fix was true
    trusted: bool
    new_timeline: bool = False  # the receiver's time has stepped and stayed there


class Navigator:
    """One thread adds fixes. Any may read `motion`, which is replaced whole."""

    def __init__(self, clock_speed: float = 1.0) -> None:
        self.motion: Motion | None = None
        self._slack_s = SCHEDULING_S * clock_speed
        self._offsets: deque[tuple[float, float]] = deque()
        self._fixes: deque[Fix] = deque(maxlen=KNOTS)
        self._odometer_m: deque[float] = deque(maxlen=KNOTS)

    def add(self, fix: Fix, received_s: float) -> Judged:
        stepped = self._time_jumped(fix, received_s)
        if stepped and received_s - self._offsets[-1][0] > LONGEST_GAP_S:
            self._offsets.clear()
            self._fixes.clear()
            self._odometer_m.clear()
        elif stepped or (self._fixes and not _follows(self._fixes[-1], fix)):
            return Judged(fix, received_s, trusted=False)
        offset_s = self._offset_s(fix, received_s)
        self._advance(fix, offset_s)
        return Judged(fix, fix.time_s - offset_s, trusted=True, new_timeline=stepped)

    def _time_jumped(self, fix: Fix, received_s: float) -> bool:
        if self.motion is None:
            return False
        early_s = fix.time_s - received_s - self.motion.offset_s
        # The first fixes may have waited in a buffer, so later ones seem early.
        allowed_s = TIME_JUMP_S if len(self._offsets) >= FEWEST_OFFSETS else OFFSET_WINDOW_S
        return early_s > allowed_s + self._slack_s or fix.time_s <= self.motion.fix.time_s

    def _offset_s(self, fix: Fix, received_s: float) -> float:
        """A fix is only ever read late, so the promptest recent one gives the offset."""
        offset_s = fix.time_s - received_s
        oldest_s = received_s - OFFSET_WINDOW_S - 10 * self._slack_s
        while len(self._offsets) > FEWEST_OFFSETS and self._offsets[0][0] < oldest_s:
            self._offsets.popleft()
        self._offsets.append((received_s, offset_s))
        return max(offset_s for _, offset_s in self._offsets)

    def _advance(self, fix: Fix, offset_s: float) -> None:
        speed_mps = self._speed_mps(fix)
        driven_m = self.motion.odometer_m[-1] if self.motion else 0.0
        interval_s = 2.0  # until a second fix shows the receiver's rate
        if self._fixes and self.motion:
            before = self._fixes[-1]
            interval_s = min(fix.time_s - before.time_s, LONGEST_GAP_S / 2)
            if speed_mps or self.motion.speed_mps:
                driven_m += float(distance_m(before.lat, before.lon, fix.lat, fix.lon))
        self._fixes.append(fix)
        self._odometer_m.append(driven_m)
        lost_at_s = fix.time_s - offset_s + max(3.0, 2 * interval_s) + self._slack_s
        times_s = tuple(each.time_s for each in self._fixes)
        self.motion = Motion(fix, offset_s, speed_mps, lost_at_s, times_s, tuple(self._odometer_m))

    def _speed_mps(self, fix: Fix) -> float:
        speed_mps = fix.speed_mps
        if speed_mps is None and self._fixes:
            recent = (each for each in self._fixes if fix.time_s - each.time_s <= SPEED_BASE_S)
            base = next(recent, self._fixes[-1])
            speed_mps = float(distance_m(base.lat, base.lon, fix.lat, fix.lon)) / (fix.time_s - base.time_s)
        return speed_mps if speed_mps is not None and speed_mps >= MOVING_MPS else 0.0


def _follows(before: Fix, fix: Fix) -> bool:
    """Whether a vehicle could have got from one fix to the next. After a long gap it may be anywhere."""
    span_s = fix.time_s - before.time_s
    if span_s > LONGEST_GAP_S:
        return True
    east_m, north_m = offset_m(before.lat, before.lon, fix.lat, fix.lon)
    if before.speed_mps is None or before.heading_deg is None:
        return hypot(east_m, north_m) <= NOISE_M + FASTEST_MPS * span_s
    ahead_east_m, ahead_north_m = components(before.speed_mps * span_s, before.heading_deg)
    off_course_m = hypot(east_m - ahead_east_m, north_m - ahead_north_m)
    return off_course_m <= NOISE_M + HARDEST_BRAKING_MPS2 / 2 * span_s**2
