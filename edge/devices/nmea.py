"""Fixes from a stream of NMEA 0183 bytes, which may be cut, damaged or mixed with binary."""

import re
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

import numpy as np

from edge.geo.fix import Fix

LONGEST_SENTENCE = 160  # the standard says 82; RTK receivers send more
SENTENCE = re.compile(rb"\$[A-OQ-Z][A-Z](RMC|GGA|ZDA),([ -#%-)+-~]{0,140})\*([0-9A-Fa-f]{2})")
DAY_S = 86400
KNOT_MPS = 1852 / 3600
UNMEASURED_MODES = frozenset("EMNS")  # estimated, manual, not valid, simulator


@dataclass(slots=True)
class _Epoch:
    """What the sentences that share one time have said."""

    day_s: float
    kinds: set[bytes]
    place: tuple[float, float] | None = None
    speed_mps: float | None = None
    heading_deg: float | None = None
    hdop: float | None = None
    quality: int | None = None
    given: bool = False


class NmeaScanner:
    """Gives one fix for each time, as soon as the sentences that this receiver usually sends are in."""

    def __init__(self) -> None:
        self.sentences = 0  # with a good checksum, with a fix or without
        self._tail = b""
        self._epoch = _Epoch(-1, set())
        self._usual = {b"RMC", b"GGA"}
        self._dated_s: float | None = None  # the latest time whose date is known

    def feed(self, data: bytes) -> list[Fix]:
        data, fixes, end = self._tail + data, [], 0
        # With a running XOR of all the bytes, each sentence's checksum is two lookups.
        running = np.bitwise_xor.accumulate(np.frombuffer(data, np.uint8)).tobytes()
        for match in SENTENCE.finditer(data):
            (start, end), (kind, body, checksum) = match.span(), match.groups()
            if running[start] ^ running[end - 4] != int(checksum, 16):
                continue
            self.sentences += 1
            # pynmea2's own fields are slow to build, and read an empty coordinate as 0.
            cells = body.decode().split(",")
            try:
                day_s = time_of_day_s(cells[0])
                if kind != b"ZDA" and day_s != self._epoch.day_s:
                    fixes += self.flush()
                    self._usual, self._epoch = self._epoch.kinds or self._usual, _Epoch(day_s, set())
                self._take(kind, day_s, cells)
            except (ValueError, IndexError):
                continue
            if self._epoch.kinds >= self._usual:
                fixes += self.flush()
        self._tail = data[max(end, len(data) - LONGEST_SENTENCE) :]
        return fixes

    def flush(self) -> list[Fix]:
        """The fix that is still waiting for more sentences, if there is one."""
        epoch = self._epoch
        if epoch.given or epoch.place is None or self._dated_s is None:
            return []
        epoch.given = True
        # GGA has no date, so it takes the day that puts it nearest the last dated sentence.
        self._dated_s = time_s = round((self._dated_s - epoch.day_s) / DAY_S) * DAY_S + epoch.day_s
        return [Fix(time_s, *epoch.place, epoch.speed_mps, epoch.heading_deg, epoch.hdop, epoch.quality)]

    def _take(self, kind: bytes, day_s: float, cells: list[str]) -> None:
        epoch = self._epoch
        if kind == b"ZDA":
            self._dated_s = _midnight_s(int(cells[3]), int(cells[2]), int(cells[1])) + day_s
            return
        epoch.kinds.add(kind)
        if kind == b"GGA" and 1 <= int(cells[5]) <= 5:
            epoch.place = _place(*cells[1:5]) or epoch.place
            epoch.quality, epoch.hdop = int(cells[5]), _measure(cells[7])
        # The status field decides. The later navigation status is V on many good fixes.
        elif kind == b"RMC" and cells[1] == "A" and UNMEASURED_MODES.isdisjoint(cells[11:12]):
            ddmmyy = cells[8]
            epoch.place = _place(*cells[2:6]) or epoch.place
            epoch.speed_mps, epoch.heading_deg = _measure(cells[6], KNOT_MPS), _measure(cells[7])
            if len(ddmmyy) == 6 and ddmmyy[4:].isdigit():
                self._dated_s = _short_date_s(ddmmyy) + day_s


# A fix's sentences repeat its time and place, and its date, speed and precision recur all day.
@lru_cache(maxsize=1)
def time_of_day_s(hhmmss: str) -> float:
    hours, minutes, seconds = int(hhmmss[:2]), int(hhmmss[2:4]), float(hhmmss[4:])
    if not (0 <= hours < 24 and 0 <= minutes < 60 and 0 <= seconds < 61):
        raise ValueError(hhmmss)
    return hours * 3600 + minutes * 60 + seconds


@lru_cache(maxsize=1)
def _short_date_s(ddmmyy: str) -> int:
    return _midnight_s(1980 + (int(ddmmyy[4:]) - 80) % 100, int(ddmmyy[2:4]), int(ddmmyy[:2]))


def _midnight_s(year: int, month: int, day: int) -> int:
    if not 1980 <= year < 2200 or max(abs(month), abs(day)) > 31:
        raise ValueError(year, month, day)
    return (date(year, month, day) - date(1970, 1, 1)).days * DAY_S


@lru_cache(maxsize=1)
def _place(lat: str, north: str, lon: str, east: str) -> tuple[float, float] | None:
    if north not in ("N", "S") or east not in ("E", "W"):
        return None
    place = _degrees(lat, 90) * (1 if north == "N" else -1), _degrees(lon, 180) * (1 if east == "E" else -1)
    return None if place == (0, 0) else place


def _degrees(ddmm: str, limit: int) -> float:
    degrees, minutes = divmod(float(ddmm), 100)
    if not (minutes <= 60 and 0 <= degrees + minutes / 60 <= limit):
        raise ValueError(ddmm)
    return degrees + minutes / 60


@lru_cache(maxsize=1 << 14)
def _measure(text: str, unit: float = 1.0) -> float | None:
    return float(text) * unit if text.replace(".", "", 1).isdigit() else None
