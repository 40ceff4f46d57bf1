"""Where a survey goes when no folder is named: one a day under the rig's data folder."""

import os
import time
from datetime import date
from pathlib import Path

from edge.capture.navigation import unrolled
from edge.capture.notify import notify
from edge.capture.rig import Rig, StorageRig
from edge.devices.gps_source import GpsLostError, GpsSource
from edge.errors import UserError
from edge.times import now_s

DATE_WAIT_S = 25.0  # about a receiver's cold start


def refuse_unmounted(storage: StorageRig) -> None:
    """An empty mount point looks like any folder, and a day's pictures would fill the system's card."""
    folder = storage.data_dir.resolve()
    mount = next(path for path in (folder, *folder.parents) if os.path.ismount(path))
    on_system_disk = mount.stat().st_dev == Path(folder.anchor).stat().st_dev
    if storage.must_be_mounted and on_system_disk:
        raise UserError(f"No data disk is mounted at {folder}. Plug it in, or mount it there.")


def todays_folder(rig: Rig, gps: GpsSource | None) -> Path:
    """By the GPS date if it comes in time, since a board without a clock battery boots in the past."""
    if rig.simulated:
        return rig.storage.data_dir / f"{date.fromtimestamp(now_s())}-simulated"
    time_s = _gps_time_s(gps) if gps else None
    return rig.storage.data_dir / f"{date.fromtimestamp(time_s or now_s())}"


def _gps_time_s(gps: GpsSource) -> float | None:
    notify("STATUS=Waiting for the date from the GPS")
    deadline_s = time.monotonic() + DATE_WAIT_S
    while time.monotonic() < deadline_s:
        try:
            if fixes := gps.read(0.5).fixes:
                return unrolled(fixes[-1]).time_s
        except GpsLostError:
            return None
    return None
