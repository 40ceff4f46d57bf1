"""The demo's drive: its rig, the stands that are really there, and the files that play it."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from edge.devices.demo import route
from edge.devices.demo.verge import BALSAM, KNOTWEED, VIEW_M, PlantedStand, Verge

FRAMES = 60
EVERY_M = 10.0
SIDE = "left"
VERGE_M = 7.0
"""From the camera to the plants."""
FIELD_OF_VIEW_DEG = math.degrees(2 * math.atan(VIEW_M / 2 / VERGE_M))
SEED = 0

STANDS = (
    PlantedStand(KNOTWEED, 56, 73),
    PlantedStand(BALSAM, 127, 133),
    PlantedStand(KNOTWEED, 179, 183),
    PlantedStand(KNOTWEED, 247, 272),
    PlantedStand(BALSAM, 326, 341),
    PlantedStand(KNOTWEED, 397, 403),
    PlantedStand(BALSAM, 459, 464),
    PlantedStand(KNOTWEED, 527, 542),
)


@dataclass(frozen=True)
class DemoDrive:
    photos: Path
    """For the virtual camera. Picture n, counted from 0, shows the verge at n * EVERY_M."""
    log: Path
    """For the replayed receiver. The lane goes on past the last picture, so a late shot has a fix."""


def write_drive(folder: Path, start_utc: datetime | None = None) -> DemoDrive:
    """Draws the pictures and writes the log of a drive that starts now, or at `start_utc`."""
    drive = DemoDrive(folder / "photos", folder / "drive.nmea")
    drive.photos.mkdir(parents=True, exist_ok=True)
    verge = Verge(FRAMES * EVERY_M, STANDS, SEED)
    for frame in range(FRAMES):
        (drive.photos / f"DEMO_{frame:04d}.jpg").write_bytes(verge.jpeg(frame * EVERY_M))
    drive.log.write_bytes(route.nmea_log(start_utc or datetime.now(UTC)).encode())
    return drive


def true_place(stand: PlantedStand) -> route.RoutePoint:
    """The middle of a stand, out on the verge."""
    return route.point_at((stand.start_m + stand.end_m) / 2, VERGE_M)


def true_frames(stand: PlantedStand) -> list[int]:
    """The pictures that show some of a stand, counted from 0."""
    first_m, last_m = stand.start_m - VIEW_M / 2, stand.end_m + VIEW_M / 2
    return [frame for frame in range(FRAMES) if first_m < frame * EVERY_M < last_m]
