"""GeoJSON, with a feature for each row. A row with no position has no geometry."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from edge.export.national_grid import on_grid
from edge.export.request import ExportRequest
from edge.export.table import DEGREE_DIGITS, Column, Points, Table, chunks, text

GRID_CRS = '"crs":{"type":"name","properties":{"name":"urn:ogc:def:crs:EPSG::27700"}},'


def write_geojson(table: Table, request: ExportRequest, path: Path) -> None:
    grid = request.crs == "bng"
    if table.lines and (request.lines or not table.points):
        geometry = _lines(np.array(table.lines(), dtype=object), grid)
    else:
        assert table.points
        geometry = _points(table.points, grid)
    first, *others = (column.formatted(json.dumps, "null") for column in table.columns)
    # Each cell carries the text before it, so a feature is one join.
    columns = [
        _prefixed('{"type":"Feature","geometry":', geometry),
        _prefixed(f',"properties":{{"{first.name}":', first),
        *(_prefixed(f',"{column.name}":', column) for column in others),
    ]
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(f'{{"type":"FeatureCollection","name":"{table.name}",{GRID_CRS * grid}"features":[')
        for number, rows in enumerate(chunks(columns)):
            file.writelines([",\n" if number else "\n", "}},\n".join(map("".join, rows)), "}}"])
        file.write("\n]}\n")


def _prefixed(prefix: str, column: Column) -> Column:
    return replace(column, values=prefix + column.values)


def _points(points: Points, grid: bool) -> Column:
    xy = np.column_stack([points.lon, points.lat])
    digits = 2 if grid else DEGREE_DIGITS
    template = f'{{"type":"Point","coordinates":[%.{digits}f,%.{digits}f]}}'
    cells = np.array([template % (x, y) for x, y in (on_grid(xy) if grid else xy).tolist()], dtype=object)
    return text("geometry", np.where(np.isnan(points.lat), "null", cells), points.rows)


def _lines(lines: object, grid: bool) -> Column:
    rounded = shapely.transform(lines, lambda xy: on_grid(xy).round(2) if grid else xy.round(DEGREE_DIGITS))
    return text("geometry", [line or "null" for line in shapely.to_geojson(rounded).tolist()])
