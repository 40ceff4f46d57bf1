"""Where a receiver says it was."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Fix:
    time_s: float  # UTC, with the date as sent
    lat: float
    lon: float
    speed_mps: float | None = None
    heading_deg: float | None = None
    hdop: float | None = None
    quality: int | None = None  # as in GGA: 1 plain, 2 differential, 4 RTK fixed, 5 RTK float
