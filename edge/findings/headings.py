"""Which way the vehicle went at each frame, and which way its front pointed.

The two differ once a train has changed ends: its left camera then faces the right of the way it goes.
"""

from collections.abc import Iterator

import numpy as np

from edge.findings.frames import Indices
from edge.findings.sources import Source
from edge.geo.distance import Floats, bearing_deg, distance_m, offset_m, wrap_deg
from edge.survey.frames import FrameColumns
from edge.survey.runs import Mount

REVERSAL_DEG = 135.0  # no track bends this much between two frames
STEADY_MPS = 1.5  # a slower train's heading is too noisy to show a reversal
STEP_M = (2.0, 200.0)  # frames this far apart give a heading
RESTART_M, RESTART_S = 500.0, 3600.0  # a run that starts this near the last one's end carries on from it


def travel_and_front_deg(source: Source) -> Iterator[tuple[Mount, Indices, Floats, Floats]]:
    """Each mount that has frames, their rows within the survey in order of time, and both directions."""
    frames = source.frames
    order = np.lexsort((frames.time_s, frames.mount))
    ended: dict[tuple[str, float | None], tuple[int, float]] = {}
    for rows in np.split(order, np.flatnonzero(np.diff(frames.mount[order])) + 1) if len(order) else []:
        mount = source.mounts[frames.mount[rows[0]]]
        travel_deg = front_deg = _travel_deg(frames, rows)
        if source.runs[mount.run].route == "rail" and len(known := rows[~np.isnan(frames.lat[rows])]):
            front_deg = _train_front_deg(travel_deg, frames.speed_mps[rows])
            camera = mount.camera, mount.bearing_deg
            if camera in ended and _carries_on(frames, ended[camera][0], known[0]):
                front_deg = front_deg + 180 * (abs(wrap_deg(front_deg[0] - ended[camera][1])) > REVERSAL_DEG)
            ended[camera] = known[-1], front_deg[-1]
        yield mount, rows, travel_deg, front_deg


def _travel_deg(frames: FrameColumns, rows: Indices) -> Floats:
    """The receiver's heading, or the way to the next frame where there was no receiver."""
    heading = frames.heading_deg[rows]
    if len(rows) > 1 and np.isnan(heading).all():
        lat, lon = frames.lat[rows], frames.lon[rows]
        east, north = offset_m(lat[:-1], lon[:-1], lat[1:], lon[1:])
        step_m = np.hypot(east, north)
        usable = (step_m >= STEP_M[0]) & (step_m <= STEP_M[1]) & ~(frames.speed_mps[rows[1:]] < 0.5)
        heading = np.append(np.where(usable, bearing_deg(east, north), np.nan), np.nan)
    return _held(heading)


def _train_front_deg(travel_deg: Floats, speed_mps: Floats) -> Floats:
    steady = ~(speed_mps < STEADY_MPS)
    if not steady.any():
        steady[:] = True
    reversals = np.abs(wrap_deg(np.diff(travel_deg[steady], prepend=travel_deg[steady][0]))) > REVERSAL_DEG
    front_deg = np.full(len(travel_deg), np.nan)
    front_deg[steady] = travel_deg[steady] + 180 * (np.cumsum(reversals) % 2)
    return _held(front_deg)


def _carries_on(frames: FrameColumns, last: int, first: int) -> bool:
    apart_m = distance_m(frames.lat[last], frames.lon[last], frames.lat[first], frames.lon[first])
    return bool(apart_m <= RESTART_M and 0 <= frames.time_s[first] - frames.time_s[last] <= RESTART_S)


def _held(values: Floats) -> Floats:
    """With each NaN taking the last known value, or the first where there is none yet."""
    known = np.flatnonzero(~np.isnan(values))
    if not len(known):
        return values
    return values[known[np.maximum(known.searchsorted(np.arange(len(values)), "right") - 1, 0)]]
