"""The stored track of each run."""

from collections.abc import Iterable
from math import inf

from edge.geo.fix import Fix
from edge.geo.track import Track
from edge.survey.folder import Survey


def add_fixes(
    survey: Survey, run: int, fixes: Iterable[Fix], clock_s: float | None = None, rejected: bool = False
) -> None:
    with survey.writing() as db:
        db.conn.executemany(
            "INSERT INTO fixes "
            "(run, clock_s, rejected, time_s, lat, lon, speed_mps, heading_deg, hdop, quality) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                (
                    run,
                    clock_s,
                    rejected,
                    f.time_s,
                    f.lat,
                    f.lon,
                    f.speed_mps,
                    f.heading_deg,
                    f.hdop,
                    f.quality,
                )
                for f in fixes
            ),
        )


def read_track(survey: Survey, run: int, start_s: float = -inf, end_s: float = inf) -> Track:
    rows = survey.rows(
        "SELECT time_s, lat, lon, speed_mps, heading_deg, hdop, quality FROM fixes "
        "WHERE run = ? AND time_s BETWEEN ? AND ? AND NOT rejected",
        *(run, start_s, end_s),
    )
    return Track.of_rows(rows).without_jumps()
