"""The British National Grid, by Ordnance Survey's OSTN15 transformation."""

import numpy as np
import shapely
from convertbng.cutil import convert_bng, convert_lonlat

from edge.errors import UserError
from edge.geo.distance import Floats

LETTERS = np.array(list("ABCDEFGHJKLMNOPQRSTUVWXYZ"))
# OSTN15 also gives numbers in Ireland and at Calais, where a British grid reference would be wrong.
BRITAIN = shapely.from_wkt(
    "POLYGON ((-7 49.7, -2 50.1, 1 50.7, 1.5 51, 2 51.6, 2 53, 0 61, -2 61, -6.5 59.3, -8.8 58.2, -8.8 57, "
    "-7 55.75, -6 55.37, -5.9 55.15, -5.3 54.65, -5.2 54.2, -5.4 53, -5.9 51.8, -7 50.2, -7 49.7))"
)


def to_grid(lat: Floats, lon: Floats) -> tuple[Floats, Floats]:
    """Eastings and northings; NaN outside Great Britain and the Isle of Man."""
    grid = np.full((2, len(lat)), np.nan)
    inside = shapely.contains_xy(BRITAIN, lon, lat)
    if inside.any():
        grid[:, inside] = convert_bng(lon[inside], lat[inside])
    return grid[0], grid[1]


def from_grid(easting: Floats, northing: Floats) -> tuple[Floats, Floats]:
    """Latitudes and longitudes; NaN off the grid."""
    lon, lat = convert_lonlat(np.ascontiguousarray(easting), np.ascontiguousarray(northing))
    return lat, lon


def on_grid(lon_lat: Floats) -> Floats:
    """Rows of longitude and latitude as rows of easting and northing, which must exist."""
    grid = np.column_stack(to_grid(lon_lat[:, 1], lon_lat[:, 0]))
    if (np.isnan(grid) & ~np.isnan(lon_lat)).any():
        raise UserError(
            "This survey leaves Great Britain, where the National Grid ends. Export it in WGS 84."
        )
    return grid


def grid_references(easting: Floats, northing: Floats) -> list[str]:
    """Of the metre squares that hold the points, such as TQ3062478388; empty for NaN."""
    (column, row), (east_m, north_m) = np.divmod(np.nan_to_num([easting, northing]).astype(int), 100_000)
    squares = LETTERS[(3 - row // 5) * 5 + column // 5 + 2] + LETTERS[(4 - row % 5) * 5 + column % 5]
    parts = zip(
        squares.tolist(), (east_m * 100_000 + north_m).tolist(), np.isnan(easting).tolist(), strict=True
    )
    return ["" if unknown else f"{square}{digits:010d}" for square, digits, unknown in parts]


def coarsened(reference: str, radius_m: float) -> str:
    """The reference of a square no smaller than the radius, from 10 m up to 1 km."""
    digits = 4 if radius_m <= 10 else 3 if radius_m <= 100 else 2
    return reference[: 2 + digits] + reference[7 : 7 + digits]
