"""`edge track`."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from edge.cli.progress import progress_bars
from edge.devices.logs import read_log
from edge.geo.fix import Fix
from edge.tables import write_csv
from edge.times import iso_utc_column

COLUMNS = ("time_utc", "lat", "lon", "speed_mps", "heading_deg", "hdop", "quality", "segment")
ROWS_AT_ONCE = 10_000


def track(log: Annotated[Path, typer.Argument(help="An NMEA log or a GPX file.")]) -> None:
    """Print the fixes of an NMEA log or GPX file as CSV, with their dates as sent."""
    with progress_bars() as progress:
        segments = read_log(log, progress)
    rows = (
        row
        for segment, fixes in enumerate(segments, 1)
        for start in range(0, len(fixes), ROWS_AT_ONCE)
        for row in _rows(fixes[start : start + ROWS_AT_ONCE], segment)
    )
    write_csv(sys.stdout, COLUMNS, rows, newline="\n")


def _rows(fixes: Sequence[Fix], segment: int) -> Iterator[tuple[object, ...]]:
    times = iso_utc_column([fix.time_s for fix in fixes])
    lats, lons = np.round([[fix.lat for fix in fixes], [fix.lon for fix in fixes]], 8).tolist()
    for time, lat, lon, fix in zip(times, lats, lons, fixes, strict=True):
        speed_mps = fix.speed_mps and round(fix.speed_mps, 3)
        yield time, lat, lon, speed_mps, fix.heading_deg, fix.hdop, fix.quality, segment
