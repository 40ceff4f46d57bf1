"""The made-up lane, in the hills of mid Wales, and the NMEA log of a drive along it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import pynmea2

from edge.geo.distance import Floats, components, moved

START_LAT, START_LON = 52.4120, -3.5870
LENGTH_M = 900
SPEED_MPS = 10.0
PARKED_S = 8
"""The vehicle waits this long before it sets off, while the camera connects."""
KNOTS_PER_MPS = 3600 / 1852


@dataclass(frozen=True)
class RoutePoint:
    lat: float
    lon: float
    heading_deg: float


def point_at(along_m: float, left_m: float = 0.0) -> RoutePoint:
    """A place on the lane, or `left_m` to the left of it."""
    edges_m = np.linspace(0, along_m, LENGTH_M)
    east_m, north_m = components(np.diff(edges_m), _heading_deg((edges_m[1:] + edges_m[:-1]) / 2))
    heading_deg = float(_heading_deg(np.array(along_m)))
    aside_east_m, aside_north_m = components(left_m, heading_deg - 90)
    lat, lon = moved(START_LAT, START_LON, east_m.sum() + aside_east_m, north_m.sum() + aside_north_m)
    return RoutePoint(float(lat), float(lon), heading_deg)


def nmea_log(start_utc: datetime) -> str:
    """One fix a second, from the wait at the start to the end of the lane."""
    lines: list[str] = []
    for second in range(PARKED_S + int(LENGTH_M / SPEED_MPS) + 1):
        point = point_at(max(second - PARKED_S, 0) * SPEED_MPS)
        speed_mps = SPEED_MPS if second >= PARKED_S else 0.0
        lines += _sentences(start_utc + timedelta(seconds=second), point, speed_mps)
    return "".join(f"{line}\r\n" for line in lines)


def _heading_deg(along_m: Floats) -> Floats:
    return np.asarray(62 + 42 * np.sin(along_m / 85) + 16 * np.sin(along_m / 37 + 1))


def _sentences(time_utc: datetime, point: RoutePoint, speed_mps: float) -> Iterator[str]:
    clock = f"{time_utc:%H%M%S}.00"
    place = _degrees_minutes(point.lat, 2), "N", _degrees_minutes(-point.lon, 3), "W"
    motion = f"{speed_mps * KNOTS_PER_MPS:.2f}", f"{point.heading_deg:.1f}"
    yield str(pynmea2.GGA("GP", "GGA", (clock, *place, "1", "10", "0.8", "310.0", "M", "51.0", "M", "", "")))
    yield str(pynmea2.RMC("GP", "RMC", (clock, "A", *place, *motion, f"{time_utc:%d%m%y}", "", "", "A")))


def _degrees_minutes(angle_deg: float, digits: int) -> str:
    degrees, minutes = divmod(round(angle_deg * 60, 5), 60)
    return f"{int(degrees):0{digits}d}{minutes:08.5f}"
