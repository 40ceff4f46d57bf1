"""From stored values to reflectance, by white and dark references or a stated scale."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge.errors import UserError
from edge.spectral.stored import StoredCube, sparse_sample

# Glints pass 1 and a noisy band reaches 3, but nine values in ten stay below this.
BRIGHTEST_REFLECTANCE = 4.0


@dataclass(frozen=True)
class Calibration:
    """Reflectance is (value - dark) * gain. Both are columns x bands; gain is NaN where dead."""

    dark: NDArray[np.float32]
    gain: NDArray[np.float32]


def holds_counts(cube: StoredCube) -> bool:
    if cube.reflectance_scale is None and cube.layout.dtype.kind != "f":
        return True
    sample = sparse_sample(cube.values())
    sample = sample[sample != cube.ignore_value] / (cube.reflectance_scale or 1)
    return bool(np.count_nonzero(sample > BRIGHTEST_REFLECTANCE) > 0.1 * sample.size)


def by_scale(cube: StoredCube) -> Calibration:
    shape = cube.values().shape[1:]
    gain = np.float32(1 / (cube.reflectance_scale or 1))
    return Calibration(np.broadcast_to(np.float32(0), shape), np.broadcast_to(gain, shape))


def by_references(cube: StoredCube, white: StoredCube, dark: StoredCube) -> Calibration:
    dark_level = _level(dark, cube)
    span = _level(white, cube) - dark_level
    if np.mean(span > 0) < 0.5:
        raise UserError(
            f"The white reference {white.path} is no brighter than the dark one, {dark.path}. "
            "Check that they are not swapped."
        )
    if cube.exposure_ms and white.exposure_ms:
        span *= cube.exposure_ms / white.exposure_ms
    gain = np.divide(1, span, out=np.full_like(span, np.nan), where=span > 0)
    return Calibration(dark_level, gain)


def _level(reference: StoredCube, cube: StoredCube) -> NDArray[np.float32]:
    """A line scanner sees each column with its own pixels, so only the rows are averaged."""
    same_count = len(reference.wavelengths_nm) == len(cube.wavelengths_nm)
    if not (same_count and np.allclose(reference.wavelengths_nm, cube.wavelengths_nm, atol=0.5)):
        raise UserError(
            f"The reference {reference.path} has other bands than {cube.path}. "
            "Take both with the same camera and binning."
        )
    shape = cube.values().shape[1:]
    level = reference.values().mean(axis=0, dtype=np.float64)
    if level.shape != shape:  # a cut-out of the panel: one spectrum serves every column
        level = level.mean(axis=0)
    return np.broadcast_to(level, shape).astype(np.float32)
