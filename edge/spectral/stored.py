"""A cube's values as they lie in a file, mapped into memory on demand."""

from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.errors import UserError
from edge.spectral.wavelengths import Nanometres

MAX_PIXELS = 32_000_000
MAX_BANDS = 2_000
MAX_COLUMNS = 20_000

# Where rows (0), columns (1) and bands (2) come in the file, slowest first.
Axes = tuple[int, int, int]
INTERLEAVES: dict[str, Axes] = {"bil": (0, 2, 1), "bip": (0, 1, 2), "bsq": (2, 0, 1)}


@dataclass(frozen=True)
class Layout:
    shape: tuple[int, int, int]  # rows, columns, bands
    dtype: np.dtype[Any]
    axes: Axes
    offset: int

    @property
    def file_bytes(self) -> int:
        return self.offset + prod(self.shape) * self.dtype.itemsize


@dataclass(frozen=True)
class StoredCube:
    path: Path
    layout: Layout
    wavelengths_nm: Nanometres
    good_bands: NDArray[np.bool_]
    reflectance_scale: float | None = None
    ignore_value: float | None = None
    exposure_ms: float | None = None
    taken_on: str | None = None
    notes: tuple[str, ...] = ()

    def values(self) -> NDArray[Any]:
        """Rows x columns x bands. Mapped anew each time, so that pages read are let go."""
        return map_values(self.path, self.layout)[:, :, : len(self.wavelengths_nm)]


def map_values(path: Path, layout: Layout) -> NDArray[Any]:
    on_disk = tuple(layout.shape[axis] for axis in layout.axes)
    mapped = np.memmap(path, layout.dtype, "r", layout.offset, on_disk)
    return np.asarray(mapped).transpose(np.argsort(layout.axes))


def sparse_sample(values: NDArray[Any]) -> NDArray[np.float64]:
    """A few thousand finite values from all over a cube: enough to tell its unit."""
    rows, columns, bands = (max(1, size // 16) for size in values.shape)
    sample = values[::rows, ::columns, ::bands].astype(np.float64)
    return sample[np.isfinite(sample)]


def check_layout(path: Path, layout: Layout) -> None:
    rows, columns, bands = layout.shape
    size = f"{rows} x {columns} x {bands}"
    if rows * columns > MAX_PIXELS or columns > MAX_COLUMNS or bands > MAX_BANDS:
        raise UserError(
            f"{path} is {size}, past the limit of {MAX_PIXELS:,} pixels, {MAX_COLUMNS:,} columns "
            f"and {MAX_BANDS:,} bands. Crop it, or cut it in parts."
        )
    if layout.dtype.kind not in "uif" or not prod(layout.shape):
        raise UserError(f"{path} holds {size} {layout.dtype} values, not reflectance or counts.")
    found = path.stat().st_size
    needs = f"{size} {layout.dtype.name} values need {layout.file_bytes:,} bytes"
    if found < layout.file_bytes:
        raise UserError(f"{path} is cut short: {needs}, and it has {found:,}. Copy it from the camera again.")
    if found >= layout.file_bytes + columns * bands * layout.dtype.itemsize:
        raise UserError(
            f"{path} is longer than its header says: {needs}, and it has {found:,}. "
            "Check that the header belongs to it, and its size and data type."
        )
