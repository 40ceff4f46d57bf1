"""`edge track`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from edge.cli.progress import progress_bars
from edge.devices.logs import read_log
from edge.tables import write_csv
from edge.times import iso_utc_column

COLUMNS = ("time_utc", "lat", "lon", "speed_mps", "heading_deg", "hdop", "quality", "segment")


def track(log: Annotated[Path, typer.Argument(help="An NMEA log or a GPX file.")]) -> None:
    """Print the fixes of an NMEA log or GPX file as CSV, with their dates as sent."""
    with progress_bars() as progress:
        segments = read_log(log, progress)
    rows = (
        (
            time,
            round(f.lat, 8),
            round(f.lon, 8),
            f.speed_mps and round(f.speed_mps, 3),
            f.heading_deg,
            f.hdop,
            f.quality,
            number,
        )
        for number, fixes in enumerate(segments, 1)
        for time, f in zip(iso_utc_column([fix.time_s for fix in fixes]), fixes, strict=True)
    )
    write_csv(sys.stdout, COLUMNS, rows, newline="\n")
