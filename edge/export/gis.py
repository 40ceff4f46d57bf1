"""GeoPackage and Shapefile, written by GDAL. Stands are two layers: points and lines."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from edge.export.national_grid import on_grid
from edge.export.request import Crs, ExportRequest
from edge.export.table import Column, Table

EPSG = {"wgs84": "EPSG:4326", "bng": "EPSG:27700"}
DBF_TEXT_BYTES = 254
DBF_NAMES = {  # a Shapefile's field names have at most ten letters
    "first_frame": "frame1",
    "heading_deg": "heading",
    "miles_chains": "mileage",
    "position_quality": "quality",
    "reviewed_utc": "reviewed",
    "scientific_name": "sci_name",
    "uncertainty_m": "uncert_m",
}


def write_geopackage(table: Table, request: ExportRequest, path: Path) -> None:
    for ending, kind, geometries in _layers(table):
        # Version 1.3 opens without a warning in the GDAL of older QGIS and ArcGIS releases.
        options = {"driver": "GPKG", "layer": table.name + ending, "dataset_options": {"VERSION": "1.3"}}
        _write(
            path.with_suffix(".gpkg"),
            list(table.columns),
            geometries,
            request.crs,
            geometry_type=kind,
            **options,
        )
    path.with_suffix(".gpkg").replace(path)


def write_shapefile(table: Table, request: ExportRequest, path: Path) -> None:
    """Beside `path`, whose folder must be empty; or all in one archive if it is named .zip."""
    columns = list(map(_for_dbf, table.columns))
    for ending, kind, geometries in _layers(table):
        layer = path.with_name(f"{path.stem}{ending}.shp")
        _write(layer, columns, geometries, request.crs, geometry_type=kind, encoding="UTF-8")
    if path.suffix.lower() == ".zip":
        parts = sorted(path.parent.iterdir())
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for part in parts:
                archive.write(part, part.name)
                part.unlink()


def _layers(table: Table) -> Iterator[tuple[str, str, NDArray[np.object_]]]:
    """The end of each one's name, its kind of geometry, and each row's."""
    if points := table.points:
        shapes = np.where(np.isnan(points.lat), np.array(None), shapely.points(points.lon, points.lat))
        yield "", "Point", shapes if points.rows is None else shapes[points.rows]
    if table.lines:
        yield "_lines" if points else "", "LineString", np.array(table.lines(), dtype=object)


def _for_dbf(column: Column) -> Column:
    values = column.values
    if column.digits is None:
        values = np.array(list(map(_shortened, values.tolist())), dtype=str)  # this sets the field's width
    return Column(DBF_NAMES.get(column.name, column.name), values, column.digits, column.rows)


def _shortened(text: str) -> str:
    return (
        text if len(text) <= DBF_TEXT_BYTES // 4 else text.encode()[:DBF_TEXT_BYTES].decode(errors="ignore")
    )


def _write(
    path: Path, columns: list[Column], geometries: NDArray[np.object_], crs: Crs, **options: Any
) -> None:
    import pyogrio.raw  # slow to load

    fields, unknown = zip(*map(_field, columns), strict=True)
    wkb = shapely.to_wkb(shapely.transform(geometries, on_grid) if crs == "bng" else geometries)
    names = [column.name for column in columns]
    pyogrio.raw.write(path, wkb, list(fields), names, field_mask=list(unknown), crs=EPSG[crs], **options)


def _field(column: Column) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    values = column.each()
    if column.digits is None:
        return values, np.asarray(values == "")
    known = np.nan_to_num(values).round(column.digits)
    return known if column.digits else known.astype(np.int32), np.isnan(values)
