"""The demo's plan: a drawn drive, played through the virtual camera and a pseudo-terminal."""

import itertools
from pathlib import Path

from edge.capture.launch import Plan
from edge.capture.rig import REPLAY, VIRTUAL, CameraRig, GpsRig, Rig, Spacing
from edge.devices.demo import drive
from edge.modelfile import shipped_model
from edge.survey.runs import BEARING_OF_SIDE

DEMO_SPEED = 4.0
DEMO_FOLDER = "demo-survey"


def demo_plan(scratch: Path) -> Plan:
    """Draws the drive into `scratch`. The survey gets a new folder in the current one."""
    drawn = drive.write_drive(scratch)
    camera = CameraRig(
        name=drive.SIDE,
        serial=f"{VIRTUAL}{drawn.photos}",
        bearing_deg=BEARING_OF_SIDE[drive.SIDE],
        verge_distance_m=drive.VERGE_M,
        field_of_view_deg=drive.FIELD_OF_VIEW_DEG,
    )
    rig = Rig(
        every=Spacing(drive.EVERY_M, "m"),
        model=shipped_model("demo"),
        gps=GpsRig(source=f"{REPLAY}{drawn.log}"),
        camera=[camera],
    )
    names = (Path(DEMO_FOLDER if n == 1 else f"{DEMO_FOLDER}-{n}") for n in itertools.count(1))
    return Plan(rig, next(name for name in names if not name.exists()), drive.FRAMES, DEMO_SPEED)
