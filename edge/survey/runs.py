"""Runs, and the cameras mounted for them."""

from dataclasses import asdict, dataclass
from typing import Literal

from edge.survey.folder import Survey

Side = Literal["left", "right"]
BEARING_OF_SIDE: dict[str, float] = {"left": 270.0, "right": 90.0}


@dataclass(frozen=True)
class Run:
    kind: Literal["capture", "import"]
    name: str = ""
    route: Literal["road", "rail"] = "road"
    simulated: bool = False
    clock_offset_s: float | None = None  # UTC less the monotonic clock
    origin: str | None = None


@dataclass(frozen=True)
class Mount:
    run: int
    camera: str = ""
    bearing_deg: float | None = None  # clockwise from the vehicle's front
    lag_s: float = 0.0
    verge_m: float = 5.0
    fov_deg: float = 54.0  # along the frame's width; a 35 mm lens on a full-frame body


def add_run(survey: Survey, run: Run) -> int:
    return survey.insert("runs", **asdict(run))


def add_mount(survey: Survey, mount: Mount) -> int:
    return survey.insert("mounts", **asdict(mount))


def read_runs(survey: Survey) -> dict[int, Run]:
    rows = survey.rows("SELECT id, kind, name, route, simulated, clock_offset_s, origin FROM runs")
    return {
        id: Run(kind, name, route, bool(simulated), *rest) for id, kind, name, route, simulated, *rest in rows
    }


def read_mounts(survey: Survey) -> dict[int, Mount]:
    rows = survey.rows("SELECT id, run, camera, bearing_deg, lag_s, verge_m, fov_deg FROM mounts")
    return {id: Mount(*columns) for id, *columns in rows}
