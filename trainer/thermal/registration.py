"""Laying a thermal picture on a cube, by a homography through matching points."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.errors import UserError
from edge.pictures import Pixels
from edge.spectral.cube import Box
from edge.spectral.drawing import colour_scale, false_colour
from edge.spectral.mask import Plane
from edge.tables import read_table

PointPair = tuple[float, float, float, float]  # thermal x, y, then cube x, y; (0, 0) is a pixel's centre

COLUMNS = ("tir_x", "tir_y", "hsi_x", "hsi_y")
SYNONYMS = {"thermal_x": "tir_x", "thermal_y": "tir_y", "cube_x": "hsi_x", "cube_y": "hsi_y"}
FEWEST_POINTS = 4
MAX_POINTS = 200
THINNEST = 0.02  # a cloud of points with less width than this for its length is a line
WORST_ERROR = 0.05  # of the points' spread in the cube


@dataclass(frozen=True)
class Registration:
    homography: NDArray[np.float64]  # thermal to cube
    errors_px: NDArray[np.float64]  # of each pair, in cube pixels

    @property
    def rms_px(self) -> float:
        return float(np.sqrt(np.mean(self.errors_px**2)))

    def __str__(self) -> str:
        count = len(self.errors_px)
        if count == FEWEST_POINTS:
            return "4 point pairs, which always fit exactly: a fifth would show the error"
        return f"{count} point pairs, RMS error {self.rms_px:.2f} cube pixels"

    def warp(self, celsius: Plane, box: Box) -> Plane:
        """Bilinear temperatures for a box of the cube; NaN where the thermal picture does not reach."""
        into_box = np.array([[1, 0, -box.x], [0, 1, -box.y], [0, 0, 1]]) @ self.homography
        known = np.isfinite(celsius)
        total, weight = (
            cv2.warpPerspective(plane, into_box, (box.width, box.height), flags=cv2.INTER_LINEAR)
            for plane in (np.where(known, celsius, np.float32(0)), known.astype(np.float32))
        )
        return cast(Plane, np.divide(total, weight, out=np.full_like(total, np.nan), where=weight >= 0.5))


def read_points(path: Path) -> tuple[PointPair, ...]:
    rows = read_table(path, COLUMNS, SYNONYMS)
    return tuple(cast(PointPair, tuple(row.number(column) for column in COLUMNS)) for row in rows)


def register(points: Sequence[PointPair], source: str) -> Registration:
    if not FEWEST_POINTS <= len(points) <= MAX_POINTS or not np.isfinite(points).all():
        raise UserError(
            f"{source} has {len(points)} point pairs. A homography needs {FEWEST_POINTS} to {MAX_POINTS}, "
            "each of four numbers."
        )
    thermal, cube = np.hsplit(np.array(points, dtype=np.float64), 2)
    homography = None if _collinear(thermal) or _collinear(cube) else cv2.findHomography(thermal, cube)[0]
    if homography is None:
        raise UserError(
            f"The points of {source} are collinear: all of them, or all but one, lie on a line. "
            "Choose points spread round the plant."
        )
    mapped = np.column_stack([thermal, np.ones(len(thermal))]) @ homography.T
    if not (np.all(mapped[:, 2] > 0) or np.all(mapped[:, 2] < 0)):
        raise UserError(f"The points of {source} do not match: they fold the picture. Check their order.")
    errors_px = np.linalg.norm(mapped[:, :2] / mapped[:, 2:] - cube, axis=1)
    registration = Registration(homography.astype(np.float64), errors_px)
    if registration.rms_px > max(3.0, WORST_ERROR * np.linalg.norm(cube.std(axis=0))):
        raise UserError(
            f"The points of {source} do not match: {registration}. "
            f"Check each pair, and first number {errors_px.argmax() + 1}."
        )
    return registration


def overlay(composite: Pixels, celsius: Plane) -> Pixels:
    """Registered temperatures over the cube's picture, in which a slip shows as a double edge."""
    heat = false_colour(celsius, colour_scale(celsius))
    return cast(Pixels, cv2.addWeighted(composite, 0.55, heat, 0.45, 0))


def _collinear(points: NDArray[np.float64]) -> bool:
    """A homography needs four points with no three on a line, so one point off the line is not enough."""
    points = np.unique(points, axis=0)
    if len(points) < FEWEST_POINTS:
        return True
    others = (np.delete(points, left_out, axis=0) for left_out in range(len(points)))
    sizes = (np.linalg.svd(rest - rest.mean(axis=0), compute_uv=False) for rest in others)
    return any(width < THINNEST * length for length, width in sizes)
