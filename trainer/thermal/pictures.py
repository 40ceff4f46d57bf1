"""Thermal pictures, as degrees Celsius."""

import re
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.errors import UserError
from edge.files import refuse_over
from edge.pictures import JPEG_SUFFIXES, open_header
from edge.spectral.mask import Plane
from edge.spectral.npy import map_npy
from trainer.thermal.grids import GRID_LIMIT_MB, MAX_GRID_CELLS, Grid, read_csv_grid, read_xlsx_grid

ZERO_C_IN_K = 273.15
LEAF_RANGE_C = (-10.0, 55.0)  # for a picture's median
READING_RANGE_C = (-100.0, 1000.0)  # outside it lie the marks for "no data", such as -9999
FAHRENHEIT = re.compile(r"[°º]\s*F\b|[(\[]F[)\]]|[Ff]ahrenheit")
GDAL_METADATA = 42112


@dataclass(frozen=True)
class Scale:
    """°C = value * scale + offset."""

    scale: float
    offset: float


def read_thermal(path: Path, stated: Scale | None = None) -> Plane:
    """NaN where there is no reading."""
    if not path.is_file():
        raise UserError(f"There is no thermal picture at {path}. Check the path.")
    values, own = _read(path, stated)
    if values.ndim != 2 or values.dtype.kind not in "uif" or not 0 < values.size <= MAX_GRID_CELLS:
        raise UserError(f"{path} is not one plane of at most {MAX_GRID_CELLS:,} temperatures.")
    scale = stated or own
    celsius = values * scale.scale + scale.offset if scale else values
    return _checked(path, np.array(celsius, dtype=np.float32), may_be_kelvin=scale is None)


def _read(path: Path, stated: Scale | None) -> tuple[NDArray[Any], Scale | None]:
    suffix = path.suffix.lower()
    if suffix in (".csv", ".tsv", ".txt"):
        return _with_unit(read_csv_grid(path))
    if suffix == ".xlsx":
        return _with_unit(read_xlsx_grid(path))
    if suffix in (".tif", ".tiff"):
        return _read_tiff(path, stated)
    if suffix in JPEG_SUFFIXES:
        return _read_flir(path), None
    if suffix == ".npy":
        array = map_npy(path)
        return (array[:, :, -1] if array.ndim == 3 else array), None
    raise UserError(f"{path} is no thermal picture. Export it as CSV, xlsx, TIFF or radiometric FLIR JPEG.")


def _with_unit(grid: Grid) -> tuple[NDArray[np.float64], Scale | None]:
    return grid.values, Scale(5 / 9, -32 * 5 / 9) if FAHRENHEIT.search(grid.caption) else None


def _read_tiff(path: Path, stated: Scale | None) -> tuple[NDArray[Any], Scale | None]:
    import tifffile  # slow to import

    refuse_over(path, GRID_LIMIT_MB)
    try:
        with tifffile.TiffFile(path) as tiff:
            page = tiff.pages.first
            if page.size > MAX_GRID_CELLS or len(page.shape) != 2:
                raise UserError(
                    f"{path} has the shape {page.shape}, and is not one plane of at most {MAX_GRID_CELLS:,} "
                    "temperatures. Export the values, not a colour picture."
                )
            own = _gdal_scale(page.tags.valueof(GDAL_METADATA, ""))
            values = page.asarray() if page.compression == tifffile.COMPRESSION.NONE else _unpack(path)
    except (ValueError, IndexError, struct.error, OSError) as error:
        raise UserError(f"{path} is not a readable TIFF, or is cut short ({error}).") from error
    if values.dtype.kind != "f" and not (stated or own):
        raise UserError(
            f"{path} holds whole numbers and no scale. State it in the manifest's scale and offset columns, "
            "as °C = value × scale + offset; hundredths of a kelvin are 0.01 and -273.15."
        )
    return values, own


def _unpack(path: Path) -> NDArray[Any]:
    """Pillow brings the LZW codec that tifffile lacks."""
    with open_header(path) as picture:
        return np.asarray(picture)


def _gdal_scale(metadata: str) -> Scale | None:
    items = dict(re.findall(r'role="(scale|offset)"[^>]*>([^<]+)<', metadata))
    return Scale(float(items.get("scale", 1)), float(items.get("offset", 0))) if items else None


def _read_flir(path: Path) -> NDArray[Any]:
    import flyr  # an optional extra, since its licence is copyleft

    refuse_over(path, GRID_LIMIT_MB)
    try:
        return np.asarray(flyr.unpack(str(path)).celsius)
    except (ValueError, KeyError, IndexError, struct.error, OSError) as error:
        raise UserError(
            f"{path} is a JPEG with no temperatures in it. Use the FLIR camera's own file, since editing "
            "or sending a picture strips them, or export the values as CSV."
        ) from error


def _checked(path: Path, values: Plane, may_be_kelvin: bool) -> Plane:
    values[~((values > READING_RANGE_C[0]) & np.isfinite(values))] = np.nan
    if np.isnan(values).all():
        raise UserError(f"{path} holds no temperatures. Export it again.")
    median = float(np.nanmedian(values))
    if may_be_kelvin and LEAF_RANGE_C[0] <= median - ZERO_C_IN_K <= LEAF_RANGE_C[1]:
        return _checked(path, values - np.float32(ZERO_C_IN_K), may_be_kelvin=False)
    if not LEAF_RANGE_C[0] <= median <= LEAF_RANGE_C[1]:
        raise UserError(
            f"{path} has a median of {median:g}, which is no leaf's temperature in °C. Export it in °C, or "
            "state °C = value × scale + offset in the manifest's scale and offset columns."
        )
    values[values > READING_RANGE_C[1]] = np.nan
    return values
