"""Cubes saved by NumPy as rows x columns x bands, with their wavelengths in another file."""

from itertools import dropwhile
from pathlib import Path
from typing import Any

import numpy as np

from edge.errors import UserError
from edge.spectral.calibration import BRIGHTEST_REFLECTANCE
from edge.spectral.envi import find_beside
from edge.spectral.stored import MAX_BANDS, Layout, StoredCube, check_layout, map_values, sparse_sample
from edge.spectral.wavelengths import Nanometres, to_nanometres
from edge.tables import parse_number, read_lines


def map_npy(path: Path) -> np.memmap[Any, Any]:
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        raise UserError(
            f"{path} is cut short, or is not a NumPy array of numbers ({error}). Save it again."
        ) from error


def open_npy(path: Path, wavelengths: Path | None) -> StoredCube:
    array = map_npy(path)
    if array.ndim != 3:
        raise UserError(f"{path} has the shape {array.shape}. A cube is rows x columns x bands.")
    axes = (0, 1, 2) if array.flags.c_contiguous else (2, 1, 0)
    layout = Layout(array.shape, array.dtype, axes, array.offset)
    check_layout(path, layout)
    listed_in = wavelengths or _wavelengths_beside(path)
    wavelengths_nm = read_wavelengths(listed_in)
    count, planes = len(wavelengths_nm), layout.shape[2]
    if count != planes and not (count == planes - 1 and _ends_with_temperature(path, layout)):
        raise UserError(
            f"{listed_in} lists {count} wavelengths for the {planes} bands of {path}. "
            "Give this camera's list, and save the cube as rows x columns x bands."
        )
    return StoredCube(path, layout, wavelengths_nm, np.ones(count, dtype=bool))


def read_wavelengths(path: Path) -> Nanometres:
    """From a .npy vector, or from text with one row or one column of numbers."""
    if path.suffix.lower() == ".npy":
        array = map_npy(path)
        if array.dtype.kind not in "uif" or array.size > MAX_BANDS:
            raise UserError(f"{path} is not a list of at most {MAX_BANDS:,} wavelengths.")
        return to_nanometres(array.ravel(), str(path))
    rows = list(dropwhile(lambda cells: not cells[0][:1].isdigit(), (cells for _, cells in read_lines(path))))
    if len(rows) > 1:
        numbered = [cells[0] for cells in rows[:3]] in (["0", "1", "2"], ["1", "2", "3"])
        rows = [[_first_number(cells[numbered:])] for cells in rows]
    try:
        values = [parse_number(word) for cells in rows for cell in cells for word in cell.split()]
    except ValueError as error:
        raise UserError(f"{path} must hold one row or one column of wavelengths ({error}).") from error
    return to_nanometres(values, str(path))


def _first_number(cells: list[str]) -> str:
    """A lone column has no separator, so a comma between digits is its decimal mark."""
    return ",".join(cells) if len(cells) == 2 and "".join(cells).isdigit() else "".join(cells[:1])


def _wavelengths_beside(path: Path) -> Path:
    stems = (f"{path.stem}.wavelengths", "wavelengths", "wave")
    if found := find_beside(path, [stem + suffix for stem in stems for suffix in (".npy", ".csv", ".txt")]):
        return found
    raise UserError(
        f"{path} has no wavelengths. Put wavelengths.npy or wavelengths.csv beside it, or name the "
        "list (--wavelengths, or a column of that name in a manifest)."
    )


def _ends_with_temperature(path: Path, layout: Layout) -> bool:
    """The method's authors store the registered °C as one more plane, after the reflectance."""
    values = map_values(path, layout)
    last, others = sparse_sample(values[:, :, -1:]), sparse_sample(values[:, :, :-1])
    return bool(last.size and others.size and np.median(others) < BRIGHTEST_REFLECTANCE < np.median(last))
