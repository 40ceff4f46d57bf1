"""One unbroken recording of fixes, and the position at any instant within it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import ArrayLike

from edge.geo.distance import Floats, bearing_deg, components, moved, offset_m
from edge.geo.fix import Fix

LONGEST_GAP_S = 10.0  # no position is interpolated across more than this ...
PARKED_M = 15.0  # ... unless the fixes either side are this close, within LONGEST_STOP_S
LONGEST_STOP_S = 120.0
STILL_MPS = 0.5  # below this a receiver's heading is noise
ERROR_PER_HDOP_M = 5.0
RTK_ERROR_M = 0.5
UNKNOWN_HDOP = 2.0
SWERVE_MPS2 = 1.0  # acceleration between two fixes that neither shows
FASTEST_MPS = 125.0  # no survey train is faster


@dataclass(frozen=True)
class Position:
    lat: float
    lon: float
    speed_mps: float | None = None
    heading_deg: float | None = None
    quality: str = "gps"  # gps, differential or rtk from a track; exif from the picture
    uncertainty_m: float | None = None


@dataclass(frozen=True)
class Track:
    """Columns in time order, with NaN for what is unknown."""

    time_s: Floats
    lat: Floats
    lon: Floats
    speed_mps: Floats
    heading_deg: Floats
    hdop: Floats
    quality: Floats

    @classmethod
    def of(cls, fixes: Iterable[Fix]) -> "Track":
        return cls.of_rows(
            [(f.time_s, f.lat, f.lon, f.speed_mps, f.heading_deg, f.hdop, f.quality) for f in fixes]
        )

    @classmethod
    def of_rows(cls, rows: Sequence[Sequence[float | None]]) -> "Track":
        table = np.array(rows, dtype=float).reshape(-1, len(fields(cls)))
        return cls(*table[np.unique(table[:, 0], return_index=True)[1]].T.copy())

    def __len__(self) -> int:
        return len(self.time_s)

    def steps_m(self) -> Floats:
        """The distance from each fix to the next."""
        return np.asarray(np.hypot(*offset_m(self.lat[:-1], self.lon[:-1], self.lat[1:], self.lon[1:])))

    def without_jumps(self) -> "Track":
        """Without the fixes that no vehicle could have reached and come back from."""
        too_far = self.steps_m() > FASTEST_MPS * np.diff(self.time_s) + PARKED_M
        keep = np.ones(len(self), dtype=bool)
        away = None
        for step in np.flatnonzero(too_far):
            if away is not None and self.time_s[step + 1] - self.time_s[away] <= LONGEST_GAP_S:
                keep[away + 1 : step + 1], away = False, None
            else:
                away = step
        return Track(*(getattr(self, column.name)[keep] for column in fields(self)))

    def at(self, time_s: float, timing_error_s: float = 0.0) -> Position | None:
        return self.at_each([time_s], timing_error_s)[0]

    def at_each(self, times_s: ArrayLike, timing_error_s: float = 0.0) -> list[Position | None]:
        """None outside the track, in a long gap and across a jump.

        The path between two fixes is the cubic that has their speeds and headings, so it follows bends
        and braking. Where those are missing or disagree with the positions, it is a straight line.
        """
        times = np.asarray(times_s, dtype=float)
        if len(self) < 2:
            return [None] * len(times)
        a = np.clip(np.searchsorted(self.time_s, times, side="right") - 1, 0, len(self) - 2)
        # An exposure at the very instant of a fix needs no fix after it.
        a -= (a > 0) & (times == self.time_s[a]) & (self.time_s[a + 1] - times > LONGEST_GAP_S)
        span_s = self.time_s[a + 1] - self.time_s[a]
        u = (times - self.time_s[a]) / span_s
        chord = np.array(offset_m(self.lat[a], self.lon[a], self.lat[a + 1], self.lon[a + 1]))
        length_m = np.hypot(*chord)
        usable = (u >= 0) & (u <= 1) & (length_m <= FASTEST_MPS * span_s + PARKED_M)
        usable &= (span_s <= LONGEST_GAP_S) | ((length_m <= PARKED_M) & (span_s <= LONGEST_STOP_S))

        start, end = (
            np.array(components(self.speed_mps[n] * span_s, self.heading_deg[n])) for n in (a, a + 1)
        )
        curved = np.hypot(*((start + end) / 2 - chord)) <= np.maximum(0.25 * length_m, 1.0)
        start, end = np.where(curved, start, chord), np.where(curved, end, chord)
        u = np.where(usable, u, 0)
        offset = u * (1 - u) ** 2 * start + u**2 * (3 - 2 * u) * chord - u**2 * (1 - u) * end
        velocity = ((1 - u) * (1 - 3 * u) * start + 6 * u * (1 - u) * chord + u * (3 * u - 2) * end) / span_s
        reported_mps = self.speed_mps[a] * (1 - u) + self.speed_mps[a + 1] * u
        speed_mps = np.where(np.isnan(reported_mps), np.hypot(*velocity), reported_mps)
        heading_deg = np.where(speed_mps >= STILL_MPS, bearing_deg(*velocity), np.nan)

        quality = np.fmin(self.quality[a], self.quality[a + 1])
        hdop = np.nan_to_num(np.fmax(self.hdop[a], self.hdop[a + 1]), nan=UNKNOWN_HDOP)
        fix_error_m = np.where(quality == 4, RTK_ERROR_M, np.maximum(hdop, 0.6) * ERROR_PER_HDOP_M)
        path_error_m = SWERVE_MPS2 / 2 * u * (1 - u) * np.minimum(span_s, LONGEST_GAP_S) ** 2
        uncertainty_m = np.sqrt(fix_error_m**2 + path_error_m**2 + (speed_mps * timing_error_s) ** 2)
        names = np.select([quality == 4, np.isin(quality, (2, 5))], ["rtk", "differential"], "gps")

        columns = (*moved(self.lat[a], self.lon[a], *offset), speed_mps, heading_deg, names, uncertainty_m)
        rows = zip(usable, *(column.tolist() for column in columns), strict=True)
        return [
            Position(lat, lon, speed, None if np.isnan(heading) else heading, name, error) if ok else None
            for ok, lat, lon, speed, heading, name, error in rows
        ]
