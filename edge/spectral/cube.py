"""A cube as reflectance, read a few bands and a strip of rows at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.errors import UserError
from edge.spectral.calibration import Calibration
from edge.spectral.stored import StoredCube
from edge.spectral.wavelengths import BandMatch, Nanometres, match_bands, spell

Planes = NDArray[np.float32]  # bands x rows x columns

LARGEST_READING = 1e10  # above it lie infinity and marks for "no data", such as -3.4e38
STRIP_VALUES = 3_000_000
STRIP_FILE_VALUES = 16_000_000


@dataclass(frozen=True)
class Box:
    """Pixels of a cube, counted from 0 at the top left."""

    x: int
    y: int
    width: int
    height: int

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)


@dataclass(frozen=True)
class Strip:
    """Some rows of a cube, read with enough of their neighbours to smooth them."""

    rows: slice
    padded: Planes
    inner: slice

    def planes(self, smoothing: int = 1) -> Planes:
        return box_mean(self.padded, smoothing)[:, self.inner]


@dataclass(frozen=True)
class Cube:
    stored: StoredCube
    calibration: Calibration
    box: Box

    @property
    def shape(self) -> tuple[int, int]:
        return self.box.height, self.box.width

    @property
    def wavelengths_nm(self) -> Nanometres:
        return self.stored.wavelengths_nm[self.stored.good_bands]

    def cropped(self, box: Box) -> "Cube":
        rows, columns, _ = self.stored.layout.shape
        if box.x + box.width > columns or box.y + box.height > rows:
            raise UserError(
                f"The box {box.x} {box.y} {box.width} {box.height} (x, y, width, height) reaches "
                f"outside {self.stored.path}, which is {columns} wide and {rows} high."
            )
        return replace(self, box=box)

    def match(self, wanted_nm: Nanometres) -> BandMatch:
        return match_bands(self.stored.wavelengths_nm, self.stored.good_bands, wanted_nm)

    def strips(self, wanted_nm: Nanometres, smoothing: int = 1) -> Iterator[Strip]:
        """Reflectance at these wavelengths from top to bottom; NaN where there is no reading."""
        match = self._require(wanted_nm)
        _, columns, bands = self.stored.layout.shape
        fitting = STRIP_VALUES // (len(wanted_nm) * self.box.width)
        step = max(8, min(fitting, STRIP_FILE_VALUES // (columns * bands)))
        for top in range(0, self.box.height, step):
            bottom = min(top + step, self.box.height)
            first = max(0, top - smoothing // 2)
            planes = self._blend(match, first, min(bottom + smoothing // 2, self.box.height))
            yield Strip(slice(top, bottom), planes, slice(top - first, bottom - first))

    def read(self, wanted_nm: Nanometres) -> Planes:
        planes = np.empty((len(wanted_nm), *self.shape), np.float32)
        for strip in self.strips(wanted_nm):
            planes[:, strip.rows] = strip.planes()
        return planes

    def _require(self, wanted_nm: Nanometres) -> BandMatch:
        match = self.match(wanted_nm)
        if not match.found.all():
            have = self.wavelengths_nm
            raise UserError(
                f"{self.stored.path} has no band at {spell(np.unique(wanted_nm[~match.found]))}. "
                f"Its {len(have)} good bands cover {have.min():.0f} to {have.max():.0f} nm. "
                "Use a model fitted on bands that this camera has."
            )
        return match

    def _blend(self, match: BandMatch, top: int, bottom: int) -> Planes:
        planes = self._reflectance(match.below, top, bottom)
        if match.share_above.any():
            above = self._reflectance(match.above, top, bottom)
            planes += (above - planes) * match.share_above[:, None, None]
        return planes

    def _reflectance(self, bands: NDArray[np.intp], top: int, bottom: int) -> Planes:
        rows, columns = self.box.slices
        stored = self.stored.values()[rows, columns][top:bottom].transpose(2, 0, 1)[bands]
        planes = np.ascontiguousarray(stored, dtype=np.float32)
        planes[np.abs(planes) > LARGEST_READING] = np.nan
        if self.stored.ignore_value is not None:
            planes[stored == self.stored.ignore_value] = np.nan
        planes -= self.calibration.dark[columns].T[bands, None]
        planes *= self.calibration.gain[columns].T[bands, None]
        return planes


def box_mean(planes: Planes, size: int) -> Planes:
    """The mean of each size x size window, edges replicated and missing readings left out."""
    if size == 1:
        return planes
    missing = np.isnan(planes)
    if not missing.any():
        return _blur(planes, size)
    known_share = _blur((~missing).astype(np.float32), size)
    known_share[known_share == 0] = np.nan
    return _blur(np.nan_to_num(planes), size) / known_share


def _blur(planes: Planes, size: int) -> Planes:
    blurred = np.empty_like(planes)
    for plane, into in zip(planes, blurred, strict=True):
        cv2.blur(plane, (size, size), into, borderType=cv2.BORDER_REPLICATE)
    return blurred
